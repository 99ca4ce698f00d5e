//! What a replay knows of one variant, beyond its comparison.

use std::collections::BTreeMap;

use poundwise_billing::cache::{GapRow, HitRates};
use poundwise_compare::{Arms, Candidate};
use poundwise_results::{COLUMNS, Trial};
use poundwise_variant::{Class, Variant};
use serde::Serialize;

use crate::pass::Run;
use crate::replayer::Origin;
use crate::row::{Caused, Counts, Row, Whole};
use crate::{PredictedRefetch, Replayer};

/// What a replay knows of a variant, beyond its comparison.
#[derive(Debug, Serialize)]
pub(super) struct Details {
    /// The variant's name.
    #[serde(skip)]
    pub name: String,
    /// Its keys.
    pub variant: Variant,
    /// The runs that it was replayed on.
    pub runs: usize,
    /// The others, by reason.
    pub left_out: Vec<LeftOut>,
    /// The runs in which it changed something.
    pub triggered_runs: usize,
    /// The requests that it adds, in all runs.
    #[serde(flatten)]
    pub counts: Counts,
    /// If it hides text, how much longer runs could get before they cost as much as they did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub break_even_longer: Option<f64>,
    /// Whether it clearly costs more.
    pub costs_more: bool,
    /// Its place among the variants that were replayed.
    #[serde(skip)]
    pub index: usize,
    /// The variant of its rows.
    #[serde(skip)]
    pub row_name: String,
    /// Whether the user named it.
    #[serde(skip)]
    pub is_named: bool,
    /// Whether it is a candidate: a log suits it, or the user named it.
    #[serde(skip)]
    pub is_compared: bool,
    /// Whether the model reads exactly what it did, so that success can't be affected.
    pub input_unchanged: bool,
    /// For a cache lever, the hit rate by idle gap on both sides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hit_rate_by_gap: Option<Arms<Vec<GapRow>>>,
    /// The text behind each predicted refetch, if it was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty", rename = "lost_evidence")]
    pub refetches: Vec<PredictedRefetch>,
    /// What the requests that it causes add to the mean task.
    #[serde(skip)]
    caused: Caused,
}

/// Runs that lack what a variant needs.
#[derive(Debug, PartialEq, Serialize)]
pub(super) struct LeftOut {
    /// What they lack.
    pub reason: String,
    /// How many there are.
    pub runs: usize,
    /// One of their logs.
    pub example: String,
}

impl Details {
    /// Whether the variant hides text from the model, for a table.
    pub fn hides_text(&self) -> &'static str {
        if self.variant.class() == Class::Hides { "yes" } else { "no" }
    }

    /// The variant's rows are at this index among each run's.
    pub fn of(replayer: &Replayer, index: usize, runs: &[Run]) -> Self {
        let (mut left_out, mut rates) = (BTreeMap::new(), Arms::<HitRates>::default());
        let (mut rows, mut counts) = (Vec::new(), Counts::default());
        for run in runs {
            match &run.rows[index] {
                Row::Cost(_) => {}
                Row::LeftOut(reason) => {
                    let example = || run.recorded.source.clone();
                    let first =
                        || LeftOut { reason: reason.to_string(), runs: 0, example: example() };
                    left_out.entry(reason).or_insert_with(first).runs += 1;
                }
                Row::Whole(row) => {
                    rates.baseline += run.hit_rates;
                    rates.candidate += row.hit_rates.as_deref().copied().unwrap_or_default();
                    counts += row.counts;
                    rows.push((&run.recorded, &**row));
                }
            }
        }
        Self {
            name: replayer.name.clone(),
            variant: Variant::clone(&replayer.variant),
            runs: rows.len(),
            left_out: left_out.into_values().collect(),
            triggered_runs: rows.iter().filter(|(_, row)| row.triggered).count(),
            counts,
            break_even_longer: None,
            costs_more: false,
            index,
            row_name: replayer.row_name().into(),
            is_named: replayer.origin == Origin::Named,
            is_compared: !rows.is_empty() || replayer.origin == Origin::Named,
            input_unchanged: replayer.variant.class() == Class::Nothing,
            hit_rate_by_gap: (replayer.variant.changes_cache() && !rows.is_empty()).then(|| Arms {
                baseline: rates.baseline.rows(),
                candidate: rates.candidate.rows(),
            }),
            refetches: rows.iter().flat_map(|(_, row)| &row.lost).cloned().collect(),
            caused: Caused {
                cost: mean_of_tasks(&rows, |caused| caused.cost),
                requests: mean_of_tasks(&rows, |caused| caused.requests),
            },
        }
    }

    /// Its row for each run.
    pub fn trials(&self, runs: &[Run]) -> impl Iterator<Item = Trial> {
        runs.iter().map(|run| run.rows[self.index].trial(&run.recorded, &self.row_name))
    }

    /// An extra request is priced as the mean request of the best case.
    pub fn add_best_case(&mut self, candidate: &mut Candidate) {
        let Some(cost) = candidate.cost().filter(|cost| cost.baseline > 0.0) else { return };
        let (caused, hides) = (self.caused.cost, self.variant.class() == Class::Hides);
        self.costs_more = candidate.costs_more();
        self.break_even_longer = hides.then(|| break_even_longer(cost.baseline, cost.candidate));
        let (baseline, best) = (cost.baseline, cost.candidate - caused);
        let requests = candidate.metric(COLUMNS.requests);
        let requests = requests.map(|requests| requests.candidate - self.caused.requests);
        candidate.best_case = cost.change.map(|change| change - caused / baseline);
        candidate.break_even_requests = match baseline - best {
            saving if saving > 0.0 => {
                requests.filter(|_| best > 0.0).map(|requests| saving / best * requests)
            }
            _ => Some(0.0),
        };
    }
}

/// The share of further requests, each of the mean cost, that would bring one cost up to another.
pub(super) fn break_even_longer(without: f64, with: f64) -> f64 {
    if with > 0.0 { (without / with - 1.0).max(0.0) } else { 0.0 }
}

fn mean_of_tasks(rows: &[(&Trial, &Whole)], value: impl Fn(Caused) -> f64) -> f64 {
    let mut tasks = BTreeMap::<_, (f64, f64)>::new();
    for (trial, Whole { caused, .. }) in rows {
        let (sum, count) = tasks.entry((&trial.suite, trial.task_name())).or_default();
        (*sum, *count) = (*sum + value(*caused), *count + 1.0);
    }
    tasks.values().map(|(sum, count)| sum / count).sum::<f64>() / tasks.len() as f64
}
