//! Lines up two arms' trials by task. The task is the unit: its repeats and nights are averaged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use poundwise_results::Trial;
use poundwise_stats::blow_ups;
use poundwise_stats::mean::mean;
use poundwise_stats::ratio::{RESAMPLES, RatioTest};
use poundwise_trace::Evidence;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::measure::{Measure, SUCCESS};
use crate::{Arms, Pair};

/// Both arms' attempts at one task in one run, or both sides of one replayed run.
#[derive(Clone)]
pub(crate) struct Cell<'a> {
    pub task: Arc<str>,
    pub run: &'a str,
    pub arms: Arms<&'a [&'a Trial]>,
    /// Whether any of an arm's attempts has a result.
    pub has_results: Arms<bool>,
}

/// Cells in order of task, then run.
pub(crate) struct Paired<'a> {
    pub cells: Vec<Cell<'a>>,
    /// The least direct kind among the two variants' rows.
    pub evidence: Evidence,
}

/// The trials of each variant, in order of [`Place`], so that a cell's trials are a slice of them.
pub(crate) struct Variants<'a> {
    trials: BTreeMap<&'a str, Vec<&'a Trial>>,
    /// Task names that more than one suite uses.
    shared_names: BTreeSet<&'a str>,
}

/// What two trials must share to be paired.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    /// Only where it is needed to tell tasks apart.
    suite: Option<&'a str>,
    task: &'a str,
    /// For a replayed row, its log and its stretch. A variant is held against only the runs that it could use.
    recording: (&'a str, Option<u32>),
    run: &'a str,
}

/// The task names that one variant has in two suites. Each is two tasks, named `suite/task`.
pub fn names_in_two_suites<'a>(rows: impl IntoIterator<Item = &'a Trial>) -> BTreeSet<&'a str> {
    let (mut suites, mut names) = (FxHashMap::default(), BTreeSet::new());
    for trial in rows {
        if let (Some(variant), Some(suite)) = (&trial.variant, &trial.suite)
            && *suites.entry((variant, trial.task_name())).or_insert(suite) != suite
        {
            names.insert(trial.task_name());
        }
    }
    names
}

impl<'a> Place<'a> {
    fn of(trial: &'a Trial, shared_names: &BTreeSet<&str>) -> Self {
        let task = trial.task_name();
        let suite = trial.suite.as_deref().filter(|_| shared_names.contains(task));
        let recording =
            if trial.evidence.is_replay() { (&*trial.source, trial.repeat) } else { ("", None) };
        Self { suite, task, recording, run: trial.run.as_deref().unwrap_or_default() }
    }

    fn name(self) -> Arc<str> {
        let task = self.task;
        self.suite.map_or_else(|| task.into(), |suite| format!("{suite}/{task}").into())
    }
}

impl<'a> Variants<'a> {
    pub fn new(rows: &'a [Trial]) -> Self {
        let mut trials: BTreeMap<&str, Vec<&Trial>> = BTreeMap::new();
        for trial in rows {
            let Some(variant) = &trial.variant else { continue };
            trials.entry(variant).or_default().push(trial);
        }
        let shared_names = names_in_two_suites(rows);
        trials.par_iter_mut().for_each(|(_, trials)| {
            trials.sort_by_cached_key(|&trial| Place::of(trial, &shared_names));
        });
        Self { trials, shared_names }
    }

    pub fn names(&self) -> BTreeSet<&'a str> {
        self.trials.keys().copied().collect()
    }

    /// How many rows have a variant.
    pub fn rows(&self) -> usize {
        self.trials.values().map(Vec::len).sum()
    }

    /// Pairs trials of the same task, and if `within_runs`, of the same run.
    pub fn pair(&'a self, names: Arms<&str>, within_runs: bool) -> Paired<'a> {
        let place = |trial| {
            let place = Place::of(trial, &self.shared_names);
            if within_runs { place } else { Place { run: "", ..place } }
        };
        let mut rest =
            names.both().map(|name| self.trials.get(*name).map_or(&[][..], Vec::as_slice));
        let mut paired = Paired { cells: Vec::new(), evidence: Evidence::Measured };
        while let Some(next) = rest.iter().filter_map(|rest| Some(place(rest.first()?))).min() {
            let [baseline, candidate] = rest.each_mut().map(|rest| {
                let taken;
                (taken, *rest) =
                    rest.split_at(rest.iter().take_while(|trial| place(trial) == next).count());
                taken
            });
            let cell = Cell::new(next.name(), next.run, Arms { baseline, candidate });
            paired.evidence =
                cell.trials().map(|trial| trial.evidence).fold(paired.evidence, Ord::max);
            paired.cells.push(cell);
        }
        paired
    }
}

impl<'a> Cell<'a> {
    pub fn new(task: Arc<str>, run: &'a str, arms: Arms<&'a [&'a Trial]>) -> Self {
        let has_results = arms.map(|trials| trials.iter().any(|trial| trial.has_result()));
        Self { task, run, arms, has_results }
    }

    pub fn is_paired(&self) -> bool {
        self.has_results.baseline && self.has_results.candidate
    }

    pub fn trials(&self) -> impl Iterator<Item = &'a Trial> {
        self.arms.baseline.iter().chain(self.arms.candidate).copied()
    }

