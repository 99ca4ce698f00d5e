//! Runs an agent that is not ours inside the sandbox, with the gateway as its only way out.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use poundwise_agent::AgentSpec;
use poundwise_agent::outside::{Adapter, Launch};
use poundwise_gateway::{Recording, Session};
use poundwise_sandbox::{Exec, HOME, Kind, Mount, Process, Sandbox, Spec, Toolchain};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::attempt::Bench;
use super::harness::Built;
use super::{Arm, Ending, Setup};
use crate::{Error, files, relay};

/// Where the instruction and the gateway's socket appear.
const SHARED: &str = "/poundwise/trial";
const INSTRUCTION: &str = "instruction.md";
const SOCKET: &str = "gateway";
const LOG: &str = "agent.log";

/// How long an agent that has never been heard from may take over its first request.
const SILENCE: Duration = Duration::from_secs(120);

/// How much of the end of an agent's output is kept with a trial.
const KEPT_OUTPUT: u64 = 64 << 10;

/// What an outside agent needs in every trial.
pub(super) struct Outside {
    toolchain: Toolchain,
    built: Option<Built>,
    /// A filled cache on the host, and its place in the agent's home.
    cache: Option<(PathBuf, PathBuf)>,
}

impl Outside {
    pub async fn prepare(arm: &Arm, setup: &Setup, builds: &Path) -> Result<Option<Self>, Error> {
        if let Some(harness) = &arm.harness {
            let built = harness.build(builds).await?;
            return Ok(Some(Self {
                toolchain: built.toolchain.clone(),
                built: Some(built),
                cache: None,
            }));
        }
        let AgentSpec::Adapter(adapter) = &arm.agent else { return Ok(None) };
        let toolchain = adapter.toolchain().unwrap_or_default();
        let cache = fill_cache(adapter, &toolchain, setup.sandbox(), builds).await;
        Ok(Some(Self { toolchain, built: None, cache }))
    }

    pub fn furnish(&self, spec: &mut Spec, bench: &Bench) -> io::Result<()> {
        let (shared, home) = (shared_folder(bench), bench.folder.join("home"));
        fs::create_dir_all(&shared).and(fs::create_dir(&home))?;
        fs::write(shared.join(INSTRUCTION), &bench.site.task.instruction)?;
        spec.mounts.push(Mount::read_only(shared, SHARED));
        if let Some((cache, within)) = &self.cache {
            spec.mounts.push(Mount::read_only(cache, Path::new(HOME).join(within)));
        }
        spec.home = Some(home);
        spec.toolchains.push(self.toolchain.clone());
        if spec.kind != Kind::None {
            spec.mounts.extend(relay::Program::get()?.mounts(spec.kind));
        }
        Ok(())
    }

