//! Each metric's change and interval, from paired tasks.

use std::collections::BTreeMap;

use poundwise_results::{Columns, Unit};
use poundwise_stats::mean::{self, mean};
use poundwise_stats::rate::{self, RateTest};
use poundwise_stats::{Estimate, MIN_UNITS};
use rayon::prelude::*;

use crate::measure::{COST, Measure, PASS_ALL, PASS_AT, PER_SOLVED, SUCCESS, TOKENS};
use crate::pairing::{Cell, Paired, values};
use crate::{Metric, Pair, Subset};

/// Every measure, and those that are derived from cost and success.
pub(crate) fn all(paired: &Paired, measures: &[Measure]) -> BTreeMap<String, Option<Metric>> {
    let names = Columns::amounts().map(|(name, _)| name).chain([PER_SOLVED, PASS_AT, PASS_ALL]);
    let mut metrics: BTreeMap<_, _> = names.map(|name| (name.to_owned(), None)).collect();
    if paired.has_own_grades() {
        metrics.insert(PER_SOLVED.into(), cost_per_solved(paired));
        if let k @ 2.. = usual_repeats(paired) {
            let any = pass_rate(paired, k, &format!("Any of {k} pass (pass@{k})"), rate::pass_at);
            let all = pass_rate(paired, k, &format!("All {k} pass (pass^{k})"), rate::pass_all);
            metrics.extend([(PASS_AT.into(), any), (PASS_ALL.into(), all)]);
        }
    }
    let measures = measures.par_iter().map(|measure| match measure.name {
        COST | TOKENS => named(paired, &spending(paired, measure.name)),
        _ => named(paired, measure),
    });
    metrics.par_extend(measures);
    metrics
}

/// Cost and success alone, for a part of the tasks.
pub(crate) fn subset(name: String, paired: &Paired, cost: &Measure) -> Subset {
    let metrics = [cost, &Measure::SUCCESS].map(|measure| named(paired, measure));
    Subset { name, tasks: paired.tasks(), metrics: metrics.into() }
}

/// Dollars, unless a missing price leaves tokens known for clearly more of the tasks.
pub(crate) fn cost_measure(paired: &Paired) -> Measure<'static> {
    let [dollars, tokens] = [COST, TOKENS].map(|name| spending(paired, name));
    let (priced, counted) = rayon::join(|| paired.values(&dollars), || paired.values(&tokens));
    let is_free = priced.iter().all(|&pair| pair == (0.0, 0.0));
    let use_tokens = !counted.is_empty() && (is_free || priced.len() * 10 < counted.len() * 8);
    // A cache lever moves tokens between buckets, so a replay with no prices weighs them.
    let weighted = Measure::named(poundwise_results::COLUMNS.weighted_tokens.name);
    match use_tokens {
        true if !paired.values(&weighted).is_empty() => weighted,
        true => tokens,
        false => dollars,
    }
}

/// Dollars or tokens. Where the baseline pays, a run that cost exactly nothing has an unknown cost.
fn spending<'a>(paired: &Paired, name: &'a str) -> Measure<'a> {
    let mut measure = Measure::named(name);
    let mut baseline = paired.cells.iter().flat_map(|cell| cell.arms.baseline);
    measure.doubts_zero = baseline.any(|trial| measure.of(trial) > Some(0.0));
    measure
}

fn named(paired: &Paired, measure: &Measure) -> (String, Option<Metric>) {
    let estimate = |values: &[(f64, f64)]| match measure.unit {
        _ if measure.name == SUCCESS => graded(values),
        // A rate that is not made of passes and failures, such as the cache hit rate.
        Unit::Rate => difference(values),
        _ if values.iter().all(|&pair| pair == (0.0, 0.0)) => Some(Estimate::unbounded(0.0)),
        _ => paired.ratio_test(values, measure).map(|test| test.estimate()),
    };
    let metric = from_pairs(measure.label, measure.unit, paired.pairs(measure), estimate);
    (measure.name.to_owned(), metric)
}

/// The change in the values' own unit, with a paired t interval.
pub(crate) fn difference(values: &[(f64, f64)]) -> Option<Estimate> {
    mean::interval(&Vec::from_iter(values.iter().map(|(a, b)| b - a)))
}

fn graded(values: &[(f64, f64)]) -> Option<Estimate> {
    RateTest::new(values).map(|test| test.estimate())
}

fn from_pairs(
    label: &str,
    unit: Unit,
    pairs: Vec<Pair>,
    estimate: impl Fn(&[(f64, f64)]) -> Option<Estimate>,
) -> Option<Metric> {
    let (means, values, tasks) = (arm_means(&pairs)?, values(&pairs), pairs.len());
    let mut metric =
        Metric { pairs, ..Metric::new(label.into(), unit, means, estimate(&values), tasks) };
    if metric.high.is_none() && tasks >= MIN_UNITS && values.iter().any(|(a, b)| a != b) {
        metric.difference = metric.absolute();
    }
    Some(metric)
}

/// The baseline's mean over the tasks, and the candidate's.
pub(crate) fn arm_means(pairs: &[Pair]) -> Option<(f64, f64)> {
    mean(pairs.iter().map(|pair| pair.baseline)).zip(mean(pairs.iter().map(|pair| pair.candidate)))
}

/// All spending over all successes. Failed runs are paid for too.
fn cost_per_solved(paired: &Paired) -> Option<Metric> {
    let cost = spending(paired, COST);
    let rows = paired.means_by(|cell| {
        let ([a, b], [c, d]) = (cell.means(&cost)?, cell.means(&Measure::SUCCESS)?);
        Some([a, b, c, d])
    });
    let rows: Vec<[f64; 4]> = rows.map(|(_, row)| row).collect();
    let estimate = mean::ratio_of_ratios(&rows)?;
    let total = |column: usize| rows.iter().map(|row| row[column]).sum::<f64>();
    let values = (total(0) / total(2), total(1) / total(3));
    Some(Metric::new("Cost per solved task".into(), Unit::Usd, values, Some(estimate), rows.len()))
}

/// Passes and graded attempts in each arm.
fn grades(cell: &Cell) -> [(usize, usize); 2] {
    cell.arms.both().map(|trials| {
        let grades = trials.iter().filter_map(|trial| trial.passed());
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
    label: &str,
    chance: fn(usize, usize, usize) -> f64,
) -> Option<Metric> {
    let means = paired.means_by(|cell| {
        let grades = grades(cell);
        let has_enough = grades.iter().all(|&(_, attempts)| attempts >= k);
        has_enough.then(|| grades.map(|(passes, attempts)| chance(k, passes, attempts)))
    });
    from_pairs(label, Unit::Rate, means.map(Pair::new).collect(), graded)
}
