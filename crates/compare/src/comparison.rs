//! The result of comparing variants. Its JSON form is what scripts rely on.

use std::collections::BTreeMap;
use std::sync::Arc;

use poundwise_results::{COLUMNS, Caveats, Unit};
use poundwise_stats::Estimate;
use poundwise_stats::sequential::Decision;
use poundwise_trace::Evidence;
use serde::{Deserialize, Serialize};

use crate::Verdict;
use crate::online::Online;

/// Every candidate against one baseline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comparison {
    /// Where the figures come from. With mixed rows, the least direct kind.
    pub evidence: Evidence,
    /// The variant that the others are held against.
    pub baseline: String,
    /// The drop in success that is tolerated.
    pub margin: f64,
    /// One entry per candidate.
    pub comparisons: Vec<Candidate>,
    /// With a matrix of levers, what each does and how pairs of them interact.
    pub effects: Vec<Effect>,
    /// The reasons to doubt the compared rows.
    #[serde(skip_deserializing)]
    pub caveats: Caveats,
    /// Cautions about the comparison as a whole, the caveats in words among them.
    pub warnings: Vec<String>,
}

/// One candidate against the baseline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Candidate {
    /// The variant.
    pub candidate: String,
    /// The tasks with a result in both arms.
    pub tasks: usize,
    /// What to do.
    pub verdict: Verdict,
    /// Whether it is rejected beyond the tolerance and beyond one look's chance, and not accepted.
    pub regression: bool,
    /// Whether success was shown to have held.
    #[serde(skip)]
    pub success_held: bool,
    /// Why the verdict is weaker than the intervals alone suggest, or why there are none.
    pub reason: Option<String>,
    /// The verdict in plain sentences, the reason and the next step included.
    pub summary: String,
    /// The metric that stands for cost: `cost_usd`, or when prices are unknown `total_tokens` or a
    /// replay's `weighted_tokens`.
    pub judged_on: String,
    /// Each metric by its column's name. One that can't be known is `None`.
    pub metrics: BTreeMap<String, Option<Metric>>,
    /// The one-sided p-value for `ship`, adjusted for the other candidates and for nightly looks.
    pub adjusted_p: Option<f64>,
    /// The change in cost for the typical task: the geometric mean of the tasks' ratios.
    pub typical_change: Option<f64>,
    /// In a replay, the change in cost without the requests that the lever would cause.
    pub best_case: Option<f64>,
    /// In a replay, the extra requests per run that would erase the best case.
    pub break_even_requests: Option<f64>,
    /// For `inconclusive`, what is open and what would settle it.
    pub to_settle: Option<ToSettle>,
    /// The trials whose missing results could overturn `ship`.
    pub rerun: Vec<Rerun>,
    /// What became of each arm's trials.
    pub counts: Arms<Counts>,
    /// The tasks on which a lever changed something, where that is known.
    pub triggered: Option<Subset>,
    /// The results within each value of the `--by` columns.
    pub breakdowns: Vec<Breakdown>,
    /// Where the five-look design stands.
    #[serde(skip_deserializing)]
    pub early_stop: Option<Look>,
    /// The runs whose pairs were pooled.
    pub nights: usize,
    /// What a replay of the same variant predicted.
    pub replayed: Option<Replayed>,
    /// For an online test, its users and tables.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub online: Option<Online>,
    /// Cautions about this candidate.
    pub warnings: Vec<String>,
}

/// Something that each arm has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Arms<T> {
    /// The baseline's.
    pub baseline: T,
    /// The candidate's.
    pub candidate: T,
}

/// One measure in both arms. Values are means of task means over the paired tasks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metric {
    /// The measure's name for people.
    pub label: String,
    /// What the values are in.
    pub unit: Unit,
    /// The baseline's value.
    pub baseline: f64,
    /// The candidate's value.
    pub candidate: f64,
    /// A fraction: a difference for [`Unit::Rate`], else relative. `None` from a baseline of zero.
    pub change: Option<f64>,
    /// The lower end of the 95% interval, if the data give one.
    pub low: Option<f64>,
    /// The upper end of the 95% interval, if the data give one.
    pub high: Option<f64>,
    /// The two-sided p-value, unadjusted.
    pub p: Option<f64>,
    /// The change in the metric's own unit, where a relative one has no bounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Estimate>,
    /// The tasks on which both arms have this measure.
    pub tasks: usize,
    /// Each of those tasks. Empty for a measure that no single task has.
    #[serde(skip)]
    pub pairs: Vec<Pair>,
}

