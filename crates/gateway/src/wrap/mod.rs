//! Runs one command with its model calls going through the gateway, and keeps the trace.

mod providers;
mod signals;
mod store;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use poundwise_billing::Prices;
use poundwise_present::number::{count, counted, usd};
use poundwise_trace::{Evidence, Trace};
use poundwise_variant::{Lever, Mode, Named, Variant};
use tokio::process::Command;

pub use providers::Target;
use store::Store;

use crate::{Budget, Error, Gateway, Recording, Session, Settings};

/// How often the trace is saved while the command runs, so that a crash loses little.
const SAVE_EVERY: Duration = Duration::from_secs(5);

/// A command to run, and how.
pub struct Wrap {
    /// The program.
    pub program: OsString,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// The levers to apply.
    pub variant: Named,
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
    /// What the gateway saw.
    pub recording: Recording,
    /// What was recorded and where, if anything was.
    pub summary: Option<String>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// Where the originals of shortened results go, in a folder of traces.
pub fn originals_in(out: &std::path::Path) -> PathBuf {
    out.join("originals")
}

impl Wrap {
    /// Runs the command to its end, with the terminal as it is.
    pub async fn run(self) -> Result<Wrapped, Error> {
        let Named { variant, .. } = &self.variant;
        check(variant)?;
        let upstreams = self.target.upstreams()?;
        let store = Store::open(&self.out)?;
        let gateway = Gateway::start(self.prices.clone(), Budget::new(self.budget_usd)).await?;
        let originals = Some(store.originals());
        let settings =
            Settings { variant: variant.clone(), originals, ..Settings::new(upstreams.clone()) };
        let session = gateway.session(settings)?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(&variant.args).envs(&variant.env);
        self.target.point(&mut command, &upstreams, &session);
        let status = tokio::select! {
            status = signals::run(command) => status,
            never = self.keep_saving(&session, &store) => match never {},
        };
        let status = status
            .map_err(|cause| Error::Program { program: self.program.clone().into(), cause })?;
        let mut recording = session.finish().await;
        self.label(&mut recording.trace);
        let saved = store.save(&recording.trace)?;
        let summary = saved.map(|path| {
            format!("Recorded {} in {}", self.totals(&recording.trace), path.display())
        });
        Ok(Wrapped {
            code: code_of(status),
            summary,
            warnings: self.warnings(&recording),
            recording,
        })
    }

    async fn keep_saving(&self, session: &Session, store: &Store) -> std::convert::Infallible {
        let mut saved_requests = 0;
        loop {
            tokio::time::sleep(SAVE_EVERY).await;
            let requests = session.requests_recorded();
            if requests > saved_requests {
                let mut trace = session.trace();
                self.label(&mut trace);
                // The agent owns the terminal now. If this keeps failing, the last save says so.
                if store.save(&trace).is_ok() {
                    saved_requests = requests;
                }
            }
        }
    }

    fn label(&self, trace: &mut Trace) {
        let program = std::path::Path::new(&self.program).file_stem();
        trace.agent = program.map(|name| name.to_string_lossy().into_owned());
        trace.repo = std::env::current_dir().ok().map(|folder| folder.display().to_string());
        trace.labels.variant = Some(self.variant.name.clone());
        if matches!(self.target, Target::Playback { .. }) {
            trace.evidence = Evidence::Playback;
        }
    }

    fn totals(&self, trace: &Trace) -> String {
        let requests = counted(trace.requests().count(), "request");
        let cost = self.prices.bill(trace).map_or("cost unknown".into(), |cost| usd(cost.total()));
        let scripted = if trace.evidence == Evidence::Playback { ", under playback" } else { "" };
        format!("{requests} ({} tokens, {cost}{scripted})", count(trace.usage().total() as f64))
    }

    fn warnings(&self, recording: &Recording) -> Vec<String> {
        let Recording { trace, stopped, turned_away, triggered, .. } = recording;
        let mut warnings =
            Vec::from_iter(stopped.as_ref().map(|why| format!("the gateway stopped: {why}")));
        if trace.threads.is_empty() && stopped.is_none() {
            let failure = recording.last_failure.as_ref().map(ToString::to_string);
            let cause = failure.or(turned_away.clone()).unwrap_or_else(|| {
                "the command must send its requests to $ANTHROPIC_BASE_URL or $OPENAI_BASE_URL"
                    .into()
            });
            warnings.push(format!("nothing was recorded: {cause}"));
        } else {
            let idle = self
                .variant
                .variant
                .levers()
                .into_iter()
                .filter(|lever| !triggered.contains(lever));
            warnings.extend(idle.map(|lever| format!("`{}` never changed a request", lever.key())));
        }
        let broken = trace.requests().filter(|request| request.interrupted).count();
        if broken > 0 {
            warnings.push(format!(
                "{} broke off, so the totals may be too low",
                counted(broken, "request")
            ));
        }
        if trace.estimated {
            warnings.push("some replies came without usage, so their tokens are estimates; a Chat Completions stream needs `stream_options.include_usage`".into());
        }
        warnings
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
