//! The saving per tool call beside the saving per task, which exposes the trap.

use poundwise_charts::{Body, Plot, Row, Rows};
use poundwise_compare::Candidate;
use poundwise_present::number::size;
use poundwise_stats::Estimate;

use super::{Palette, change_axis, interval};
use crate::Experiment;
use crate::words::cost_noun;

/// A change in the size of replies that is too small to speak of.
const NEGLIGIBLE: f64 = 0.005;

struct Changes<'a> {
    candidate: &'a Candidate,
    per_call: Estimate,
    per_task: Estimate,
}

pub(super) fn plot(experiment: &Experiment, palette: &Palette) -> Option<Plot> {
    let all: Vec<Changes> = experiment.comparison.comparisons.iter().filter_map(changes).collect();
    let noun = cost_noun(all.first()?.candidate);
    let estimates = || all.iter().flat_map(|each| [each.per_call, each.per_task]);
    let changes = Vec::from_iter(estimates().map(|estimate| estimate.change));
    let ends = || estimates().flat_map(|e| [e.low, Some(e.change), e.high]).flatten();
    let axis = |title: &str| change_axis(title, &changes).including(ends());
    let panels =
        vec![axis("Change in tool output per call"), axis(&format!("Change in {noun} per task"))];
    let rows = all.iter().map(|Changes { candidate, per_call, per_task }| {
        let marks = [*per_call, *per_task].map(|estimate| Some(interval(estimate)));
        Row::new(&candidate.candidate, palette.of(&candidate.candidate), marks)
    });
    let subtitle = format!(
        "Against {}, on one scale. Lines are 95% intervals. A shorter reply saves nothing if the agent must ask again.",
        experiment.comparison.baseline
    );
    let body = Body::Rows(Rows { panels, rows: rows.collect() });
    let mut plot = Plot::new(title(&all, noun), body).subtitle(subtitle);
    if all.iter().any(|each| each.per_call.change < 0.0 && each.per_call.high > Some(0.0)) {
        plot.notes.push(
            "Where an interval per call passes zero, replies got longer on some tasks, as when the agent fetches in full what was cut.".into(),
        );
    }
    Some(plot)
}

fn changes(candidate: &Candidate) -> Option<Changes<'_>> {
    let per_call = candidate.output_per_call()?.estimate();
    Some(Changes { candidate, per_call, per_task: candidate.cost()?.estimate()? })
}

/// Speaks of the candidate that a count of tokens per call would flatter most.
fn title(all: &[Changes], noun: &str) -> String {
    let shorter = all.iter().filter(|each| each.per_call.change < -NEGLIGIBLE);
    let gap = |each: &Changes| each.per_task.change - each.per_call.change;
    let Some(Changes { candidate, per_call, per_task }) =
        shorter.max_by(|a, b| gap(a).total_cmp(&gap(b)))
    else {
        return "Tool replies did not get shorter".to_owned();
    };
    let replies = format!(
        "With {}, tool replies were {} shorter",
        candidate.candidate,
        size(per_call.change)
    );
    match size(per_task.change) {
        size if per_task.rose() => format!("{replies}, yet {noun} per task rose {size}"),
        size if per_task.fell() => format!("{replies}, and {noun} per task fell {size}"),
        _ => format!("{replies}, with no clear saving per task"),
    }
}