    /// The task's name as the rows give it, without its suite.
    pub fn plain_name(&self) -> &'a str {
        self.trials().next().map_or("", Trial::task_name)
    }

    /// Each arm's mean over its repeats, where it has one.
    pub fn known_means(&self, measure: &Measure) -> Arms<Option<f64>> {
        self.arms.map(|trials| mean(trials.iter().filter_map(|trial| measure.of(trial))))
    }

    /// The baseline's mean and the candidate's, if both have one.
    pub fn means(&self, measure: &Measure) -> Option<[f64; 2]> {
        let Arms { baseline, candidate } = self.known_means(measure);
        Some([baseline?, candidate?])
    }
}

impl<'a> Paired<'a> {
    pub fn trials(&self) -> impl Iterator<Item = &'a Trial> {
        self.cells.iter().flat_map(Cell::trials)
    }

    /// Each task's cells.
    pub fn by_task(&self) -> impl Iterator<Item = &[Cell<'a>]> {
        self.cells.chunk_by(|a, b| a.task == b.task)
    }

    /// The tasks with a result in both arms.
    pub fn tasks(&self) -> usize {
        self.by_task().filter(|cells| cells.iter().any(Cell::is_paired)).count()
    }

    /// A replayed row carries the recorded run's grade, which says nothing about the variant.
    pub fn has_own_grades(&self) -> bool {
        !self.evidence.is_replay()
    }

    /// Each task's mean in both arms, where both have the measure.
    pub fn pairs(&self, measure: &Measure) -> Vec<Pair> {
        self.means(measure).map(Pair::new).collect()
    }

    /// The same without the tasks' names, as the statistics take them.
    pub fn values(&self, measure: &Measure) -> Vec<(f64, f64)> {
        self.means(measure).map(|(_, means)| means.into()).collect()
    }

    fn means(&self, measure: &Measure) -> impl Iterator<Item = (&Arc<str>, [f64; 2])> {
        let is_known = measure.name != SUCCESS || self.has_own_grades();
        self.means_by(move |cell| cell.means(measure).filter(|_| is_known))
    }

    /// Each task with the means of some values, over those of its cells that have them.
    pub fn means_by<const N: usize>(
        &self,
        values: impl Fn(&Cell<'a>) -> Option<[f64; N]>,
    ) -> impl Iterator<Item = (&Arc<str>, [f64; N])> {
        let mut known = Vec::new();
        self.by_task().filter_map(move |cells| {
            known.clear();
            known.extend(cells.iter().filter_map(&values));
            let mut means = [0.0; N];
            for (index, slot) in means.iter_mut().enumerate() {
                *slot = mean(known.iter().map(|values| values[index]))?;
            }
            Some((&cells[0].task, means))
        })
    }

    pub fn filtered(&self, keep: impl Fn(&Cell<'a>) -> bool) -> Self {
        Self { cells: self.cells.iter().filter(|cell| keep(cell)).cloned().collect(), ..*self }
    }

    /// The test for a ratio of these trials' totals. Only a real model has blow-ups to guard against.
    pub fn ratio_test(&self, values: &[(f64, f64)], measure: &Measure) -> Option<RatioTest> {
        // A replay has hundreds of other metrics, on which no advice rests.
        let is_aside = self.evidence == Evidence::Replay && !measure.is_spending();
        let test = RatioTest::with_resamples(values, RESAMPLES / if is_aside { 10 } else { 1 })?;
        Some(if self.evidence == Evidence::Measured { test } else { test.unguarded() })
    }

    /// What unseen blow-ups could undo. Uneven repeats count as the even ones that are as precise.
    pub fn allowance(&self, cost: &Measure) -> f64 {
        let runs = |cells: &[Cell]| {
            let trials = cells.iter().filter(|cell| cell.means(cost).is_some());
            trials.flat_map(|cell| cell.arms.candidate).filter_map(|trial| cost.of(trial)).count()
        };
        let thinness: f64 =
            self.by_task().map(runs).filter(|&runs| runs > 0).map(|runs| 1.0 / runs as f64).sum();
        let values = self.values(cost);
        blow_ups::paired_allowance(&values, (values.len() as f64).powi(2) / thinness)
    }

    /// The mean number of finished trials per paired task and arm.
    pub fn repeats(&self) -> f64 {
        let paired = self.cells.iter().filter(|cell| cell.is_paired());
        let trials = paired.flat_map(Cell::trials).filter(|trial| trial.has_result()).count();
        trials as f64 / (2 * self.tasks()).max(1) as f64
    }
}

impl Pair {
    pub(crate) fn new((task, [baseline, candidate]): (&Arc<str>, [f64; 2])) -> Self {
        Self { task: task.clone(), baseline, candidate }
    }
}

/// Pairs as the statistics take them.
pub(crate) fn values(pairs: &[Pair]) -> Vec<(f64, f64)> {
    pairs.iter().map(|pair| (pair.baseline, pair.candidate)).collect()
}
