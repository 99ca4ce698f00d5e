//! The method and the provenance, at the foot of the page.

use std::collections::BTreeSet;

use poundwise_compare::RunInfo;
use poundwise_metrics::Trial;
use poundwise_present::number;
use poundwise_present::text::shorten;
use poundwise_trace::Evidence;

use crate::{Experiment, words};

/// A list of values is cut after this many.
const MOST_VALUES: usize = 12;

/// How the figures on this page were worked out.
pub(super) fn method(experiments: &[Experiment]) -> Vec<String> {
    let comparisons = || experiments.iter().map(|experiment| experiment.comparison);
    let candidates = || comparisons().flat_map(|comparison| &comparison.comparisons);
    let measured = comparisons().any(|comparison| comparison.evidence == Evidence::Measured);
    let offline = candidates().any(|each| each.online.is_none());
    let margins = joined(comparisons().map(|c| number::count(c.margin * 100.0)));
    let held = format!(
        "Success has held when a drop of {margins} points is ruled out. Its interval is Tango's score interval, extended to repeats. Timeouts and limits count as failures, with their cost."
    );
    let lines = [
        (
            !offline,
            "The user is the unit. Each saw one variant, so the arms are not paired, and intervals are clustered by user. A split of users far from the planned one blocks any verdict.",
        ),
        (
            offline,
            "The task is the unit. Repeats are averaged first, and only tasks with a result under both variants are compared.",
        ),
        (
            offline,
            "A change in cost is the change in the whole bill. Its 95% interval takes the wider ends of a sign-flip and a bootstrap-t interval, with a guard at the upper end for rare blow-ups in cost. Under six paired tasks there is none.",
        ),
        (offline && candidates().any(|each| each.success().is_some()), &held),
        (
            measured,
            "Ship means that cost fell and success held, or that success rose at a cost at most 2% higher. From offline tasks, it means ready for an online test.",
        ),
        (
            measured && candidates().count() > 1,
            "The intervals are not adjusted for the number of candidates. The verdicts are, by Holm's method.",
        ),
        (
            comparisons().any(|c| c.evidence != Evidence::Measured),
            "In a replay or under playback, a candidate is worth testing if its cost fell by at least 0.5%, with an interval that excludes zero.",
        ),
        (
            experiments.len() > 1,
            "Each experiment is judged by itself. Nothing is pooled across them.",
        ),
    ];
    lines.into_iter().filter(|(applies, _)| *applies).map(|(_, line)| line.to_owned()).collect()
}

/// Where the figures came from, as labelled facts.
pub(super) fn provenance(
    experiments: &[Experiment],
    transcripts: bool,
) -> Vec<(&'static str, String)> {
    let trials = || experiments.iter().flat_map(|experiment| experiment.trials);
    let runs = || experiments.iter().flat_map(|experiment| experiment.runs);
    let column =
        |get: fn(&Trial) -> &Option<String>| joined(trials().filter_map(|t| get(t).as_deref()));
    let by_variant =
        |get: fn(&RunInfo) -> &std::collections::BTreeMap<String, String>| {
            let values = runs().flat_map(get);
            joined(values.map(|(variant, id)| {
                format!("{variant} {}", id.chars().take(12).collect::<String>())
            }))
        };
    let times =
        || trials().filter_map(|trial| trial.started).chain(runs().filter_map(|run| run.started));
    let days = [times().min(), times().max()].into_iter().flatten();
    let days: BTreeSet<String> = days.map(|time| time.strftime("%Y-%m-%d").to_string()).collect();
    let privacy = if transcripts { "Included" } else { "Not included" };
    let facts = [
        ("Source", joined(experiments.iter().map(|experiment| experiment.name))),
        (
            "Evidence",
            joined(experiments.iter().map(|e| words::evidence_name(e.comparison.evidence))),
        ),
        (
            "Trials",
            Some(trials().count() as f64)
                .filter(|count| *count > 0.0)
                .map(number::count)
                .unwrap_or_default(),
        ),
        ("Dates (UTC)", Vec::from_iter(days).join(" to ")),
        ("Agents", column(|trial| &trial.agent)),
        ("Models", column(|trial| &trial.model)),
        ("Suites", column(|trial| &trial.suite)),
        ("Runs", joined(runs().map(|run| run.id.as_str()))),
        ("Commits", by_variant(|run| &run.commits)),
        ("Variant hashes", by_variant(|run| &run.variant_hashes)),
        ("Price table", joined(runs().filter_map(|run| run.prices_date.as_deref()))),
        ("Prompts and tool output", privacy.to_owned()),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// The distinct values, in order.
fn joined<T: AsRef<str> + Ord>(values: impl Iterator<Item = T>) -> String {
    let distinct: BTreeSet<T> = values.collect();
    let first = distinct.iter().take(MOST_VALUES).map(|value| shorten(value.as_ref(), 200));
    let rest = distinct.len().checked_sub(MOST_VALUES).filter(|rest| *rest > 0);
    first.chain(rest.map(|rest| format!("and {rest} more").into())).collect::<Vec<_>>().join(", ")
}
