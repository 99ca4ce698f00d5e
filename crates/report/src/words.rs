//! The sentences that the page and the summary share.

use std::collections::BTreeSet;

use poundwise_compare::{Candidate, Metric, Verdict};
use poundwise_present::number;
use poundwise_trace::Evidence;

use crate::Experiment;

/// The answer in one line.
pub(crate) fn headline(experiments: &[Experiment]) -> String {
    let all: Vec<&Candidate> = experiments.iter().flat_map(|e| &e.comparison.comparisons).collect();
    if let [only] = all[..] {
        let name = &only.candidate;
        return match only.verdict {
            Verdict::Ship => format!("Ship {name}"),
            Verdict::Reject => format!("Do not ship {name}"),
            Verdict::TradeOff => format!("{name} trades cost against success"),
            Verdict::NoDifference => format!("{name} makes no difference"),
            Verdict::Inconclusive => format!("Too early to decide on {name}"),
            Verdict::WorthTesting => format!("{name} is worth a live test"),
            Verdict::NoGain => format!("{name} shows no gain"),
        };
    }
    let noun = if experiments.len() > 1 { "comparisons" } else { "candidates" };
    let given = |verdict: Verdict| -> Vec<&str> {
        all.iter().filter(|each| each.verdict == verdict).map(|e| e.candidate.as_str()).collect()
    };
    for (verdict, praise) in
        [(Verdict::Ship, "ready to ship"), (Verdict::WorthTesting, "worth a live test")]
    {
        let names = given(verdict);
        let verb = if names.len() == 1 { "is" } else { "are" };
        match names.len() {
            0 => {}
            1..=2 if experiments.len() == 1 => return format!("{} {verb} {praise}", list(&names)),
            count => return format!("{count} of {} {noun} {verb} {praise}", all.len()),
        }
    }
    match given(Verdict::Inconclusive).len() {
        _ if given(Verdict::NoGain).len() == all.len() => {
            format!("None of {} {noun} shows a gain", all.len())
        }
        0 => format!("None of {} {noun} is ready to ship", all.len()),
        open if open == all.len() => format!("Too early to decide on any of {open} {noun}"),
        open => format!("Nothing to ship yet, with {open} of {} {noun} undecided", all.len()),
    }
}

/// What was compared, in one line.
pub(crate) fn context(experiments: &[Experiment]) -> String {
    let [experiment] = experiments else {
        return number::counted(experiments.len(), "separate experiment");
    };
    let comparison = experiment.comparison;
    let candidates = number::counted(comparison.comparisons.len(), "candidate");
    format!("{} · {candidates} against {}", experiment.name, comparison.baseline)
}

/// What kind of evidence the figures are, and what that kind can't show.
pub(crate) fn evidence(experiments: &[Experiment]) -> String {
    let notes: BTreeSet<_> = experiments.iter().map(|e| e.comparison.evidence_note()).collect();
    Vec::from_iter(notes).join(" ")
}

/// The kind of evidence in one word.
pub(crate) fn evidence_name(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Measured => "measured",
        Evidence::Replay => "replay",
        Evidence::Playback => "playback",
    }
}

/// A candidate's name, with its experiment where there are several.
pub(crate) fn name_in(
    experiments: &[Experiment],
    experiment: &Experiment,
    variant: &str,
) -> String {
    if experiments.len() > 1 {
        format!("{variant} in {}", experiment.name)
    } else {
        variant.to_owned()
    }
}

/// Every caution, each with the candidate that it is about.
pub(crate) fn warnings(experiments: &[Experiment]) -> Vec<String> {
    let mut lines = Vec::new();
    for experiment in experiments {
        let about = |warning: &String| match experiments.len() {
            1 => warning.clone(),
            _ => format!("{}: {warning}", experiment.name),
        };
        lines.extend(experiment.comparison.warnings.iter().map(about));
        for each in &experiment.comparison.comparisons {
            let name = name_in(experiments, experiment, &each.candidate);
            lines.extend(each.warnings.iter().map(|warning| format!("{name}: {warning}")));
        }
    }
    lines
}

/// A metric's change, and its interval.
pub(crate) fn change_and_range(metric: &Metric) -> (String, String) {
    let [change, range] = metric.change_and_interval();
    (change, if range == number::UNKNOWN { "no interval".to_owned() } else { range })
}

/// `a`, `a and b`, or `a, b and c`.
pub(crate) fn list(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// The size of a relative change, for sentences that give its direction in words.
pub(crate) fn size(change: f64) -> String {
    number::change(change.abs()).trim_start_matches('+').to_owned()
}
