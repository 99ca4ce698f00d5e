//! What a live replay will cost.

use std::collections::BTreeSet;
use std::ops::Range;

use poundwise_billing::Prices;
use poundwise_present::Document;
use poundwise_present::number::{count, counted, usd};
use poundwise_results::Caveats;
use poundwise_stats::MIN_UNITS;
use poundwise_trace::{Thread, Usage};
use serde::Serialize;

use crate::error::Unusable;

/// What a live replay will cost.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Estimate {
    /// The runs that can be walked.
    pub runs: usize,
    /// The stretches that they are cut into.
    pub stretches: usize,
    /// The requests of walking them all in every arm, before any refetch.
    pub requests: usize,
    /// What that would cost.
    pub estimated_cost_usd: f64,
    /// The most that may be spent.
    pub budget_usd: Option<f64>,
    /// How many of the runs the budget should reach.
    pub runs_in_budget: usize,
    /// The budget for the fewest runs that give an interval, if there are so many.
    pub least_budget_usd: Option<f64>,
    /// The hosts that the logs will be sent to.
    pub hosts: BTreeSet<String>,
    /// The runs that are left out, by reason.
    pub caveats: Caveats,
    /// What stood in for something that the logs lack, and what could not be read.
    pub warnings: Vec<String>,
}

impl Estimate {
    /// The estimate for people.
    pub fn document(&self) -> Document {
        let hosts = Vec::from_iter(self.hosts.iter().map(String::as_str)).join(" and ");
        let mut text = format!(
            "Replaying {} under every variant takes {} requests to {hosts}, for about {}. It stops sooner once the interval is narrow enough.",
            counted(self.runs, "run"),
            count(self.requests as f64),
            usd(self.estimated_cost_usd)
        );
        if let Some(budget) = self.budget_usd.filter(|budget| *budget < self.estimated_cost_usd) {
            text += &format!(
                " The budget of {} covers a random sample of about {}.",
                usd(budget),
                counted(self.runs_in_budget, "run")
            );
        }
        if self.budget_usd.is_none() || self.runs_in_budget < MIN_UNITS {
            let least =
                self.least_budget_usd.map(|it| format!(", and a budget of about {}", usd(it)));
            text += &format!(" An interval needs {MIN_UNITS} runs{}.", least.unwrap_or_default());
        }
        let mut document = Document::default();
        document.paragraph(text).list(self.caveats.sentences());
        document
    }
}

/// What the gateway reserves for a thread's largest request.
pub(crate) fn worst_case(thread: &Thread, max_output: Option<u64>, prices: &Prices) -> f64 {
    let prompt = thread.requests.iter().map(|request| request.usage.prompt()).max().unwrap_or(0);
    prices.get(&thread.requests[0].model).map_or(0.0, |price| {
        price.worst_case(prompt, max_output.or(price.max_output_tokens).unwrap_or(0), true)
    })
}

/// What the recorded steps cost with no pause between them, beginning on a cold cache.
pub(crate) fn walking_cost(
    thread: &Thread,
    steps: Range<usize>,
    prices: &Prices,
) -> Result<f64, Unusable> {
    let model = &thread.requests[0].model;
    let price = prices.get(model).ok_or_else(|| Unusable::Unpriced(model.clone()))?;
    let is_cached = thread.requests.iter().any(|request| request.usage.cache_read > 0);
    let is_long = thread.requests.iter().any(|request| request.usage.cache_write_long > 0);
    let (mut before, mut total) = (0, 0.0);
    for request in &thread.requests[steps] {
        let (prompt, output) = (request.usage.prompt(), request.usage.output);
        let mut usage = Usage { output, cache_read: before.min(prompt), ..Usage::default() };
        *match (is_cached, is_long) {
            (false, _) => &mut usage.input,
            (true, false) => &mut usage.cache_write_short,
            (true, true) => &mut usage.cache_write_long,
        } = prompt - usage.cache_read;
        total += price.cost(&usage).total();
        before = if is_cached { prompt } else { 0 };
    }
    Ok(total)
}
