//! One attempt, from a fresh workspace to a grade.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use poundwise_agent::{Assignment, Error as AgentError, builtin};
use poundwise_gateway::{Limits, Originals, Recording, Session, Settings, Upstreams};
use poundwise_results::journal::Entry;
use poundwise_results::{Slot, Stop};
use poundwise_sandbox::{Exec, Kind, Mount, Sandbox, Spec};
use poundwise_tasks::{Environment, Error as TaskError};
use poundwise_trace::{Outcome, Trace};
use poundwise_variant::{Lever, ORIGINALS};
use poundwise_wire::{Endpoint, Failure, FailureKind};

use super::ending::Cause;
use super::{Ending, Executor, VariantRuntime, outside, printed};
use crate::setup::{PreparedTask, ResolvedVariant};

/// An agent's time where neither the experiment nor the task gives one.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

/// With fewer bytes than this free, a failure may be the disk's and not the agent's.
const LEAST_ROOM: u64 = 1 << 20;

/// Writes standard input to a file. Done in the sandbox, it can't follow a link out of it.
const WRITE_FILE: &str = r#"f=$0; case $f in "~/"*) f=$HOME/${f#??} ;; *) f=./$f ;; esac
mkdir -p "${f%/*}" && cat >"$f""#;

/// One attempt at a task.
#[derive(Default)]
pub struct Attempt {
    /// Counts the executor's attempts from 1.
    pub number: u64,
    /// How it ended.
    pub ending: Ending,
    /// Its requests.
    pub trace: Trace,
    /// The levers that changed anything, if the variant has any.
    pub triggered: Option<Vec<Lever>>,
    /// The agent's time, without what it lost to waits and to the provider's failures.
    pub seconds: f64,
    /// Why one of its requests was never answered, if the provider was at fault.
    pub unanswered: Option<Failure>,
    /// What ended its work or its tests early, if that was its own doing.
    pub own_fault: Option<Cause>,
    /// The end of what the agent and the tests printed.
    pub log: String,
}

/// An attempt under way.
pub(super) struct RunningAttempt<'a> {
    pub executor: &'a Executor,
    pub task: &'a PreparedTask,
    pub variant: &'a ResolvedVariant,
    pub runtime: &'a VariantRuntime,
    /// Holds its workspace, home and saved originals.
    pub folder: PathBuf,
    attempt: Attempt,
}

impl Executor {
    /// Makes an attempt, which is graded if it is for one of a run's trials. Its files are left in
    /// `keep` if that is given.
    pub(crate) async fn attempt(
        &self,
        task: &PreparedTask,
        variant: &ResolvedVariant,
        slot: Option<&Slot>,
        keep: Option<&Path>,
    ) -> Attempt {
        let number = self.attempts.fetch_add(1, Ordering::Relaxed) + 1;
        let folder = match (keep, slot) {
            (Some(kept), Some(slot)) => kept.join(format!("{}--{number}", slot.file_name())),
            _ => self.scratch.path().join(number.to_string()),
        };
        let attempt = Attempt { number, ..Attempt::default() };
        let runtime = &self.runtimes[&variant.name];
        let mut running =
            RunningAttempt { executor: self, task, variant, runtime, folder, attempt };
        let ending = running.run(slot).await.unwrap_or_else(|ending| ending);
        if runtime.outside.is_some() {
            poundwise_files::remove_tree(&running.shared_folder());
        }
        let RunningAttempt { folder, mut attempt, .. } = running;
        let disk_is_full = ending.outcome() != Outcome::Passed
            && !poundwise_files::has_room(keep.unwrap_or(self.scratch.path()), LEAST_ROOM);
        attempt.ending = match ending {
            _ if disk_is_full => {
                Ending::storage(format!("the disk that holds {} is full", folder.display()))
            }
            Ending::Halted(Stop::Setup(problem)) => Ending::Halted(Stop::Setup(format!(
                "{}: the variant `{}` can't run: {problem}",
                self.setup.experiment.path.display(),
                variant.name
            ))),
            ending => match attempt.unanswered.clone() {
                Some(failure) if ending.success() == Some(false) => Ending::unanswered(failure),
                _ => ending,
            },
        };
        if keep.is_none() {
            poundwise_files::remove_tree(&folder);
        }
        attempt
    }
}