/// One task's mean in each arm.
#[derive(Debug, Clone, PartialEq)]
pub struct Pair {
    /// The task, after its suite if two suites use the name.
    pub task: Arc<str>,
    /// The baseline's mean.
    pub baseline: f64,
    /// The candidate's mean.
    pub candidate: f64,
}

/// What became of one arm's trials.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// All of its trials.
    pub trials: usize,
    /// Those that ran out of time, which are failures with their cost.
    pub timeouts: usize,
    /// Those that reached a per-trial limit, which are failures with their cost.
    pub limits: usize,
    /// Those lost to the machine or the provider.
    pub infra_errors: usize,
    /// Those that the run did not finish.
    pub unfinished: usize,
    /// Recorded runs that a replay could not use for it.
    pub left_out: usize,
    /// Finished ones with no grade, where others have one.
    pub ungraded: usize,
    /// Finished ones with no cost, where others have one.
    pub unpriced: usize,
    /// Tasks with a result in this arm only.
    pub unpaired_tasks: usize,
}

/// One of the two things that a verdict rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Half {
    /// Whether it is cheaper.
    Cost,
    /// Whether it succeeds as often.
    Success,
}

/// What an inconclusive comparison still needs, at 80% power if the observed changes are real.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToSettle {
    /// The halves that are open.
    pub open: Vec<Half>,
    /// New tasks, at the same repeats. `None` when too few tasks have run to say, or more would not help.
    pub more_tasks: Option<usize>,
    /// What they would cost in both arms.
    pub more_usd: Option<f64>,
}

/// A trial with no result.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rerun {
    /// Its variant.
    pub variant: String,
    /// Its task.
    pub task: String,
    /// Its attempt, where known.
    pub repeat: Option<u32>,
}

/// Cost and success on some of the tasks. It describes, and never decides the verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subset {
    /// What the tasks have in common.
    pub name: String,
    /// How many of them are paired.
    pub tasks: usize,
    /// Cost and success, by their columns' names.
    pub metrics: BTreeMap<String, Option<Metric>>,
}

/// The results within each value of one column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Breakdown {
    /// The column.
    pub by: String,
    /// One entry per value.
    pub groups: Vec<Subset>,
    /// Whether the change helps one group and hurts another.
    pub conflict: bool,
}

/// One lever's effect averaged over the others, or what two do together beyond their own effects.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// One lever, or the two that interact.
    pub levers: Vec<String>,
    /// The tasks that ran under every combination needed.
    pub tasks: usize,
    /// The relative change in cost.
    pub cost: Option<Estimate>,
    /// The difference in success.
    pub success: Option<Estimate>,
}

/// The latest look of the five-look design at one candidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Look {
    /// From 1 to 5, or 0 before the first.
    pub look: usize,
    /// The tasks that it covered, counted from the start of the planned order.
    pub tasks: usize,
    /// What it found. Anything but `Continue` ends the candidate's part in the run.
    pub decision: Decision,
}

/// What a replay predicted for a variant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replayed {
    /// The variant's name in the replay.
    pub variant: String,
    /// The recorded runs that were replayed.
    pub tasks: usize,
    /// The change in cost.
    pub cost: Estimate,
    /// The change in cost without the requests that the lever would cause.
    pub best_case: Option<f64>,
    /// The extra requests per run that would erase the best case.
    pub break_even_requests: Option<f64>,
    /// The requests per recorded run.
    pub requests: Option<f64>,
}

impl<T> Arms<T> {
    pub(crate) fn both(&self) -> [&T; 2] {
        [&self.baseline, &self.candidate]
    }

