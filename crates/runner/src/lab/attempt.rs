//! One attempt, from a fresh workspace to a grade.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::Duration;

use poundwise_agent::{McpServer, builtin};
use poundwise_gateway::{Limits, Originals, Recording, Session, Settings, Upstreams};
use poundwise_sandbox::{Exec, Mount, Sandbox, Spec};
use poundwise_trace::{Block, Evidence, Trace};
use poundwise_variant::{Lever, ORIGINALS};
use poundwise_wire::Endpoint;
use tokio::time::Instant;

use super::{Arm, Attempt, Ending, Lab, Site, Stop, outside};
use crate::journal::Entry;
use crate::{Slot, files};

/// An agent's time where neither the experiment nor the task gives one.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

/// With fewer bytes than this free, a failure may be the disk's and not the agent's.
const LEAST_ROOM: u64 = 1 << 20;

/// Writes standard input to a file. Done in the sandbox, it can't follow a link out of it.
const WRITE_FILE: &str = r#"f=$0; case $f in "~/"*) f=$HOME/${f#??} ;; *) f=./$f ;; esac
mkdir -p "${f%/*}" && cat >"$f""#;

/// An attempt under way.
pub(super) struct Bench<'a> {
    pub lab: &'a Lab,
    pub site: &'a Site,
    pub arm: &'a Arm,
    /// Holds its workspace, home and saved originals.
    pub folder: PathBuf,
    attempt: Attempt,
}

impl Lab {
    /// Runs a variant's agent on a task and returns the trace, without grading the work.
    pub async fn observe(&self, site: &Site, arm: &Arm) -> Attempt {
        self.attempt(site, arm, None, None).await
    }

    /// Makes an attempt, which is graded if it is for one of a run's trials. Its files are left in
    /// `keep` if that is given.
    pub(crate) async fn attempt(
        &self,
        site: &Site,
        arm: &Arm,
        slot: Option<&Slot>,
        keep: Option<&Path>,
    ) -> Attempt {
        let number = self.attempts.fetch_add(1, Ordering::Relaxed) + 1;
        let folder = match (keep, slot) {
            (Some(kept), Some(slot)) => kept.join(format!("{}--{number}", slot.file_name())),
            _ => self.scratch.path().join(number.to_string()),
        };
        let attempt = Attempt {
            number,
            ending: Ending::Ungraded,
            trace: Trace::default(),
            triggered: None,
            seconds: 0.0,
            log: String::new(),
        };
        let mut bench = Bench { lab: self, site, arm, folder, attempt };
        let ending = bench.run(slot).await.unwrap_or_else(|ending| ending);
        let Bench { folder, mut attempt, .. } = bench;
        let disk_is_full = ending != Ending::Passed
            && !files::has_room(keep.unwrap_or(self.scratch.path()), LEAST_ROOM);
        attempt.ending = match ending {
            _ if disk_is_full => Ending::Halted(Stop::Storage(format!(
                "the disk that holds {} is full",
                folder.display()
            ))),
            Ending::Halted(Stop::Setup(problem)) => Ending::Halted(Stop::Setup(format!(
                "{}: the variant `{}` can't run: {problem}",
                self.setup.experiment.path.display(),
                arm.name
            ))),
            ending => ending,
        };
        if keep.is_none() {
            files::remove_tree(&folder);
        }
        attempt
    }

    /// Whether a model has ever answered this variant, counting `answered` as such a time.
    pub(super) fn is_proven(&self, arm: &Arm, answered: bool) -> bool {
        let mut proven = self.proven.lock().unwrap_or_else(PoisonError::into_inner);
        if answered && !proven.contains(&arm.name) {
            proven.push(arm.name.clone());
        }
        proven.contains(&arm.name)
    }
}

