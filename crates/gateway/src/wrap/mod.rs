//! Runs one command with its model calls going through the gateway, and keeps the trace.

mod bypass;
mod claude;
mod codex;
mod invocation;
mod notes;
mod providers;
mod signals;
mod store;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use poundwise_billing::Prices;
use poundwise_trace::{Evidence, Trace};
use poundwise_variant::{Lever, Mode, NamedVariant, Setting, Variant};
use tokio::process::Command;
use tokio::task::spawn_blocking;

pub use bypass::Bypass;
use invocation::Invocation;
use providers::Routing;
pub use providers::Target;
use store::Store;

use crate::state::SessionState;
use crate::{Budget, Error, Gateway, Settings, Stopped};

/// How often the trace is saved while the command runs, so that a crash loses little.
const SAVE_EVERY: Duration = Duration::from_secs(5);

/// A command to run, and how.
pub struct Wrap {
    /// The program.
    pub program: OsString,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// The levers to apply.
    pub variant: NamedVariant,
    /// Where its requests go.
    pub target: Target,
    /// The folder for traces, and for the originals of shortened results.
    pub out: PathBuf,
    /// The prices.
    pub prices: Arc<Prices>,
    /// The most that it may spend.
    pub budget_usd: Option<f64>,
}

/// How a wrapped command ended.
pub struct Wrapped {
    /// Its exit code as a shell would give it.
    pub code: u8,
    /// Why the gateway refused its requests, if it did.
    pub stopped: Option<Stopped>,
    /// What was recorded and where, if anything was.
    pub summary: Option<String>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// Where the originals of shortened results go, in a folder of traces.
pub fn originals_in(out: &Path) -> PathBuf {
    out.join("originals")
}

impl Wrap {
    /// For a command in which no agent can be recognised: what would take Claude Code past the
    /// gateway, should the command start it.
    pub fn possible_bypass(&self) -> Option<Bypass> {
        let invocation = self.invocation();
        claude::bypass(&invocation).filter(|_| invocation.agent.is_none())
    }

    fn all_arguments(&self) -> Vec<OsString> {
        let added = self.variant.variant.args.iter().map(OsString::from);
        self.arguments.iter().cloned().chain(added).collect()
    }

    fn invocation(&self) -> Invocation {
        let text = |word: OsString| word.to_string_lossy().into_owned();
        let words = [self.program.clone()].into_iter().chain(self.all_arguments()).map(text);
        let inherited = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        let environment = inherited.chain(self.variant.variant.env.clone()).collect();
        Invocation::new(words.collect(), environment, std::env::current_dir().unwrap_or_default())
    }

    /// An agent that has a setting for the variant's compaction does it by itself.
    fn hand_over_compaction(&mut self) {
        let Invocation { agent: Some(agent), is_scripted, arguments, .. } = self.invocation()
        else {
            return;
        };
        let takes_options = !is_scripted && !arguments.iter().any(|word| word == "--");
        let mut variant = self.variant.variant.clone();
        match variant.hand_over_compaction(agent.name()) {
            Some(Setting::Variable(name, value)) => drop(variant.env.insert(name.into(), value)),
            Some(Setting::Option(name, value)) if takes_options => {
                variant.args.extend([name.into(), value]);
            }
            _ => return,
        }
        self.variant.variant = variant;
    }

    /// Runs the command to its end, with the terminal as it is.
    pub async fn run(mut self) -> Result<Wrapped, Error> {
        check(&self.variant.variant)?;
        self.hand_over_compaction();
        let NamedVariant { variant, .. } = &self.variant;
        let invocation = self.invocation();
        bypass::of(&invocation).map_or(Ok(()), Err)?;
        let routing = Routing::new(&self.target, &invocation);
        let upstreams = routing.upstreams()?;
        let store = Arc::new(Store::open(&self.out)?);
        let gateway = Gateway::start(self.prices.clone(), Budget::new(self.budget_usd)).await?;
        let originals = Some(store.originals());
        let settings = Settings { variant: variant.clone(), originals, ..Settings::new(upstreams) };
        let session = gateway.session(settings)?;
        let mut command = Command::new(&self.program);
        routing.point(command.envs(&variant.env), self.all_arguments(), &session);
        let (program, wrap) = (self.program.clone().into(), Arc::new(self));
        let status = wrap.run_saving(command, &session.state, &store).await;
        let status = status.map_err(|cause| Error::Program { program, cause })?;
        let mut recording = session.finish().await;
        wrap.label(&mut recording.trace);
        let saved = store.save(&recording.trace)?;
        Ok(Wrapped {
            code: code_of(status),
            summary: saved.map(|file| notes::summary(&recording.trace, &wrap.prices, file)),
            warnings: notes::warnings(&recording, &wrap.variant.variant),
            stopped: recording.stopped,
        })
    }

    /// A long trace takes a while to write, so that is done on another thread than the requests'.
    async fn run_saving(
        self: &Arc<Self>,
        command: Command,
        session: &Arc<SessionState>,
        store: &Arc<Store>,
    ) -> io::Result<ExitStatus> {
        let mut running = pin!(signals::run(command));
        let mut saved_requests = 0;
        loop {
            if let Ok(status) = tokio::time::timeout(SAVE_EVERY, &mut running).await {
                return status;
            }
            let requests = session.log.lock().recorder.requests();
            let (wrap, session, store) = (self.clone(), session.clone(), store.clone());
            let save = move || {
                let mut trace = session.trace();
                wrap.label(&mut trace);
                // The agent owns the terminal now. If this keeps failing, the last save says so.
                store.save(&trace).is_ok()
            };
            if requests > saved_requests && spawn_blocking(save).await.unwrap_or(false) {
                saved_requests = requests;
            }
        }
    }

    fn label(&self, trace: &mut Trace) {
        let program = Path::new(&self.program).file_stem().map(|name| name.to_string_lossy());
        let known = self.invocation().agent.map(|agent| agent.name().into());
        trace.agent = known.or(program).map(String::from);
        trace.repo = std::env::current_dir().ok().map(|folder| folder.display().to_string());
        trace.labels.variant = Some(self.variant.name.clone());
        if matches!(self.target, Target::Playback { .. }) {
            trace.evidence = Evidence::Playback;
        }
    }
}

fn check(variant: &Variant) -> Result<(), Error> {
    variant.check(Mode::AnyAgent, None)?;
    let keys = [
        ("agent", variant.agent.is_some()),
        ("files", !variant.files.is_empty()),
        ("revision", variant.revision.is_some()),
        ("transport", variant.sets(Lever::Transport)),
    ];
    keys.into_iter()
        .find(|(_, is_set)| *is_set)
        .map_or(Ok(()), |(key, _)| Err(Error::NeedsRun(key)))
}

fn code_of(status: ExitStatus) -> u8 {
    status.code().or_else(|| signals::code_of(status)).map_or(1, |code| code as u8)
}
