//! Spends the money: walks the drawn stretches in order, under the budget and on the record.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use poundwise_gateway::{Budget, Charge, Gateway, Originals, Settings, Stopped, Upstreams};
use poundwise_results::folder::JOURNAL;
use poundwise_results::journal::{Entry, State};
use poundwise_results::{
    Caveat, Manifest, Results, Slot, Stop, TaskRecord, Trial, VERSION, VariantRecord,
};
use poundwise_runner::{Journal, Progress};
use poundwise_trace::{Evidence, Outcome as Ending, Provider, Trace};
use poundwise_variant::{NamedVariant, ORIGINALS};
use poundwise_wire::{Clock, Endpoint, FailureKind};
use tokio_util::sync::CancellationToken;

use crate::bill::Stretch;
use crate::error::{Error, Unusable};
use crate::outcome::{Outcome, save_steps};
use crate::plan::{AS_RECORDED, Draw, Plan};
use crate::requests::Requests;
use crate::walk::{Broken, Walker};

/// So many stretches in a row with no result stop the run.
const MOST_FAILURES: u32 = 3;

/// The money that a stretch should find before it starts, as a multiple of its estimate.
const HEADROOM: f64 = 1.15;

struct Driver<'a> {
    plan: &'a Plan<'a>,
    folder: PathBuf,
    journal: Arc<Journal>,
    gateway: Gateway,
    upstreams: Upstreams,
    attempts: AtomicU64,
    cancel: &'a CancellationToken,
}

/// Why a walk has no row.
enum Lost {
    /// The provider refused a request as wrong, which is the variant's doing if the control got through.
    Invalid(String),
    Failed(String),
    Stopped(Stop),
}

impl Plan<'_> {
    /// Walks into `folder`, or goes on with the live replay that is there.
    pub async fn run(
        &mut self,
        folder: &Path,
        cancel: &CancellationToken,
        progress: &dyn Fn(Progress),
    ) -> Result<Outcome, Error> {
        let limit = self.job.budget_usd.ok_or(Error::NoBudget)?;
        let endpoint = |provider| {
            let run = self.runs.iter().find(|run| run.api.provider() == provider);
            run.map(|run| self.job.server.endpoint(run.api)).transpose()
        };
        let upstreams = Upstreams {
            anthropic: endpoint(Provider::Anthropic)?,
            openai: endpoint(Provider::OpenAi)?,
            logins: None,
        };
        let journal = open(folder)?;
        let manifest = self.resume(
            folder,
            journal.read(|state| state.manifest.clone().filter(|_| state.finished() > 0)),
        )?;
        journal.append(Entry::Opened {
            version: VERSION,
            run: Box::new(manifest.clone()),
            scratch: None,
        })?;
        journal.read(|state| Results::of(folder, manifest.clone(), state)).write()?;
        let budget = Budget::new(Some(limit));
        budget.charge(
            journal.read(|state| Charge { spent: state.spent_usd(), held: state.held_usd() }),
        );
        let gateway = Gateway::start(self.job.prices.clone().into(), budget).await?;
        let attempts = journal.read(|state| state.last_attempt).into();
        let driver = Driver {
            plan: self,
            folder: folder.into(),
            journal,
            gateway,
            upstreams,
            attempts,
            cancel,
        };
        let (begun, stop) = driver.walk_all(&manifest, limit, progress).await?;
        let dropped = self.arms.iter().map(|arm| (arm.name.clone(), begun)).collect();
        driver.journal.append(Entry::Looked { dropped })?;
        let results =
            Results { stop, ..driver.journal.read(|state| Results::of(folder, manifest, state)) };
        results.write()?;
        driver.journal.append(Entry::Closed { stop: results.stop.clone() })?;
        Outcome::new(self, results)
    }

    /// The manifest of this start. An earlier one keeps its stretches and their order.
    fn resume(&mut self, folder: &Path, earlier: Option<Manifest>) -> Result<Manifest, Error> {
        let hash = |arm: &NamedVariant| {
            (arm.name.clone(), blake3::hash(arm.variant.to_toml().as_bytes()).to_hex()[..16].into())
        };
        let started = jiff::Timestamp::now();
        let hosts = Vec::from_iter(self.estimate.hosts.iter().cloned()).join(" ");
        let task = |draw: &Draw| TaskRecord { name: draw.name.clone(), suite: String::new() };
        let new = Manifest {
            version: VERSION,
            id: format!("{}-live-replay", started.strftime("%F-%H%M%S")),
            name: "Live replay".into(),
            started: Some(started),
            baseline: Some(AS_RECORDED.into()),
            evidence: Evidence::LiveReplay,
            variant_hashes: self.arms.iter().map(hash).collect(),
            prices_date: Some(self.job.prices.date().into()),
            seed: self.job.seed,
            repeats: 1,
            budget_usd: self.job.budget_usd,
            settings: BTreeMap::from([("host".into(), hosts)]),
            variants: self
                .arms
                .iter()
                .map(|arm| VariantRecord { name: arm.name.clone(), levers: vec![] })
                .collect(),
            tasks: self.draws.iter().map(task).collect(),
            ..Manifest::default()
        };
        let Some(earlier) = earlier else { return Ok(new) };
        let refuse = |problem| Err(Error::Folder { path: folder.into(), problem });
        if earlier.evidence != new.evidence {
            return refuse("it holds an experiment's results");
        }
        if (&earlier.variant_hashes, &earlier.settings, &earlier.prices_date)
            != (&new.variant_hashes, &new.settings, &new.prices_date)
        {
            return refuse("the live replay in it had other variants, prices or another server");
        }
        let mut draws: BTreeMap<_, _> =
            self.draws.drain(..).map(|draw| (draw.name.clone(), draw)).collect();
        self.draws = earlier.tasks.iter().filter_map(|task| draws.remove(&task.name)).collect();
        if self.draws.is_empty() {
            return refuse("the live replay in it was of other logs");
        }
        Ok(Manifest { budget_usd: new.budget_usd, ..earlier })
    }
}