impl Bench<'_> {
    /// An error is an ending that cut the attempt short.
    async fn run(&mut self, slot: Option<&Slot>) -> Result<Ending, Ending> {
        if let Some(journal) = &self.lab.journal {
            let started = Entry::Started { attempt: self.attempt.number, slot: slot.cloned() };
            journal
                .append(started)
                .map_err(|cause| Ending::Halted(Stop::Storage(cause.to_string())))?;
        }
        if let Some(flaw) = self.site.known_flaw() {
            return Err(Ending::BrokenTask(flaw.to_owned()));
        }
        let environment = self.lab.cancel.run_until_cancelled(self.site.environment()).await;
        let environment = environment
            .ok_or(Ending::Halted(Stop::Interrupted))?
            .map_err(Ending::infrastructure)?;
        let spec = environment.prepare(&self.folder).map_err(Ending::infrastructure)?;
        let spec = self.furnish(spec).map_err(Ending::infrastructure)?;
        let sandbox = Sandbox::start(spec).await.map_err(Ending::infrastructure)?;
        let ending = match self.work(&sandbox).await {
            Ok(()) if slot.is_some() => self.grade(environment, &sandbox).await,
            Ok(()) => Ending::Ungraded,
            Err(ending) => ending,
        };
        let _ = sandbox.stop().await;
        Ok(ending)
    }

    pub fn number(&self) -> u64 {
        self.attempt.number
    }

    fn outside(&self) -> Option<&outside::Outside> {
        self.lab.equipment.get(&self.arm.name)?.outside.as_ref()
    }

    /// Adds what the agent needs to what the task does.
    fn furnish(&self, mut spec: Spec) -> std::io::Result<Spec> {
        spec.scratch = Some(self.folder.clone());
        // Other trials' traces hold solutions, and so may those of the runs beside this one.
        spec.hidden.extend(self.lab.journal.as_ref().and_then(|journal| journal.results_folder()));
        if self.arm.variant.sets(Lever::Compress) || self.arm.variant.sets(Lever::Mask) {
            let originals = self.folder.join("originals");
            fs::create_dir(&originals)?;
            spec.mounts.push(Mount::read_only(originals, ORIGINALS));
        }
        match self.outside() {
            Some(outside) => outside.furnish(&mut spec, self)?,
            None => spec.env.extend(self.arm.variant.env.clone()),
        }
        Ok(spec)
    }

    /// Lets the agent work. Its requests are cut off before this returns, so its cost is final.
    async fn work(&mut self, sandbox: &Sandbox) -> Result<(), Ending> {
        self.write_files(sandbox).await?;
        let playback = self.lab.playback.as_ref().zip(self.site.script.clone());
        let playback = playback.map(|(playback, script)| {
            playback.attempt(script, Some(self.folder.join("originals")))
        });
        let mut session =
            self.open_session(sandbox, playback.as_ref().map(|attempt| attempt.url()))?;
        if self.outside().is_some() {
            outside::listen(&mut session, self)?;
        }
        let start = Instant::now();
        let cut_short = tokio::select! {
            biased;
            () = self.lab.cancel.cancelled() => Err(Ending::Halted(Stop::Interrupted)),
            refusal = session.stopped() => Err(Ending::of_refusal(refusal)),
            () = sandbox.gone() => Err(Ending::infrastructure("the sandbox died while the agent was working")),
            ending = self.time_out(&session, start) => Err(ending),
            worked = self.run_agent(sandbox, &session) => worked,
        };
        let recording = session.finish().await;
        self.attempt.seconds = start.elapsed().saturating_sub(recording.waited).as_secs_f64();
        self.attempt.log = outside::printed(self);
        if let Some(problem) = playback.and_then(|attempt| attempt.problem()) {
            self.attempt.log += &format!("\nPlayback could not follow its script: {problem}\n");
        }
        let judged = self.judge(&recording, cut_short);
        self.keep(recording);
        judged
    }

    async fn write_files(&self, sandbox: &Sandbox) -> Result<(), Ending> {
        for (name, content) in &self.arm.variant.files {
            let exec = Exec {
                stdin: content.text().unwrap_or_default().into(),
                merge_stderr: true,
                ..Exec::new(["sh", "-c", WRITE_FILE, name])
            };
            let output = sandbox.exec(exec).await.map_err(Ending::infrastructure)?;
            if !output.success() {
                return Err(Ending::Infrastructure(format!(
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
        playback_url: Option<String>,
    ) -> Result<Session, Ending> {
        let endpoint = match playback_url {
            Some(url) => Endpoint::new(&url, Some("playback")).ok(),
            None => self
                .lab
                .equipment
                .get(&self.arm.name)
                .and_then(|equipment| equipment.endpoint.clone()),
        };
        let endpoint =
            endpoint.ok_or_else(|| Ending::infrastructure("the variant has no server"))?;
        let on_host = self.folder.join("originals");
        let for_agent = sandbox.inside(&on_host).map(|path| path.display().to_string());
        let limits = self.lab.setup.experiment.keys.limits;
        let settings = Settings {
            variant: self.arm.variant.clone(),
            main_model: Some(self.arm.model.name.clone()),
            originals: for_agent.map(|for_agent| Originals { on_host, for_agent }),
            limits: Limits { cost_usd: limits.cost_usd, requests: Some(limits.requests) },
            observer: self
                .lab
                .journal
                .as_ref()
                .map(|journal| journal.observer(self.attempt.number)),
            ..Settings::new(Upstreams::one(endpoint))
        };
        self.lab.gateway.session(settings).map_err(Ending::infrastructure)
    }

    /// Time spent waiting for a rate limit or for the budget is not the agent's.
    async fn time_out(&self, session: &Session, start: Instant) -> Ending {
        let chosen = self.lab.setup.experiment.keys.limits.seconds.map(Duration::from_secs_f64);
        let allowed = chosen.or(self.site.task.agent_timeout).unwrap_or(DEFAULT_TIMEOUT);
        while Instant::now() < start + allowed + session.waited() {
            tokio::time::sleep_until(start + allowed + session.waited()).await;
        }
        Ending::Timeout(format!("the agent ran for longer than {} s", allowed.as_secs_f64()))
    }

    async fn run_agent(&self, sandbox: &Sandbox, session: &Session) -> Result<(), Ending> {
        if let Some(outside) = self.outside() {
            return outside.run(self, sandbox, session).await;
        }
        let settings = builtin::Settings {
            url: &session.url(),
            token: session.token(),
            api: self.arm.api,
            model: &self.arm.model.name,
            variant: &self.arm.variant,
            instruction: &self.site.task.instruction,
            mcp_servers: &self.mcp_servers(),
            max_output: self.lab.setup.experiment.keys.limits.tool_output_bytes,
        };
        builtin::run(settings, sandbox).await.map(drop).map_err(Ending::infrastructure)
    }

    pub fn mcp_servers(&self) -> Vec<McpServer> {
        let server = |server: &poundwise_tasks::McpServer| McpServer {
            name: server.name.clone(),
            argv: [&server.command].into_iter().chain(&server.args).cloned().collect(),
        };
        self.site.task.mcp_servers.iter().map(server).collect()
    }

    /// Decides whether the agent had a fair chance, so that its work may be graded.
    fn judge(&self, recording: &Recording, cut_short: Result<(), Ending>) -> Result<(), Ending> {
        if let Err(Ending::Halted(_) | Ending::Infrastructure(_)) = cut_short {
            return cut_short;
        }
        let answered = recording.trace.requests().any(|request| !request.interrupted);
        let proven = self.lab.is_proven(self.arm, answered);
        if let Some(ending) = Ending::of_recording(recording, proven) {
            return Err(ending);
        }
        match recording.requests_seen {
            0 if self.outside().is_some() && !proven => Err(Ending::Halted(Stop::Setup(
                outside::explain_silence(self.arm, recording, &self.attempt.log),
            ))),
            0 if cut_short.is_ok() => {
                Err(Ending::infrastructure("the agent sent the gateway no request"))
            }
            _ => cut_short,
        }
    }

    fn keep(&mut self, recording: Recording) {
        let Recording { mut trace, triggered, .. } = recording;
        let levers = self.arm.variant.levers();
        let acted = |lever: &Lever| triggered.contains(lever) || acts_in_the_agent(*lever, &trace);
        self.attempt.triggered = (!levers.is_empty()).then(|| levers.iter().any(acted));
        trace.agent = Some(self.arm.agent.name().to_owned());
        trace.evidence =
            if self.site.script.is_some() { Evidence::Playback } else { Evidence::Measured };
        trace.labels.suite = Some(self.site.task.suite.clone());
        trace.labels.task = Some(self.site.task.name.clone());
        trace.labels.variant = Some(self.arm.name.clone());
        self.attempt.trace = trace;
    }

    /// The agent's work is paid for by now, so an interruption lets the grading finish.
    async fn grade(
        &mut self,
        environment: &poundwise_tasks::Environment,
        sandbox: &Sandbox,
    ) -> Ending {
        let ending = match environment.grade(sandbox, &self.folder).await {
            Ok(grade) if grade.success => return Ending::Passed,
            Ok(grade) => {
                self.attempt.log +=
                    &format!("\nThe tests gave a reward of {}:\n{}", grade.reward, grade.output);
                Ending::Failed
            }
            Err(fault @ poundwise_tasks::Error::GradeTimeout) => Ending::Timeout(fault.to_string()),
            Err(fault) => Ending::infrastructure(fault),
        };
        self.site.flaw(&self.folder.join("reference")).await.map_or(ending, Ending::BrokenTask)
    }
}

/// Whether a lever that the gateway does not apply had anything to act on.
fn acts_in_the_agent(lever: Lever, trace: &Trace) -> bool {
    let reads_a_job =
        |block: &Block| matches!(block, Block::Call(call) if &*call.name == "read_job");
    match lever {
        Lever::Model | Lever::Transport | Lever::Harness => true,
        Lever::Subagents => trace.threads.len() > 1,
        Lever::Background => {
            trace.threads.iter().flat_map(|thread| thread.blocks()).any(reads_a_job)
        }
        _ => false,
    }
}
