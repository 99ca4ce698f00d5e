//! Calls that fetched again what the agent had been shown, by kind.

use poundwise_charts::{Axis, Body, Mark, Plot, Row, Rows, Unit};
use poundwise_compare::Metric;
use poundwise_present::number;
use poundwise_stats::mean::mean;

use super::Palette;
use crate::Experiment;

const ALL: &str = "refetches";

const KINDS: [(&str, &str); 5] = [
    (ALL, "All refetches"),
    ("refetch_originals", "Opened a saved original"),
    ("refetch_commands", "Repeated a command"),
    ("refetch_reads", "Read the same lines again"),
    ("refetch_searches", "Narrowed a search"),
];

pub(super) fn plot(experiment: &Experiment, palette: &Palette) -> Option<Plot> {
    let shared = experiment.shared(ALL, &[ALL])?;
    let names: Vec<&str> = shared.variants.iter().map(|(name, _)| *name).collect();
    let means_of = |metric: &str| -> Vec<Option<f64>> {
        let kind =
            experiment.shared(metric, &[ALL, metric]).map(|kind| kind.variants).unwrap_or_default();
        let of = |name: &&str| mean(kind.iter().find(|(own, _)| own == name)?.1.iter().copied());
        names.iter().map(of).collect()
    };
    let mut kinds = KINDS.map(|(metric, title)| (title, means_of(metric))).to_vec();
    let totals: Vec<f64> = kinds[0].1.iter().flatten().copied().collect();
    kinds.retain(|(title, means)| {
        *title == KINDS[0].1 || means.iter().flatten().any(|mean| *mean > 0.0)
    });
    let most = totals.iter().copied().fold(0.0, f64::max);
    let reach = if most > 0.0 { most } else { 1.0 };
    let panels = kinds
        .iter()
        .map(|(title, _)| Axis::new(*title, Unit::Count).rule(0.0, None).including([reach]));
    let rows = names.iter().enumerate().map(|(place, name)| {
        Row::new(
            *name,
            palette.of(name),
            kinds.iter().map(|(_, means)| means[place].map(Mark::Bar)),
        )
    });
    let subtitle = format!(
        "Refetches per task: calls that fetched again what the agent had already asked for. Means of {}.",
        number::counted(shared.tasks.len(), "task")
    );
    let body = Body::Rows(Rows { panels: panels.collect(), rows: rows.collect() });
    Some(Plot::new(title(experiment, &names, &totals), body).subtitle(subtitle))
}

fn title(experiment: &Experiment, names: &[&str], totals: &[f64]) -> String {
    let distance = |place: &usize| (totals[*place] - totals[0]).abs();
    let place = (1..totals.len()).max_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
    let (name, from, to) = (names[place], number::count(totals[0]), number::count(totals[place]));
    let candidate = experiment.comparison.comparisons.iter().find(|each| each.candidate == name);
    let metric = candidate.and_then(|each| each.metric(ALL));
    if totals.iter().all(|total| *total == 0.0) {
        "No variant fetched anything twice".to_owned()
    } else if from == to {
        format!("Refetches stayed at {from} per task")
    } else if metric.is_some_and(Metric::rose) {
        format!("{name} raised refetches from {from} to {to} per task")
    } else if metric.is_some_and(Metric::fell) {
        format!("{name} cut refetches from {from} to {to} per task")
    } else {
        format!("{name} had {to} refetches per task against {from}, which could be chance")
    }
}