impl RunningAttempt<'_> {
    /// An error is an ending that cut the attempt short.
    async fn run(&mut self, slot: Option<&Slot>) -> Result<Ending, Ending> {
        if let Some(journal) = &self.executor.journal {
            journal
                .send(Entry::Started { attempt: self.attempt.number, slot: slot.cloned() }, drop);
        }
        if let Some(flaw) = self.task.known_flaw() {
            return Err(Ending::BrokenTask(flaw.into()));
        }
        let environment = self.executor.cancel.run_until_cancelled(self.task.environment()).await;
        let environment =
            environment.ok_or(Ending::Halted(Stop::Interrupted))?.map_err(Ending::machine)?;
        let spec = environment.prepare(&self.folder).map_err(Ending::machine)?;
        let spec = self.configure(spec).map_err(Ending::machine)?;
        let sandbox = Sandbox::start(spec).await.map_err(Ending::machine)?;
        let ending = match self.work(&sandbox).await {
            Ok(()) if slot.is_some() => self.grade(environment, &sandbox).await,
            Ok(()) => Ending::Ungraded,
            Err(late @ Ending::Timeout(_))
                if slot.is_some() && self.task.definition.is_graded_after_timeout() =>
            {
                match self.grade(environment, &sandbox).await {
                    Ending::Failed => late,
                    graded => graded,
                }
            }
            Err(ending) => ending,
        };
        sandbox.stop().await;
        Ok(ending)
    }

    /// Holds what the sandbox is handed. It is never kept.
    pub fn shared_folder(&self) -> PathBuf {
        self.executor.scratch.path().join(format!("{}.shared", self.attempt.number))
    }

    /// Holds the tool results that levers shortened.
    fn originals(&self) -> PathBuf {
        self.folder.join("originals")
    }

    /// What the agent is told, if it reaches the session at `url`.
    pub fn assignment<'a>(&'a self, session: &'a Session, url: &'a str) -> Assignment<'a> {
        Assignment {
            url,
            token: session.token(),
            api: self.variant.api,
            model: &self.variant.model.name,
            variant: &self.variant.keys,
            instruction: &self.task.definition.instruction,
            mcp_servers: &self.task.definition.mcp_servers,
        }
    }

    /// Adds what the agent needs to what the task does.
    fn configure(&self, mut spec: Spec) -> std::io::Result<Spec> {
        spec.scratch = Some(self.folder.clone());
        // Other trials' traces hold solutions, and so may those of the runs beside this one.
        spec.hidden
            .extend(self.executor.journal.as_ref().and_then(|journal| journal.results_folder()));
        if self.variant.keys.saves_originals() {
            fs::create_dir(self.originals())?;
            spec.mounts.push(Mount::read_only(self.originals(), ORIGINALS));
        }
        match &self.runtime.outside {
            Some(outside) => outside.configure(&mut spec, self)?,
            None => spec.env.extend(self.variant.keys.env.clone()),
        }
        Ok(spec)
    }

    /// Lets the agent work. Its requests are cut off before this returns, so its cost is final.
    async fn work(&mut self, sandbox: &Sandbox) -> Result<(), Ending> {
        self.write_files(sandbox).await?;
        let playback = self.executor.playback.as_ref().zip(self.task.script.clone());
        let playback =
            playback.map(|(playback, script)| playback.attempt(script, Some(self.originals())));
        let mut session = self.open_session(sandbox, playback.as_ref())?;
        if self.runtime.outside.is_some() && self.task.kind != Kind::None {
            session
                .listen_at(&self.shared_folder().join(outside::SOCKET))
                .map_err(Ending::machine)?;
        }
        let cut_short = tokio::select! {
            biased;
            () = self.executor.cancel.cancelled() => Err(Ending::Halted(Stop::Interrupted)),
            refusal = session.stopped() => Err(Ending::of_refusal(refusal)),
            () = sandbox.gone() => Err(Ending::machine("the sandbox died while the agent was working")),
            worked = self.run_agent(sandbox, &session) => worked,
        };
        // Nothing tells an idle agent that no request will follow.
        if let (Ok(()), Some(time)) = (&cut_short, self.variant.keys.cache.keep_alive) {
            self.executor.cancel.run_until_cancelled(session.idle(time.0)).await;
        }
        let recording = session.finish().await;
        self.attempt.log = printed::tail(&self.folder);
        if let Some(problem) = playback.and_then(|attempt| attempt.problem()) {
            self.attempt.log += &format!("\nPlayback could not follow its script: {problem}\n");
        }
        let judged = self.judge(&recording, cut_short);
        self.take_trace(recording);
        judged
    }

    async fn write_files(&self, sandbox: &Sandbox) -> Result<(), Ending> {
        for (name, content) in &self.variant.keys.files {
            let exec = Exec {
                stdin: content.text().unwrap_or_default().into(),
                merge_stderr: true,
                ..Exec::new(["sh", "-c", WRITE_FILE, name])
            };
            let output = sandbox.exec(exec).await.map_err(Ending::machine)?;
            if !output.success() {
                return Err(Ending::machine(format!(
                    "can't write the variant's {name}: {}",
                    output.text().trim()
                )));
            }
        }
        Ok(())
    }

    fn open_session(
        &self,
        sandbox: &Sandbox,
        playback: Option<&poundwise_playback::Attempt>,
    ) -> Result<Session, Ending> {
        let endpoint = match playback {
            Some(playback) => {
                Endpoint::new(&playback.url(), Some("playback")).ok().map(Endpoint::with_betas)
            }
            None => self.runtime.endpoint.clone(),
        };
        let endpoint = endpoint.ok_or_else(|| Ending::machine("the variant has no server"))?;
        let on_host = self.originals();
        let for_agent = sandbox.inside(&on_host).map(|path| path.display().to_string());
        let limits = self.executor.setup.experiment.keys.limits;
        let time =
            limits.seconds.map(Duration::from_secs_f64).or(self.task.definition.agent_timeout);
        let time = time.or(Some(DEFAULT_TIMEOUT));
        let mut variant = self.variant.keys.clone();
        variant.hand_over_compaction(self.variant.agent.name());
        let settings = Settings {
            variant,
            main_model: Some(self.variant.model.name.clone()),
            originals: for_agent.map(|for_agent| Originals { on_host, for_agent }),
            limits: Limits { cost_usd: limits.cost_usd, requests: Some(limits.requests), time },
            observer: self
                .executor
                .journal
                .as_ref()
                .map(|journal| journal.observer(self.attempt.number)),
            clock: playback.map(|playback| playback.clock()).unwrap_or_default(),
            ..Settings::new(Upstreams::one(endpoint))
        };
        self.executor.gateway.session(settings).map_err(Ending::machine)
    }

    async fn run_agent(&self, sandbox: &Sandbox, session: &Session) -> Result<(), Ending> {
        if let Some(outside) = &self.runtime.outside {
            return outside.run(self, sandbox, session).await;
        }
        let (url, limits) = (session.url(), self.executor.setup.experiment.keys.limits);
        let ran = builtin::run(self.assignment(session, &url), limits.tool_output_bytes, sandbox);
        match ran.await {
            // The gateway's record decides, but it has none of a request that never reached it.
            Err(AgentError::Request(failure)) if failure.kind == FailureKind::Transport => {
                Err(Ending::Provider(failure))
            }
            Ok(_) | Err(AgentError::Request(_) | AgentError::GaveUp(_)) => Ok(()),
            Err(cause) => Err(Ending::machine(cause)),
        }
    }

    /// Decides whether the agent had a fair chance, so that its work may be graded.
    fn judge(&self, recording: &Recording, cut_short: Result<(), Ending>) -> Result<(), Ending> {
        let answered = recording.trace.requests().any(|request| !request.interrupted);
        let proven = self.runtime.proven.fetch_or(answered, Ordering::Relaxed) || answered;
        if let Err(Ending::Halted(_) | Ending::Machine(_)) = cut_short {
            return cut_short;
        }
        if recording.requests_seen == 0 && self.runtime.outside.is_some() && !proven {
            let problem = printed::explain_silence(self.variant, recording, &self.attempt.log);
            return Err(Ending::Halted(Stop::Setup(problem)));
        }
        Ending::of_recording(recording, proven).map_or(cut_short, Err)?;
        match recording.requests_seen {
            0 => Err(Ending::machine("the agent sent the gateway no request")),
            _ => Ok(()),
        }
    }

    fn take_trace(&mut self, recording: Recording) {
        let Recording { mut trace, triggered, unanswered, agent_time, last_failure, .. } =
            recording;
        let refusal = last_failure.filter(|failure| failure.kind.is_requests_fault());
        self.attempt.own_fault = refusal.map(Cause::from);
        (self.attempt.seconds, self.attempt.unanswered) = (agent_time.as_secs_f64(), unanswered);
        let levers = self.variant.keys.levers();
        let acted = |lever: &Lever| triggered.contains(lever) || lever.acted_in_agent(&trace);
        self.attempt.triggered =
            (!levers.is_empty()).then(|| levers.into_iter().filter(acted).collect());
        trace.agent = Some(self.variant.agent.name().to_owned());
        trace.evidence = self.executor.setup.evidence();
        trace.labels.suite = Some(self.task.definition.suite.clone());
        trace.labels.task = Some(self.task.definition.name.clone());
        trace.labels.variant = Some(self.variant.name.clone());
        self.attempt.trace = trace;
    }

    /// The agent's work is paid for by now, so an interruption lets the grading finish.
    async fn grade(&mut self, environment: &Environment, sandbox: &Sandbox) -> Ending {
        let (task, solved) = (&self.task.definition, &self.executor.solved);
        let can_be_rewarded = || task.has_solution() || solved.lock().contains(&task.name);
        let ending = match environment.grade(sandbox, &self.folder).await {
            Ok(grade) if grade.success => {
                solved.lock().insert(task.name.clone());
                return Ending::Passed;
            }
            Ok(grade) => {
                self.attempt.log +=
                    &format!("\nThe tests gave a reward of {}:\n{}", grade.reward, grade.output);
                Ending::Failed
            }
            // Trying again until the tests write a reward would be trying again until they pass.
            Err(fault @ TaskError::NoGrade(_)) if can_be_rewarded() => {
                self.attempt.own_fault.get_or_insert(fault.into());
                Ending::Failed
            }
            Err(fault @ TaskError::GradeTimeout) => Ending::Timeout(fault.into()),
            Err(fault) => Ending::machine(fault),
        };
        let flaw = self.task.flaw(&self.folder.join("reference")).await;
        flaw.map_or(ending, |flaw| Ending::BrokenTask(flaw.into()))
    }
}
