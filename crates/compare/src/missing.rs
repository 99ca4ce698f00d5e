//! Counts the trials that have no result, and asks what they could have changed.

use poundwise_metrics::{Outcome, Trial};
use poundwise_stats::mean::mean;
use poundwise_stats::rate::RateTest;
use poundwise_stats::ratio::RatioTest;

use crate::measure::{Measure, has_result};
use crate::pairing::{Cell, Paired, values};
use crate::verdict::Claims;
use crate::{Arms, Counts, Rerun};

/// A missing cost counts at least this many times against the candidate, however well the known
/// ones went: costs tend to go missing in the runs that went worst.
const LEAST_BAD_RATIO: f64 = 2.0;

pub(crate) fn counts(paired: &Paired, cost: &Measure) -> Arms<Counts> {
    let is_known = |measure: &Measure| {
        paired.cells.iter().flat_map(Cell::trials).any(|trial| measure.of(trial).is_some())
    };
    let count = |arm: usize| {
        let trials = || paired.cells.iter().flat_map(|cell| cell.arms.both()[arm]);
        let ended = |outcome| trials().filter(|trial| trial.outcome == Some(outcome)).count();
        let without = |measure: &Measure| {
            let lacking = trials().filter(|trial| has_result(trial) && measure.of(trial).is_none());
            if is_known(measure) { lacking.count() } else { 0 }
        };
        let is_unpaired = |cells: &&[Cell]| {
            !cells.iter().any(Cell::is_paired)
                && cells.iter().any(|cell| *cell.has_results().both()[arm])
        };
        Counts {
            trials: trials().count(),
            timeouts: ended(Outcome::Timeout),
            limits: ended(Outcome::Limit),
            infra_errors: ended(Outcome::InfraError),
            unfinished: ended(Outcome::Unfinished),
            ungraded: without(&Measure::SUCCESS),
            unpriced: without(cost),
            unpaired_tasks: paired.by_task().filter(is_unpaired).count(),
        }
    };
    Arms { baseline: count(0), candidate: count(1) }
}

/// The trials that lack a grade or a cost, on tasks where something else has one.
///
/// A task with nothing in either arm favours neither, so it is counted but not asked for.
pub(crate) fn trials(paired: &Paired, names: Arms<&str>, cost: &Measure) -> Vec<Rerun> {
    let mut missing = Vec::new();
    for cell in &paired.cells {
        let mut wanted = vec![cost, &Measure::SUCCESS];
        wanted.retain(|measure| cell.trials().any(|trial| measure.of(trial).is_some()));
        let Arms { baseline, candidate } = &cell.arms;
        for (name, own, other) in
            [(names.baseline, baseline, candidate), (names.candidate, candidate, baseline)]
        {
            let rerun = |trial: &&Trial| Rerun {
                variant: name.into(),
                task: cell.task.to_string(),
                repeat: trial.repeat,
            };
            let lacking =
                own.iter().filter(|trial| wanted.iter().any(|measure| measure.of(trial).is_none()));
            let never_run = other.iter().filter(|_| own.is_empty() && !wanted.is_empty());
            missing.extend(lacking.chain(never_run).map(rerun));
        }
    }
    missing.sort();
    missing
}

/// The claims if every missing result had gone against the candidate.
///
/// The baseline passes and the candidate fails. A cost has no worst case, so a missing one is put
/// as far against the candidate as that of the worst task in twenty, up to its dearest trial.
pub(crate) fn worst_case(paired: &Paired, cost: &Measure, margin: f64) -> Claims {
    let successes = paired.pairs_by(|cell| {
        let known = known_means(cell, &Measure::SUCCESS);
        known.baseline.or(known.candidate).map(|_| filled(cell, &Measure::SUCCESS, (1.0, 0.0)))
    });
    let worst = bad_ratio(paired, cost);
    let dearest = paired
        .cells
        .iter()
        .flat_map(|cell| &cell.arms.candidate)
        .filter_map(|trial| cost.of(trial))
        .fold(0.0, f64::max);
    let costs = paired.pairs_by(|cell| {
        let Arms { baseline, candidate } = known_means(cell, cost);
        let usual = baseline.or(candidate)?;
        let stand_ins = (
            candidate.or(baseline)? / worst,
            (usual * worst).min(dearest).max(usual * LEAST_BAD_RATIO),
        );
        Some(filled(cell, cost, stand_ins))
    });
    Claims::new(
        RatioTest::new(&values(&costs)).as_ref(),
        RateTest::new(&values(&successes)).as_ref(),
        margin,
    )
}

fn known_means(cell: &Cell, measure: &Measure) -> Arms<Option<f64>> {
    cell.arms.map(|trials| mean(trials.iter().filter_map(|trial| measure.of(trial))))
}

fn filled(cell: &Cell, measure: &Measure, stand_ins: (f64, f64)) -> (f64, f64) {
    let fill = |trials: &[&Trial], stand_in: f64| {
        mean(trials.iter().map(|trial| measure.of(trial).unwrap_or(stand_in))).unwrap_or(stand_in)
    };
    (fill(&cell.arms.baseline, stand_ins.0), fill(&cell.arms.candidate, stand_ins.1))
}

fn bad_ratio(paired: &Paired, cost: &Measure) -> f64 {
    let ratios = paired.pairs(cost).into_iter().map(|pair| pair.candidate / pair.baseline);
    let mut ratios: Vec<f64> = ratios.filter(|ratio| ratio.is_finite()).collect();
    ratios.sort_unstable_by(|a, b| b.total_cmp(a));
    ratios.get(ratios.len() / 20).copied().unwrap_or_default().max(LEAST_BAD_RATIO)
}
