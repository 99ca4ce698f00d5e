//! Calls podman or Docker. Both are given the same command lines.

use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::{Error, Kind};

/// How long the engine has for anything but a build or a pull.
pub(super) const PATIENCE: Duration = Duration::from_secs(300);

/// The engine's client. It keeps our environment, which is how it finds its settings and server.
pub(super) fn command(kind: Kind) -> Command {
    let mut command = Command::new(kind.program());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Ctrl-C is ours to handle: a client that died of it would leave its container behind.
    #[cfg(unix)]
    command.process_group(0);
    command
}

/// For `map_err`: why the client could not be started.
pub(super) fn not_started(kind: Kind) -> impl Fn(std::io::Error) -> Error {
    move |cause| match cause.kind() {
        std::io::ErrorKind::NotFound => Error::NotInstalled(kind),
        _ => Error::during("call its engine")(cause),
    }
}

/// Runs the client to its end, and returns its standard output.
pub(super) async fn call<S: AsRef<OsStr>>(
    kind: Kind,
    args: &[S],
    timeout: Duration,
) -> Result<Vec<u8>, Error> {
    let failed = |why: String| {
        let action =
            args.first().map(|action| action.as_ref().to_string_lossy()).unwrap_or_default();
        Error::Start { kind, reason: format!("`{kind} {action}` {why}") }
    };
    let output =
        tokio::time::timeout(timeout, command(kind).args(args).kill_on_drop(true).output()).await;
    let output = output.map_err(|_| failed(format!("took over {} s", timeout.as_secs())))?;
    let output = output.map_err(not_started(kind))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let lines: Vec<_> = said.lines().filter(|line| !line.trim().is_empty()).collect();
    Err(failed(format!("failed: {}", lines[lines.len().saturating_sub(8)..].join("\n"))))
}
