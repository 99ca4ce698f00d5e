//! How long requests and tasks took.

use poundwise_charts::{Axis, Body, Plot, Row, Rows, Unit};
use poundwise_compare::has_result;
use poundwise_metrics::Trial;
use poundwise_trace::Evidence;

use super::{Palette, furthest_median, spread};
use crate::Experiment;
use crate::detail::Turn;

/// A kind of wait: what to call it, and how to read it from a request or else from a whole run.
struct Wait {
    heading: &'static str,
    noun: &'static str,
    of_turn: fn(&Turn) -> Option<f64>,
    of_trial: fn(&Trial) -> Option<f64>,
}

const WAITS: [Wait; 3] = [
    Wait {
        heading: "To the first token",
        noun: "wait for a first token",
        of_turn: |turn| turn.first_token_ms,
        of_trial: |trial| trial.first_token_ms,
    },
    Wait {
        heading: "To complete a request",
        noun: "request",
        of_turn: |turn| turn.duration_ms,
        of_trial: |trial| trial.completion_ms,
    },
    Wait {
        heading: "For a whole task",
        noun: "task",
        of_turn: |_| None,
        of_trial: |trial| Some(trial.duration_s? * 1000.0),
    },
];

pub(super) fn plot(experiment: &Experiment, palette: &Palette) -> Option<Plot> {
    // A replay keeps the recorded times, so it has nothing to say about them.
    if experiment.comparison.evidence == Evidence::Replay {
        return None;
    }
    let names = experiment.variants();
    let mut runs = experiment.runs();
    runs.retain(|(_, trial, _)| has_result(trial));
    let mut rows: Vec<Row> =
        names.iter().map(|name| Row::new(*name, palette.of(name), [])).collect();
    let (mut panels, mut title) = (Vec::new(), None);
    for (index, wait) in WAITS.iter().enumerate() {
        let (mut requests, mut wholes) =
            (vec![Vec::new(); names.len()], vec![Vec::new(); names.len()]);
        for (place, trial, detail) in &runs {
            requests[*place].extend(detail.iter().flat_map(|d| &d.turns).filter_map(wait.of_turn));
            wholes[*place].extend((wait.of_trial)(trial));
        }
        let by_request = requests.iter().any(|values| !values.is_empty());
        let marks: Vec<_> =
            if by_request { requests } else { wholes }.into_iter().map(spread).collect();
        if marks.iter().all(Option::is_none) {
            continue;
        }
        title =
            finding(wait, names.iter().copied().zip(marks.iter().map(Option::as_ref))).or(title);
        let means = if by_request || index == WAITS.len() - 1 { "" } else { ", each run's mean" };
        panels.push(Axis::new(format!("{}{means}", wait.heading), Unit::Millis).log());
        rows.iter_mut().zip(marks).for_each(|(row, mark)| row.marks.push(mark));
    }
    let subtitle = "Time, on log scales. The thick tick is the median (p50), the thin one p95.";
    Some(Plot::new(title?, Body::Rows(Rows { panels, rows })).subtitle(subtitle))
}

fn finding<'a>(
    wait: &Wait,
    marks: impl Iterator<Item = (&'a str, Option<&'a poundwise_charts::Mark>)>,
) -> Option<String> {
    let (name, median, usual) = furthest_median(marks)?;
    Some(match [median, usual].map(|time| Unit::Millis.format(time)) {
        [median, usual] if median == usual => format!("The median {} stayed at {usual}", wait.noun),
        [median, usual] => {
            format!("The median {} took {median} with {name}, against {usual}", wait.noun)
        }
    })
}