    pub async fn run(
        &self,
        bench: &Bench<'_>,
        sandbox: &Sandbox,
        session: &Session,
    ) -> Result<(), Ending> {
        let (_relay, url) = match sandbox.spec().kind {
            Kind::None => (None, session.url()),
            _ => start_relay(sandbox).await.map(|(relay, url)| (Some(relay), url))?,
        };
        let instruction_file =
            sandbox.inside(&shared_folder(bench).join(INSTRUCTION)).unwrap_or_default();
        let exec =
            self.command(bench, &url, session.token(), &instruction_file.to_string_lossy())?;
        let input = exec.stdin.clone();
        let process = sandbox.spawn(exec).await.map_err(Ending::infrastructure)?;
        let silence = async {
            tokio::time::sleep(SILENCE).await;
            if bench.lab.is_proven(bench.arm, false) || session.requests_seen() > 0 {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            watched = watch(process, &input, bench) => watched,
            () = silence => Ok(()),
        }
    }

    fn command(
        &self,
        bench: &Bench,
        url: &str,
        token: &str,
        instruction_file: &str,
    ) -> Result<Exec, Ending> {
        let Bench { arm, site, .. } = bench;
        let (mut agent, mut variant) = (arm.agent.clone(), arm.variant.clone());
        if let (Some(built), AgentSpec::Own(own)) = (&self.built, &mut agent) {
            own.command
                .iter_mut()
                .chain(&mut variant.args)
                .for_each(|word| *word = built.locate(word));
            variant.env.values_mut().for_each(|value| *value = built.fill(value));
        }
        let launch = Launch {
            url,
            token,
            api: arm.api,
            model: &arm.model.name,
            variant: &variant,
            instruction: &site.task.instruction,
            instruction_file,
            mcp_servers: &bench.mcp_servers(),
        };
        match &agent {
            AgentSpec::Own(own) => Ok(launch.own(own)),
            AgentSpec::Adapter(adapter) => launch.adapter(adapter).map_err(Ending::infrastructure),
            AgentSpec::Builtin => Err(Ending::infrastructure("the built-in agent has no command")),
        }
    }
}

/// A socket's path must be short, so this is never under the run folder.
fn shared_folder(bench: &Bench) -> PathBuf {
    bench.lab.scratch.path().join(format!("{}.shared", bench.number()))
}

/// Opens the session's socket where the sandbox can see it.
pub(super) fn listen(session: &mut Session, bench: &Bench) -> Result<(), Ending> {
    #[cfg(unix)]
    if bench.site.kind != Kind::None {
        session.listen_at(&shared_folder(bench).join(SOCKET)).map_err(Ending::infrastructure)?;
    }
    Ok(())
}

/// Starts the relay, and returns it with the address that it listens on.
async fn start_relay(sandbox: &Sandbox) -> Result<(Process, String), Ending> {
    let program = relay::Program::get().map_err(Ending::infrastructure)?;
    let argv = program.argv(sandbox.spec().kind, &format!("{SHARED}/{SOCKET}"));
    // In a container only its root can open the socket, which is the host user's alone.
    let exec = Exec { merge_stderr: true, user: Some("0".to_owned()), ..Exec::new(argv) };
    let mut relay = sandbox.spawn(exec).await.map_err(Ending::infrastructure)?;
    let mut line = String::new();
    if let Some(stdout) = relay.stdout.as_mut() {
        BufReader::new(stdout).read_line(&mut line).await.map_err(Ending::infrastructure)?;
    }
    match line.trim() {
        url if url.starts_with("http://") => Ok((relay, url.to_owned())),
        said => {
            Err(Ending::Infrastructure(format!("the relay to the gateway did not start: {said}")))
        }
    }
}

/// Feeds the agent and logs what it prints, until it exits or prints too much.
async fn watch(mut process: Process, input: &[u8], bench: &Bench<'_>) -> Result<(), Ending> {
    let limit = bench.lab.setup.experiment.keys.limits.output_bytes;
    let (stdin, stdout) = (process.stdin.take(), process.stdout.take());
    let mut log =
        tokio::fs::File::create(bench.folder.join(LOG)).await.map_err(Ending::infrastructure)?;
    let streams = async {
        let feed = async move { stdin?.write_all(input).await.ok() };
        let mut output = stdout?.take(limit.saturating_add(1));
        tokio::join!(feed, tokio::io::copy(&mut output, &mut log)).1.ok()
    };
    let mut streams = std::pin::pin!(streams);
    let printed = tokio::select! {
        printed = &mut streams => printed,
        // Something that the agent left running may hold its output open.
        _ = process.wait() => tokio::time::timeout(Duration::from_millis(200), streams).await.ok().flatten(),
    };
    if printed > Some(limit) {
        return Err(Ending::Limit(format!("the agent printed more than {limit} bytes")));
    }
    process.wait().await.map(drop).map_err(Ending::infrastructure)
}

/// The end of what an outside agent printed. This also clears away the attempt's socket.
pub(super) fn printed(bench: &Bench) -> String {
    let Ok(mut log) = fs::File::open(bench.folder.join(LOG)) else { return String::new() };
    files::remove_tree(&shared_folder(bench));
    let start = log.metadata().map_or(0, |about| about.len().saturating_sub(KEPT_OUTPUT));
    let mut bytes = Vec::new();
    let _ = log.seek(SeekFrom::Start(start)).and_then(|_| log.read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The likely reason why an agent sent the gateway nothing.
pub(super) fn explain_silence(arm: &Arm, recording: &Recording, printed: &str) -> String {
    let says = |signs: &[&str]| signs.iter().any(|sign| printed.to_lowercase().contains(sign));
    let cause = match &recording.turned_away {
        Some(reason) => format!("The gateway turned a request away: {reason}."),
        None if says(&["not found", "no such file", "no module named", "cannot find module"]) => {
            "A file that it needs is probably not in the sandbox, which holds only the system's programs, \
             the harness's `repo` and the files that its `command` names."
                .to_owned()
        }
        None if says(&["permission denied"]) => "Its program is probably not executable.".to_owned(),
        None => "It probably failed to start, or ignores ANTHROPIC_BASE_URL and OPENAI_BASE_URL, \
                 which are its only way to a model."
            .to_owned(),
    };
    format!(
        "the agent `{}` sent the gateway no request. {cause} It printed:\n{}",
        arm.agent.name(),
        files::last_lines(printed)
    )
}

/// Fills an agent's cache once. If that fails, each trial fills its own, which is only slower.
async fn fill_cache(
    adapter: &Adapter,
    toolchain: &Toolchain,
    kind: Kind,
    builds: &Path,
) -> Option<(PathBuf, PathBuf)> {
    let cache = adapter.shared_cache.as_ref().filter(|_| kind == Kind::Bubblewrap)?;
    let (home, done) = (builds.join(&adapter.name), builds.join(format!("{}.built", adapter.name)));
    if !done.exists() {
        fs::create_dir_all(&home).ok()?;
        let spec = Spec {
            home: Some(home.clone()),
            toolchains: vec![toolchain.clone()],
            ..Spec::new(kind, &home)
        };
        let sandbox = Sandbox::start(spec).await.ok()?;
        let filled = sandbox.exec(Exec { timeout: Some(SILENCE), ..Exec::new(&cache.fill) }).await;
        sandbox.stop().await.ok()?;
        filled.ok().filter(|output| output.success())?;
        fs::write(done, "").ok()?;
    }
    Some((home.join(&cache.folder), PathBuf::from(&cache.folder)))
        .filter(|(filled, _)| filled.is_dir())
}
