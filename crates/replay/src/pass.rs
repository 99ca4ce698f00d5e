//! One pass over the logs: each run is read once, replayed under every variant, and reduced to rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use poundwise_billing::cache::HitRates;
use poundwise_metrics::{Trial, unpriced_warnings};
use poundwise_present::number::counted;
use poundwise_report::Detail;
use poundwise_trace::read;
use poundwise_trace::{Evidence, Labels, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::run::Notes;
use crate::{AS_RECORDED, Contender, Error, Job, LostEvidence, Recording, Replayed};

/// Every run that was read, and what the user should be warned of.
pub(crate) struct Pass {
    pub runs: Vec<Run>,
    pub warnings: Vec<String>,
}

pub(crate) struct Run {
    pub recorded: Trial,
    pub hit_rates: HitRates,
    /// One for each contender, or why the run is left out for it.
    pub arms: Vec<Result<Arm, String>>,
    pub digest: Option<Box<Detail>>,
    notes: Vec<Arc<Notes>>,
    is_playback: bool,
    unpriced: Vec<String>,
}

/// What an earlier pass found out about a run, which is dear to find again.
pub(crate) struct Known {
    recorded: Trial,
    notes: Vec<Arc<Notes>>,
}

/// One run under one variant.
pub(crate) struct Arm {
    pub row: Trial,
    /// How much lower the row's cost, tokens and requests are without the requests it causes.
    pub caused: Caused,
    pub hit_rates: Option<Box<HitRates>>,
    pub searches: usize,
    pub refetches: usize,
    pub lost: Vec<LostEvidence>,
    pub digest: Option<Box<Detail>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Caused {
    pub cost_usd: f64,
    pub tokens: f64,
    pub requests: f64,
}

/// Notes on the runs are kept only if another pass may follow.
pub(crate) fn over_logs(
    job: &Job,
    contenders: &[Contender],
    known: &[Known],
    keeps_notes: bool,
) -> Result<Pass, Error> {
    let known: FxHashMap<&str, &Known> =
        known.iter().map(|run| (run.recorded.source.as_str(), run)).collect();
    // Once a filter has failed or hung, waiting for it on every other log would tell nothing new.
    let has_failed = AtomicBool::new(false);
    let (runs, skipped) = read::map_logs(job.paths, read::Detail::Full, |trace| {
        // A log that is still being written may have grown since then.
        let is_current =
            |run: &&Known| run.recorded.total_tokens == Some(trace.usage().total() as f64);
        let known = known.get(trace.source.as_str()).copied().filter(is_current);
        let run = (!has_failed.load(Ordering::Relaxed))
            .then(|| Run::of(trace, known, job, contenders, keeps_notes))?;
        has_failed.fetch_or(run.is_err(), Ordering::Relaxed);
        Some(run)
    })?;
    let runs = runs.into_iter().flatten().collect::<Result<_, _>>()?;
    let mut pass = Pass { runs, warnings: skipped.iter().map(ToString::to_string).collect() };
    pass.keep_labelled(job)?;
    pass.review();
    Ok(pass)
}

impl Pass {
    pub fn take_known(&mut self) -> Vec<Known> {
        let known = |run: &mut Run| Known {
            recorded: run.recorded.clone(),
            notes: std::mem::take(&mut run.notes),
        };
        self.runs.iter_mut().map(known).collect()
    }

    /// Drops the runs that `--pattern` does not match, as `compare` does.
    fn keep_labelled(&mut self, job: &Job) -> Result<(), Error> {
        let bare = |run: &Run| Trial { source: run.recorded.source.clone(), ..Trial::default() };
        let mut rows: Vec<Trial> = self.runs.iter().map(bare).collect();
        self.warnings.extend(job.labelling.apply(&mut rows)?);
        let kept: FxHashSet<String> = rows.into_iter().map(|row| row.source).collect();
        self.runs.retain(|run| kept.contains(&run.recorded.source));
        Ok(())
    }

    /// Dollars are what a cache lever changes, so tokens are judged only if no run has a price.
    fn review(&mut self) {
        self.warnings.extend(unpriced_warnings(self.runs.iter().flat_map(|run| &run.unpriced)));
        if self.runs.iter().any(|run| run.recorded.cost_usd.is_some()) {
            for run in self.runs.iter_mut().filter(|run| !run.unpriced.is_empty()) {
                run.arms.fill_with(|| Err("a model has no price".into()));
            }
        }
        let count = |is: fn(&Run) -> bool| {
            Some(self.runs.iter().filter(|run| is(run)).count()).filter(|runs| *runs > 0)
        };
        let estimated = count(|run| run.recorded.estimated).map(|runs| {
            format!("the recorded usage of {} is partly an estimate", counted(runs, "run"))
        });
        let scripted = count(|run| run.is_playback)
            .map(|runs| format!("in {}, a script stood in for the model", counted(runs, "run")));
        self.warnings.extend(estimated.into_iter().chain(scripted));
    }
}

impl Run {
    fn of(
        mut trace: Trace,
        known: Option<&Known>,
        job: &Job,
        contenders: &[Contender],
        keeps_notes: bool,
    ) -> Result<Self, Error> {
        job.labelling.label(&trace.source, &mut trace.labels);
        let variant = Some(AS_RECORDED.into());
        trace.labels = Labels { variant, success: None, outcome: None, ..trace.labels };
        // A replay can't know these, so neither side has them.
        let recorded = known.map(|known| known.recorded.clone()).unwrap_or_else(|| Trial {
            evidence: Evidence::Replay,
            edit_failures: None,
            first_token_ms: None,
            completion_ms: None,
            duration_s: None,
            extra: Default::default(),
            ..Trial::of(&trace, job.prices)
        });
        let recording = Recording::of(&trace, job.prices)
            .with_content(job.for_report)
            .with_notes(known.map_or(&[], |known| &known.notes));
        let arm = |contender: &Contender| match contender.replay(&recording) {
            Ok(replayed) => Ok(Ok(Arm::of(replayed, &recorded, contender, job))),
            Err(Error::Lacks(reason)) => Ok(Err(reason)),
            Err(error) => Err(error),
        };
        Ok(Self {
            arms: contenders.iter().map(arm).collect::<Result<_, _>>()?,
            hit_rates: hit_rates(&trace),
            digest: known.map_or_else(|| digest(&trace, job), |_| None),
            notes: if keeps_notes { recording.notes() } else { Vec::new() },
            is_playback: trace.evidence == Evidence::Playback,
            unpriced: job.prices.unpriced(&trace).into_iter().map(Into::into).collect(),
            recorded,
        })
    }
}

impl Arm {
    fn of(mut replayed: Replayed, recorded: &Trial, contender: &Contender, job: &Job) -> Self {
        let (refetches, searches) = (replayed.lost.len(), replayed.searches);
        let plus = |recorded: Option<f64>, more: f64| recorded.map(|count| (count + more).max(0.0));
        let [expected, best] = [&replayed.expected, &replayed.best_case]
            .map(|trace| Trial::of_usage(trace, job.prices));
        let excess = |get: fn(&Trial) -> Option<f64>| {
            get(&expected).zip(get(&best)).map_or(0.0, |(a, b)| a - b)
        };
        let caused = Caused {
            cost_usd: excess(|row| row.cost_usd),
            tokens: excess(|row| row.total_tokens),
            requests: excess(|row| row.requests),
        };
        let row = Trial {
            variant: Some(contender.name.clone()),
            triggered: Some(replayed.triggered),
            refetches: plus(recorded.refetches, refetches as f64),
            refetch_originals: plus(recorded.refetch_originals, refetches as f64),
            refetch_commands: recorded.refetch_commands,
            refetch_reads: recorded.refetch_reads,
            refetch_searches: recorded.refetch_searches,
            tool_calls: plus(recorded.tool_calls, (refetches + searches) as f64),
            tool_result_bytes: plus(recorded.tool_result_bytes, replayed.result_bytes),
            background_fetches: plus(recorded.background_fetches, -(replayed.fetches_saved as f64)),
            ..expected
        };
        let hit_rates = contender.sets_cache().then(|| Box::new(hit_rates(&replayed.expected)));
        replayed.expected.labels.variant.clone_from(&row.variant);
        let digest = digest(&replayed.expected, job);
        let lost = if job.list_evidence { replayed.lost } else { Vec::new() };
        Self { row, caused, hit_rates, searches, refetches, lost, digest }
    }
}

fn digest(trace: &Trace, job: &Job) -> Option<Box<Detail>> {
    job.for_report.then(|| Box::new(Detail::of(trace, job.prices, job.transcripts)))
}

fn hit_rates(trace: &Trace) -> HitRates {
    let mut rates = HitRates::default();
    trace.threads.iter().for_each(|thread| rates.add_thread(thread));
    rates
}
