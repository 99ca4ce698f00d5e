//! What a replay gives its page, beyond the document.

use poundwise_compare::{Candidate, Metric, Verdict};
use poundwise_present::number::{self, UNKNOWN, counted, or_unknown, usd};
use poundwise_present::{Document, Opening, Table};
use poundwise_results::Caveats;
use poundwise_stats::MIN_UNITS;

use super::advice::{Answer, TYPICAL_LENGTHENING};
use super::next_steps::whole_percent;
use super::{Details, Replay};

impl Replay {
    /// The advice, or without any the best variant, in dollars.
    pub fn opening(&self) -> Opening {
        let ranked = self.ranked();
        let advice = self.advice.as_ref().filter(|_| self.tasks >= MIN_UNITS);
        let now = advice.map(|advice| &advice.now).filter(|now| !now.toml.is_empty());
        let advised = now.or_else(|| advice?.to_check.as_ref());
        let best = match advised {
            Some(answer) => ranked.iter().find(|(each, _)| each.candidate == answer.candidate),
            None => ranked.first().filter(|(_, details)| details.runs > 0),
        };
        let Some(&(candidate, details)) = best else {
            return Opening {
                headline: "No variant could be replayed on these logs".into(),
                caveat: "The logs lack what the variants need, as the warnings below say.".into(),
                next_step: "Record sessions through `poundwise gateway`, and replay those.".into(),
                ..Opening::default()
            };
        };
        let name = &candidate.candidate;
        let saves =
            advised.is_some() || advice.is_none() && candidate.verdict == Verdict::WorthTesting;
        let (dollars, change) = match advised {
            Some(answer) => (answer.saved_usd, Some(answer.change)),
            None => (saved(candidate), candidate.cost().and_then(|cost| cost.change)),
        };
        let amount = dollars.map_or_else(|| or_unknown(change, number::size), usd);
        let (headline, next_step) = match (saves, details.break_even_longer) {
            _ if candidate.tasks < MIN_UNITS => (
                "These are too few runs to tell what would save".to_owned(),
                format!("Replay {MIN_UNITS} runs or more."),
            ),
            (false, _) => (
                "No variant is a clear and safe saving on these logs".to_owned(),
                "Change nothing. `poundwise explain` shows where the money went.".to_owned(),
            ),
            (true, None) if advised.is_some_and(|it| it.high.is_none_or(|high| high >= 0.0)) => (
                format!("{name} may save, but runs vary too much to be sure"),
                "Replay more runs, or switch it on as shown below and watch the bill.".to_owned(),
            ),
            (true, Some(_)) => (
                format!("{name} might have saved {amount}, but needs a live test"),
                "Test it with `poundwise replay --live` before you switch it on.".to_owned(),
            ),
            (true, None) if advised.is_some() => (
                format!("{name} would have saved {amount}"),
                "Switch it on, as shown below.".to_owned(),
            ),
            (true, None) => (
                format!("{name} would have saved {amount}"),
                "Try it with `poundwise gateway --variant`, or in an experiment.".to_owned(),
            ),
        };
        let answer = advised.map_or_else(|| as_replayed(candidate), as_advised);
        Opening { headline, answer, caveat: self.caveat(details), next_step }
    }

    fn caveat(&self, details: &Details) -> String {
        let limit = match details.break_even_longer {
            Some(longer) if longer > 0.0 => format!(
                "It hides text from the model, which typically makes runs {} longer. A replay can't \
                 see that, and {} would bring the cost back to what it was.",
                whole_percent(TYPICAL_LENGTHENING),
                whole_percent(longer)
            ),
            _ if details.input_unchanged => {
                "This comes from a model of the provider's cache, and holds only if later sessions pause as these did.".to_owned()
            }
            _ => "Recorded runs were priced again, which can't show how the model would react."
                .to_owned(),
        };
        let recorded: Caveats = self.runs.iter().map(|run| &run.recorded).collect();
        let doubt = recorded.sentences().into_iter().take(1);
        let limit = Vec::from_iter([limit].into_iter().chain(doubt)).join(" ");
        match self.runs.len().saturating_sub(details.runs) {
            0 => limit,
            left => format!(
                "{limit} It could not be replayed on {left} of {}.",
                counted(self.runs.len(), "run")
            ),
        }
    }

