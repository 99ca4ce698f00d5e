//! A comparison together with what it was made from.

use std::path::Path;
use std::sync::Arc;

use poundwise_compare::{Comparison, RunInfo};
use poundwise_metrics::Trial;
use rustc_hash::FxHashMap;

use crate::Detail;

/// Everything that a report can show about one comparison.
#[derive(Debug, Clone, Copy)]
pub struct Experiment<'a> {
    /// What to call it.
    pub name: &'a str,
    /// The verdicts.
    pub comparison: &'a Comparison,
    /// The rows that were compared.
    pub trials: &'a [Trial],
    /// The run folders that they came from, if any.
    pub runs: &'a [RunInfo],
    /// The trials' steps and requests, where there are traces. Each joins its trial by `source`.
    pub details: &'a [Detail],
}

/// One metric for several variants, on the tasks that they all share.
pub(crate) struct Shared<'a> {
    pub tasks: Vec<Arc<str>>,
    /// Each variant, baseline first, with its value on each task.
    pub variants: Vec<(&'a str, Vec<f64>)>,
}

impl<'a> Experiment<'a> {
    /// The baseline, then the candidates.
    pub(crate) fn variants(&self) -> Vec<&'a str> {
        let candidates = self.comparison.comparisons.iter().map(|each| each.candidate.as_str());
        [self.comparison.baseline.as_str()].into_iter().chain(candidates).collect()
    }

    /// The compared variants' trials, each with its variant's place and its detail.
    pub(crate) fn runs(&self) -> Vec<(usize, &'a Trial, Option<&'a Detail>)> {
        let mut by_source: FxHashMap<&Path, Vec<&Detail>> = FxHashMap::default();
        for detail in self.details {
            // A run's own rows name their traces from within its folder.
            let mut rest = Path::new(&detail.source).components();
            let ends = std::iter::from_fn(|| {
                let end = rest.as_path();
                rest.next().map(|_| end)
            });
            ends.for_each(|end| by_source.entry(end).or_default().push(detail));
        }
        let detail_of = |trial: &Trial| match by_source.get(Path::new(&trial.source))?.as_slice() {
            [only] => Some(*only),
            several => {
                let mut agreeing =
                    several.iter().copied().filter(|detail| labels_agree(detail, trial));
                agreeing.next().filter(|_| agreeing.next().is_none())
            }
        };
        let variants = self.variants();
        let run = |trial: &'a Trial| {
            let place = variants.iter().position(|name| Some(*name) == trial.variant.as_deref())?;
            Some((place, trial, detail_of(trial)))
        };
        self.trials.iter().filter_map(run).collect()
    }

    /// A metric for every variant that has all of `needed`, on the tasks where they all do. Means
    /// over different tasks would differ for no better reason than that.
    pub(crate) fn shared(&self, metric: &str, needed: &[&str]) -> Option<Shared<'a>> {
        let candidates = self.comparison.comparisons.iter();
        let candidates: Vec<_> = candidates
            .filter(|each| needed.iter().all(|name| each.metric(name).is_some()))
            .collect();
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        let metrics =
            candidates.iter().flat_map(|each| needed.iter().filter_map(|name| each.metric(name)));
        for pair in metrics.flat_map(|metric| &metric.pairs) {
            *counts.entry(&pair.task).or_default() += 1;
        }
        let in_all = |task: &str| counts.get(task) == Some(&(candidates.len() * needed.len()));
        let mut shared = Shared { tasks: Vec::new(), variants: Vec::new() };
        for each in &candidates {
            let pairs = || {
                each.metric(metric).into_iter().flat_map(|m| &m.pairs).filter(|p| in_all(&p.task))
            };
            if shared.variants.is_empty() {
                shared.tasks = pairs().map(|pair| pair.task.clone()).collect();
                shared
                    .variants
                    .push((&self.comparison.baseline, pairs().map(|p| p.baseline).collect()));
            }
            shared.variants.push((&each.candidate, pairs().map(|pair| pair.candidate).collect()));
        }
        (!shared.tasks.is_empty()).then_some(shared)
    }
}

fn labels_agree(detail: &Detail, trial: &Trial) -> bool {
    fn agree<T: PartialEq>(own: &Option<T>, other: &Option<T>) -> bool {
        own.is_none() || own == other
    }
    let labels = &detail.labels;
    agree(&labels.variant, &trial.variant)
        && agree(&labels.task, &trial.task)
        && agree(&labels.repeat, &trial.repeat)
}