fn open(folder: &Path) -> Result<Arc<Journal>, Error> {
    let is_occupied = std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    if is_occupied && !folder.join(JOURNAL).exists() {
        return Err(Error::Folder { path: folder.into(), problem: "it holds other files" });
    }
    std::fs::create_dir_all(folder)
        .and_then(|()| poundwise_files::make_private(folder))
        .map_err(Error::at(folder))?;
    Ok(Journal::open(&folder.join(JOURNAL), true)?)
}

impl Driver<'_> {
    /// Gives how far down the manifest's order it got, and why it stopped if that was too soon. It
    /// never passes over a stretch that it can't afford, which would favour the cheap ones.
    async fn walk_all(
        &self,
        manifest: &Manifest,
        limit: f64,
        progress: &dyn Fn(Progress),
    ) -> Result<(usize, Option<Stop>), Error> {
        let Plan { draws, arms, job, .. } = self.plan;
        let (mut running, mut next, mut stop) = (FuturesUnordered::new(), 0, None);
        let (mut promised, mut failures, mut is_settled) = (0.0, 0, self.is_settled()?);
        let (start, mut expected, mut paid) = (self.gateway.budget().spent(), 0.0, 0.0);
        let mut worst_case = 0.0;
        progress(Progress::Count { finished: 0, planned: draws.len() });
        loop {
            while let Some(draw) =
                draws.get(next).filter(|_| stop.is_none() && running.len() < job.jobs)
            {
                let waiting =
                    Vec::from_iter(arms.iter().filter(|arm| {
                        !self.journal.read(|state| state.is_finished(&slot(draw, arm)))
                    }));
                let estimate = self.plan.cost_of(draw) * waiting.len() as f64;
                let scale = HEADROOM * if expected > 0.0 { paid / expected } else { 1.0 };
                let is_new = waiting.len() == arms.len();
                // A stretch that stops short in one arm wastes what the others cost.
                worst_case = self.plan.runs[draw.run].worst_case.max(worst_case);
                let needed = (promised + estimate) * scale + worst_case;
                if is_new && (is_settled || start + paid + needed > limit) {
                    let reason = format!(
                        "the budget can't cover the next stretch, which needs about ${needed:.2}"
                    );
                    stop = (!is_settled && running.is_empty()).then_some(Stop::Budget(reason));
                    break;
                }
                (promised, next) = (promised + estimate, next + 1);
                running.push(async move { (draw, estimate, self.walk_draw(draw, waiting).await) });
            }
            let Some((draw, estimate, walked)) = running.next().await else { break };
            let (usd, lost) = walked?;
            (promised, expected, paid) = (promised - estimate, expected + estimate, paid + usd);
            failures = if lost.is_some() { failures + 1 } else { 0 };
            match lost {
                Some(Lost::Stopped(reason)) => stop = stop.or(Some(reason)),
                Some(Lost::Failed(why) | Lost::Invalid(why)) => {
                    progress(Progress::Trouble(format!("{}: {why}", draw.name)));
                    stop =
                        stop.or((failures >= MOST_FAILURES).then_some(Stop::Infrastructure(why)));
                }
                None => progress(Progress::Finished { spent_usd: self.gateway.budget().spent() }),
            }
            is_settled = is_settled || (estimate > 0.0 && self.is_settled()?);
        }
        let last = next.checked_sub(1).map(|last| &draws[last].name);
        let begun = manifest
            .tasks
            .iter()
            .position(|task| Some(&task.name) == last)
            .map_or(0, |last| last + 1);
        Ok((begun, stop))
    }

    fn is_settled(&self) -> Result<bool, Error> {
        let mut trials = self.journal.read(State::rows);
        trials.retain(Trial::has_result);
        crate::outcome::is_narrow(&trials, self.plan.job.precision)
    }

    /// Walks one stretch in these arms at once, and records each. Gives what that cost.
    async fn walk_draw(
        &self,
        draw: &Draw,
        arms: Vec<&NamedVariant>,
    ) -> Result<(f64, Option<Lost>), Error> {
        let run = &self.plan.runs[draw.run];
        let is_same = |trace: &Trace| {
            trace.source == run.recorded.source
                && Some(trace.usage().total() as f64) >= run.recorded.total_tokens
        };
        let read = self.plan.origins.map_again(
            |place| place == run.place && !arms.is_empty(),
            |_, trace| poundwise_billing::settled(trace),
        );
        let trace = read.into_iter().find(is_same);
        let walks = join_all(arms.iter().map(|arm| self.walk(draw, arm, trace.as_ref()))).await;
        let (mut total, mut worst) = (0.0, None);
        for (arm, walk) in arms.iter().zip(walks) {
            let (attempt, usd, row) = walk?;
            total += usd;
            let has_control =
                self.journal.read(|state| state.is_finished(&slot(draw, &self.plan.arms[0])));
            let row = row.or_else(|lost| match lost {
                Lost::Invalid(why) if has_control => {
                    let caveats = vec![Caveat::LeftOut {
                        reason: format!("the provider refused the variant's request ({why})"),
                    }];
                    Ok(Trial { caveats, evidence: Evidence::LiveReplay, ..Trial::default() })
                }
                lost => Err(lost),
            });
            let entry = match row {
                Ok(mut row) => {
                    let recorded = run.recorded.clone();
                    row.caveats.extend(
                        recorded
                            .caveats
                            .iter()
                            .filter(|caveat| **caveat == Caveat::Estimated)
                            .cloned(),
                    );
                    let row = Trial {
                        source: recorded.source,
                        suite: recorded.suite,
                        task: recorded.task,
                        agent: recorded.agent,
                        ..row
                    };
                    let repeat = Some(draw.stretch as u32 + 1);
                    Entry::Finished {
                        attempt,
                        row: Box::new(Trial { variant: Some(arm.name.clone()), repeat, ..row }),
                    }
                }
                Err(lost) => {
                    let (outcome, detail) = match &lost {
                        Lost::Stopped(stop) => (Ending::Unfinished, stop.to_string()),
                        Lost::Failed(why) | Lost::Invalid(why) => (Ending::InfraError, why.clone()),
                    };
                    worst = worst.filter(|worst| matches!(worst, Lost::Stopped(_))).or(Some(lost));
                    Entry::Abandoned { attempt, outcome, detail }
                }
            };
            self.journal.append(entry)?;
        }
        Ok((total, worst))
    }

    async fn walk(
        &self,
        draw: &Draw,
        arm: &NamedVariant,
        trace: Option<&Trace>,
    ) -> Result<(u64, f64, Result<Trial, Lost>), Error> {
        let (plan, run) = (self.plan, &self.plan.runs[draw.run]);
        let (thread, steps, _) = run.stretches[draw.stretch].clone();
        let attempt = self.attempts.fetch_add(1, Ordering::Relaxed) + 1;
        self.journal.append(Entry::Started { attempt, slot: Some(slot(draw, arm)) })?;
        let originals = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let (mut variant, clock) = (arm.variant.clone(), Clock::default());
        // Only the main conversation's cache is kept alive.
        variant.cache.keep_alive.take_if(|_| thread > 0);
        let session = self.gateway.session(Settings {
            variant: variant.clone(),
            clock: clock.clone(),
            originals: Some(Originals {
                on_host: originals.path().into(),
                for_agent: ORIGINALS.into(),
            }),
            observer: Some(self.journal.observer(attempt)),
            ..Settings::new(self.upstreams.clone())
        })?;
        let host = self.upstreams.of(run.api.provider()).map(Endpoint::host).unwrap_or_default();
        let walk = async {
            let trace = trace.ok_or(Unusable::Changed)?;
            let thread = trace
                .threads
                .get(thread)
                .filter(|thread| thread.requests.len() >= steps.end)
                .ok_or(Unusable::Changed)?;
            let requests =
                Requests::new(trace, thread, plan.template_for(trace, run)?.as_ref(), &host)?;
            let stretch =
                Stretch { thread, steps, variant: &variant, weight: run.stretches.len() as f64 };
            Ok((
                Walker::new(&requests, (&session, clock), originals.path())?.walk(&stretch).await?,
                stretch,
            ))
        };
        let walked: Option<Result<_, Broken>> = self.cancel.run_until_cancelled(walk).await;
        let recording = session.finish().await;
        let usd = plan.job.prices.bill(&recording.trace).priced.total();
        let row = match (walked, recording.stopped) {
            (None, _) => Err(Lost::Stopped(Stop::Interrupted)),
            (Some(Ok((walked, stretch))), _) => {
                save_steps(&self.folder, &slot(draw, arm), &walked.steps)?;
                let triggered =
                    (arm.name != AS_RECORDED).then_some(!recording.triggered.is_empty());
                Ok(Trial { triggered, ..stretch.row(recording.trace, &walked, plan.job.prices) })
            }
            (_, Some(stopped @ Stopped::Budget(..))) => {
                Err(Lost::Stopped(Stop::Budget(stopped.to_string())))
            }
            (_, Some(stopped)) => Err(Lost::Stopped(Stop::Setup(stopped.to_string()))),
            (Some(Err(Broken::Refused(failure))), _)
                if matches!(failure.kind, FailureKind::Invalid | FailureKind::ContextOverflow) =>
            {
                Err(Lost::Invalid(failure.to_string()))
            }
            (Some(Err(broken)), _) => Err(Lost::Failed(broken.to_string())),
        };
        Ok((attempt, usd, row))
    }
}

pub(crate) fn slot(draw: &Draw, arm: &NamedVariant) -> Slot {
    Slot { task: draw.name.clone(), variant: arm.name.clone(), repeat: 1 }
}