    /// What each variant would have saved, what it sets, and what could erase its saving.
    pub fn variants(&self) -> Document {
        let ranked = Vec::from_iter(self.ranked().into_iter().filter(|(_, own)| own.runs > 0));
        let titles = ["Variant", "Hides text", "Saved", "Change", "95% interval", "Runs"];
        let mut savings = Table::new(titles).numeric_from(2);
        let titles = ["Variant", "Settings", "Refetches per run", "Break-even"];
        let mut settings = Table::new(titles).numeric_from(2);
        for &(candidate, details) in &ranked {
            let unknown = [UNKNOWN; 2].map(String::from);
            let [change, interval] = candidate.cost().map_or(unknown, Metric::change_and_interval);
            let (name, dollars) = (&candidate.candidate, or_unknown(saved(candidate), usd));
            let runs = format!("{} of {}", details.runs, self.runs.len());
            savings.row([
                name.clone(),
                details.hides_text().into(),
                dollars,
                change,
                interval,
                runs,
            ]);
            let toml = details.variant.to_toml();
            let keys = Vec::from_iter(toml.lines().map(|key| format!("`{key}`")));
            let refetches = details.counts.predicted_refetches + details.counts.predicted_rereads;
            let longer = details.break_even_longer.filter(|longer| *longer > 0.0);
            settings.row([
                name.clone(),
                keys.join(" "),
                number::count(refetches as f64 / details.runs as f64),
                longer
                    .map(|longer| format!("{} longer", whole_percent(longer)))
                    .unwrap_or_default(),
            ]);
        }
        let mut document = Document::default();
        if ranked.is_empty() {
            return document;
        }
        document.heading("What each variant would have saved").table(savings).paragraph(
            "A negative saving is a rise. A variant that hides text may make runs longer or fail, which \
             these figures leave out. Repeats of one task count once, at their mean.",
        );
        document.heading("What each variant sets").table(settings).paragraph(
            "Refetches are predicted calls for text that was hidden, and are in the cost. For a \
             variant that hides text, break-even is how much longer runs could get before it saves \
             nothing. With `--hidden-text --transcripts`, the text behind each refetch is listed under \
             “All the numbers”.",
        );
        document
    }

    /// Drops what quotes the logs, before the replay is shared.
    pub fn hide_quotes(&mut self) {
        self.details.iter_mut().for_each(|details| details.refetches.clear());
    }
}

/// The dollars that a variant saves on all its tasks.
fn saved(candidate: &Candidate) -> Option<f64> {
    let cost = candidate.cost().filter(|_| !candidate.is_in_tokens())?;
    Some((cost.baseline - cost.candidate) * cost.tasks as f64)
}

fn as_replayed(candidate: &Candidate) -> String {
    let Some(cost) = candidate.cost() else { return String::new() };
    let [change, interval] = cost.change_and_interval();
    let [from, to] =
        [cost.baseline, cost.candidate].map(|mean| cost.unit.value(mean * cost.tasks as f64));
    format!(
        "With {}, {} would have cost {to}{} in place of {from}: {change} (95% interval: {interval}).",
        candidate.candidate,
        counted(cost.tasks, "task"),
        if candidate.is_in_tokens() { " weighted tokens" } else { "" },
    )
}

fn as_advised(answer: &Answer) -> String {
    let [change, low, high] =
        [Some(answer.change), answer.low, answer.high].map(|it| or_unknown(it, number::change));
    let monthly =
        answer.saved_usd_per_month.map(|month| format!(", or about {} a month", usd(month)));
    let parts = match &answer.parts[..] {
        [] => String::new(),
        parts => format!(" {} is {} together.", answer.candidate, parts.join(", ")),
    };
    format!(
        "That is a change in {} of {change} (95% interval: {low} to {high}){}.{parts}",
        if answer.saved_usd.is_some() { "cost" } else { "weighted tokens" },
        monthly.unwrap_or_default(),
    )
}