    pub(crate) fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Arms<U> {
        Arms { baseline: convert(&self.baseline), candidate: convert(&self.candidate) }
    }
}

impl Candidate {
    pub(crate) fn new(name: &str, judged_on: &str) -> Self {
        Self {
            candidate: name.to_owned(),
            judged_on: judged_on.to_owned(),
            nights: 1,
            ..Self::default()
        }
    }

    /// What [`Self::tasks`] counts: `task`, or in an online test `user`.
    pub fn unit(&self) -> &'static str {
        if self.online.is_some() { "user" } else { "task" }
    }

    /// A metric by its column's name, if it is known.
    pub fn metric(&self, name: impl AsRef<str>) -> Option<&Metric> {
        self.metrics.get(name.as_ref())?.as_ref()
    }

    /// The metric that stands for cost.
    pub fn cost(&self) -> Option<&Metric> {
        self.metric(&self.judged_on)
    }

    /// Whether a replay or playback shows a clear rise, which its verdict calls only `no-gain`.
    pub fn costs_more(&self) -> bool {
        self.verdict == Verdict::NoGain && self.cost().is_some_and(Metric::rose)
    }

    /// The verdict for people.
    pub fn outcome(&self) -> &'static str {
        if self.costs_more() { "costs more" } else { self.verdict.name() }
    }

    /// Frees each metric's tasks, which only plots need.
    pub fn forget_pairs(&mut self) {
        self.metrics.values_mut().flatten().for_each(|metric| metric.pairs = Vec::new());
    }

    /// Whether tokens stand for cost, as they do where prices are unknown.
    pub fn is_in_tokens(&self) -> bool {
        self.judged_on != COLUMNS.cost_usd.name
    }

    /// The success rate.
    pub fn success(&self) -> Option<&Metric> {
        self.metric(COLUMNS.success)
    }

    pub(crate) fn half(&self, half: Half) -> Option<&Metric> {
        match half {
            Half::Cost => self.cost(),
            Half::Success => self.success(),
        }
    }

    /// The known metrics with their columns' names, most important first.
    pub fn known_metrics(&self) -> Vec<(&str, &Metric)> {
        let known = self
            .metrics
            .iter()
            .filter_map(|(name, metric)| Some((name.as_str(), metric.as_ref()?)));
        let mut known: Vec<_> = known.collect();
        known.sort_by_key(|(name, _)| crate::measure::rank(name));
        known
    }
}

impl Subset {
    /// A metric by its column's name, if it is known.
    pub fn metric(&self, name: impl AsRef<str>) -> Option<&Metric> {
        self.metrics.get(name.as_ref())?.as_ref()
    }
}

impl Metric {
    pub(crate) fn new(
        label: String,
        unit: Unit,
        (baseline, candidate): (f64, f64),
        estimate: Option<Estimate>,
        tasks: usize,
    ) -> Self {
        let Estimate { low, high, p, .. } = estimate.unwrap_or_default();
        let change = estimate.map(|estimate| estimate.change);
        let (difference, pairs) = (None, Vec::new());
        Self { label, unit, baseline, candidate, change, low, high, p, difference, tasks, pairs }
    }

    /// The change in the metric's own unit, with a paired t interval.
    pub(crate) fn absolute(&self) -> Option<Estimate> {
        crate::metrics::difference(&crate::pairing::values(&self.pairs))
    }

    /// Whether it is zero in both arms.
    pub(crate) fn is_zero(&self) -> bool {
        self.baseline == 0.0 && self.candidate == 0.0
    }

    /// The change with its interval, if there is a change to speak of.
    pub fn estimate(&self) -> Option<Estimate> {
        Some(Estimate { change: self.change?, low: self.low, high: self.high, p: self.p })
    }

    /// Whether the interval is wholly above zero.
    pub fn rose(&self) -> bool {
        self.estimate().or(self.difference).is_some_and(|estimate| estimate.rose())
    }

    /// Whether the interval is wholly below zero.
    pub fn fell(&self) -> bool {
        self.estimate().or(self.difference).is_some_and(|estimate| estimate.fell())
    }
}
