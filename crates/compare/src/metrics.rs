//! Each metric's change and interval, from paired tasks.

use std::collections::BTreeMap;

use poundwise_stats::mean::{self, mean};
use poundwise_stats::rate::{self, RateTest};
use poundwise_stats::{Estimate, MIN_UNITS};
use poundwise_trace::Evidence;
use rayon::prelude::*;

use crate::measure::{
    AMOUNTS, COST, Measure, PASS_ALL, PASS_AT, PER_SOLVED, SUCCESS, TOKENS, passed,
};
use crate::pairing::{Cell, Paired, values};
use crate::{Metric, Pair, Subset, Unit};

/// Every measure, and those that are derived from cost and success.
pub(crate) fn all(
    paired: &Paired,
    measures: &[Measure],
    evidence: Evidence,
) -> BTreeMap<String, Option<Metric>> {
    let measured =
        measures.par_iter().map(|measure| (measure.name.to_owned(), of(paired, measure)));
    let mut metrics: BTreeMap<_, _> =
        AMOUNTS.iter().map(|amount| (amount.name.to_owned(), None)).collect();
    metrics.par_extend(measured);
    let k = usual_repeats(paired);
    metrics.insert(PER_SOLVED.into(), cost_per_solved(paired));
    metrics.insert(
        PASS_AT.into(),
        pass_rate(paired, k, format!("Any of {k} pass (pass@{k})"), rate::pass_at),
    );
    metrics.insert(
        PASS_ALL.into(),
        pass_rate(paired, k, format!("All {k} pass (pass^{k})"), rate::pass_all),
    );
    if evidence == Evidence::Replay {
        // A replayed row carries the recorded run's grade, which says nothing about the variant.
        metrics
            .extend([SUCCESS, PER_SOLVED, PASS_AT, PASS_ALL].map(|name| (name.to_owned(), None)));
    }
    metrics
}

/// Cost and success alone, for a part of the tasks.
pub(crate) fn subset(name: String, paired: &Paired, cost: &Measure) -> Subset {
    let metrics =
        [cost, &Measure::SUCCESS].map(|measure| (measure.name.to_owned(), of(paired, measure)));
    Subset { name, tasks: paired.tasks(), metrics: metrics.into() }
}

/// Dollars, unless a missing price leaves tokens known for clearly more of the tasks.
pub(crate) fn cost_measure(paired: &Paired) -> Measure<'static> {
    let [priced, counted] = [COST, TOKENS].map(|name| paired.pairs(&Measure::named(name)));
    let is_free = priced.iter().all(|pair| pair.baseline == 0.0);
    let use_tokens = !counted.is_empty() && (is_free || priced.len() * 10 < counted.len() * 8);
    Measure::named(if use_tokens { TOKENS } else { COST })
}

fn of(paired: &Paired, measure: &Measure) -> Option<Metric> {
    from_pairs(
        paired,
        measure.label.to_owned(),
        measure.unit,
        measure.name == SUCCESS,
        paired.pairs(measure),
    )
}

/// A rate that is not made of passes and failures, such as the cache hit rate, gets a t interval.
fn from_pairs(
    paired: &Paired,
    label: String,
    unit: Unit,
    is_graded: bool,
    pairs: Vec<Pair>,
) -> Option<Metric> {
    let values = values(&pairs);
    let means = (mean(values.iter().map(|pair| pair.0))?, mean(values.iter().map(|pair| pair.1))?);
    let estimate = match unit {
        Unit::Rate if is_graded => RateTest::new(&values).map(|test| test.estimate()),
        Unit::Rate => mean::interval(&values.iter().map(|(a, b)| b - a).collect::<Vec<_>>()),
        _ if values.iter().all(|&pair| pair == (0.0, 0.0)) => Some(Estimate::unbounded(0.0)),
        _ => paired.ratio_test(&values).map(|test| test.estimate()),
    };
    let tasks = pairs.len();
    let mut metric = Metric { pairs, ..Metric::new(label, unit, means, estimate, tasks) };
    if metric.high.is_none() && tasks >= MIN_UNITS && values.iter().any(|(a, b)| a != b) {
        metric.difference = metric.absolute();
    }
    Some(metric)
}

impl Metric {
    pub(crate) fn new(
        label: String,
        unit: Unit,
        values: (f64, f64),
        estimate: Option<Estimate>,
        tasks: usize,
    ) -> Self {
        let Estimate { low, high, p, .. } = estimate.unwrap_or_default();
        let change = estimate.map(|estimate| estimate.change);
        let (baseline, candidate) = values;
        Self {
            label,
            unit,
            baseline,
            candidate,
            change,
            low,
            high,
            p,
            difference: None,
            tasks,
            pairs: vec![],
        }
    }

    /// The change in the metric's own unit, with a paired t interval.
    pub fn absolute(&self) -> Option<Estimate> {
        mean::interval(
            &self.pairs.iter().map(|pair| pair.candidate - pair.baseline).collect::<Vec<_>>(),
        )
    }
}

/// All spending over all successes. Failed runs are paid for too.
fn cost_per_solved(paired: &Paired) -> Option<Metric> {
    let cost = Measure::named(COST);
    let costs = paired.pairs_by(|cell| cell.means(&Measure::SUCCESS).and(cell.means(&cost)));
    let successes = paired.pairs_by(|cell| cell.means(&cost).and(cell.means(&Measure::SUCCESS)));
    let row = |(cost, success): (&Pair, &Pair)| {
        [cost.baseline, cost.candidate, success.baseline, success.candidate]
    };
    let rows: Vec<[f64; 4]> = costs.iter().zip(&successes).map(row).collect();
    let estimate = mean::ratio_of_ratios(&rows)?;
    let total = |column: usize| rows.iter().map(|row| row[column]).sum::<f64>();
    let values = (total(0) / total(2), total(1) / total(3));
    Some(Metric::new("Cost per solved task".into(), Unit::Usd, values, Some(estimate), rows.len()))
}

/// Passes and graded attempts in each arm.
fn grades(cell: &Cell) -> [(usize, usize); 2] {
    cell.arms.both().map(|trials| {
        let grades = trials.iter().filter_map(|trial| passed(trial));
        grades.fold((0, 0), |(passes, attempts), grade| (passes + usize::from(grade), attempts + 1))
    })
}

/// The most graded attempts that nine paired tasks in ten have in both arms.
fn usual_repeats(paired: &Paired) -> usize {
    let attempts = paired.cells.iter().map(grades).map(|[a, b]| a.1.min(b.1));
    let mut attempts: Vec<usize> = attempts.filter(|&attempts| attempts > 0).collect();
    attempts.sort_unstable();
    attempts.get(attempts.len() / 10).copied().unwrap_or(0)
}

fn pass_rate(
    paired: &Paired,
    k: usize,
    label: String,
    chance: fn(usize, usize, usize) -> f64,
) -> Option<Metric> {
    let pairs = paired.pairs_by(|cell| {
        let [a, b] = grades(cell);
        (k > 1 && a.1.min(b.1) >= k).then(|| (chance(k, a.0, a.1), chance(k, b.0, b.1)))
    });
    from_pairs(paired, label, Unit::Rate, true, pairs)
}
