//! Lines up two arms' trials by task. The task is the unit: its repeats and nights are averaged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use poundwise_metrics::Trial;
use poundwise_stats::mean::mean;
use poundwise_stats::ratio::RatioTest;
use poundwise_trace::Evidence;

use crate::measure::{Measure, has_result};
use crate::run::run_of;
use crate::{Arms, Pair};

/// Both arms' attempts at one task in one run.
#[derive(Clone)]
pub(crate) struct Cell<'a> {
    pub task: Arc<str>,
    pub run: &'a str,
    pub arms: Arms<Vec<&'a Trial>>,
}

/// Cells in order of task, then run.
#[derive(Clone)]
pub(crate) struct Paired<'a> {
    pub cells: Vec<Cell<'a>>,
}

/// The trials of each variant.
pub(crate) struct Variants<'a> {
    trials: BTreeMap<&'a str, Vec<&'a Trial>>,
    /// Task names that more than one suite uses.
    shared_names: BTreeSet<&'a str>,
}

impl<T> Arms<T> {
    /// The baseline's, then the candidate's.
    pub fn both(&self) -> [&T; 2] {
        [&self.baseline, &self.candidate]
    }

    pub(crate) fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Arms<U> {
        Arms { baseline: convert(&self.baseline), candidate: convert(&self.candidate) }
    }
}

/// A row with no task is a task of its own.
fn task_name(trial: &Trial) -> &str {
    trial.task.as_deref().unwrap_or(&trial.source)
}

impl<'a> Variants<'a> {
    pub fn new(trials: &'a [Trial]) -> Self {
        let mut variants = Self { trials: BTreeMap::new(), shared_names: BTreeSet::new() };
        let mut suites = BTreeMap::new();
        for trial in trials {
            let Some(variant) = &trial.variant else { continue };
            variants.trials.entry(variant).or_default().push(trial);
            if let Some(suite) = &trial.suite
                && *suites.entry((variant, task_name(trial))).or_insert(suite) != suite
            {
                variants.shared_names.insert(task_name(trial));
            }
        }
        variants
    }

    pub fn names(&self) -> BTreeSet<&'a str> {
        self.trials.keys().copied().collect()
    }

    pub fn trials(&self, variant: &str) -> &[&'a Trial] {
        self.trials.get(variant).map_or(&[], Vec::as_slice)
    }

    /// Pairs trials of the same task, and if `within_runs`, of the same run.
    pub fn pair(&self, names: Arms<&str>, within_runs: bool) -> Paired<'a> {
        let mut cells: BTreeMap<_, Arms<Vec<&Trial>>> = BTreeMap::new();
        let key = |trial: &'a Trial| {
            let suite =
                trial.suite.as_deref().filter(|_| self.shared_names.contains(task_name(trial)));
            (suite, task_name(trial), if within_runs { run_of(trial) } else { "" })
        };
        for &trial in self.trials(names.baseline) {
            cells.entry(key(trial)).or_default().baseline.push(trial);
        }
        for &trial in self.trials(names.candidate) {
            cells.entry(key(trial)).or_default().candidate.push(trial);
        }
        let cells = cells.into_iter().map(|((suite, task, run), arms)| Cell {
            task: suite.map_or_else(|| task.into(), |suite| format!("{suite}/{task}").into()),
            run,
            arms,
        });
        Paired { cells: cells.collect() }
    }
}

impl<'a> Cell<'a> {
    pub fn has_results(&self) -> Arms<bool> {
        self.arms.map(|trials| trials.iter().any(|trial| has_result(trial)))
    }

    pub fn is_paired(&self) -> bool {
        self.has_results() == Arms { baseline: true, candidate: true }
    }

    pub fn trials(&self) -> impl Iterator<Item = &'a Trial> {
        self.arms.baseline.iter().chain(&self.arms.candidate).copied()
    }

    /// The task's name as the rows give it, without its suite.
    pub fn plain_name(&self) -> &'a str {
        self.trials().next().map_or("", task_name)
    }

    /// Each arm's mean over its repeats, if both have one.
    pub fn means(&self, measure: &Measure) -> Option<(f64, f64)> {
        let mean_of = |trials: &[&Trial]| mean(trials.iter().filter_map(|trial| measure.of(trial)));
        Some((mean_of(&self.arms.baseline)?, mean_of(&self.arms.candidate)?))
    }
}

impl<'a> Paired<'a> {
    /// Each task's cells.
    pub fn by_task(&self) -> impl Iterator<Item = &[Cell<'a>]> {
        self.cells.chunk_by(|a, b| a.task == b.task)
    }

    /// The tasks with a result in both arms.
    pub fn tasks(&self) -> usize {
        self.by_task().filter(|cells| cells.iter().any(Cell::is_paired)).count()
    }

    /// Each task's mean in both arms, where both have the measure.
    pub fn pairs(&self, measure: &Measure) -> Vec<Pair> {
        self.pairs_by(|cell| cell.means(measure))
    }

    /// Each task's mean of a value that its cells have for both arms.
    pub fn pairs_by(&self, value: impl Fn(&Cell<'a>) -> Option<(f64, f64)>) -> Vec<Pair> {
        let pair = |cells: &[Cell<'a>]| {
            let values: Vec<(f64, f64)> = cells.iter().filter_map(&value).collect();
            let baseline = mean(values.iter().map(|value| value.0))?;
            let candidate = mean(values.iter().map(|value| value.1))?;
            Some(Pair { task: cells[0].task.clone(), baseline, candidate })
        };
        self.by_task().filter_map(pair).collect()
    }

    pub fn filtered(&self, keep: impl Fn(&Cell<'a>) -> bool) -> Self {
        Self { cells: self.cells.iter().filter(|cell| keep(cell)).cloned().collect() }
    }

    /// The test for a ratio of these trials' totals. Only a real model has blow-ups to guard against.
    pub fn ratio_test(&self, values: &[(f64, f64)]) -> Option<RatioTest> {
        let is_live = self
            .cells
            .iter()
            .flat_map(Cell::trials)
            .all(|trial| trial.evidence == Evidence::Measured);
        RatioTest::new(values).map(|test| if is_live { test } else { test.unguarded() })
    }

    /// The mean number of finished trials per paired task and arm.
    pub fn repeats(&self) -> f64 {
        let paired = self.cells.iter().filter(|cell| cell.is_paired());
        let trials = paired.flat_map(Cell::trials).filter(|trial| has_result(trial)).count();
        trials as f64 / (2 * self.tasks()).max(1) as f64
    }
}

/// Pairs as the statistics take them.
pub(crate) fn values(pairs: &[Pair]) -> Vec<(f64, f64)> {
    pairs.iter().map(|pair| (pair.baseline, pair.candidate)).collect()
}
