//! Outlives the wrapped command whatever signal comes, so that its trace is always written.

pub(super) use system::{code_of, run};

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use rustix::process::{Pid, Signal, kill_process};
    use tokio::process::Command;
    use tokio::signal::unix::{SignalKind, signal};

    /// The terminal sends Ctrl-C to the command itself, and many agents take it to mean "stop this
    /// reply". Other signals are passed on.
    pub async fn run(mut command: Command) -> io::Result<ExitStatus> {
        let _ignored = [signal(SignalKind::interrupt())?, signal(SignalKind::quit())?];
        let (mut terminate, mut hangup) =
            (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        let mut child = command.spawn()?;
        loop {
            let received = tokio::select! {
                status = child.wait() => return status,
                _ = terminate.recv() => Signal::TERM,
                _ = hangup.recv() => Signal::HUP,
            };
            if let Some(process) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
                // It may have just ended, which the next turn of the loop finds out.
                let _ = kill_process(process, received);
            }
        }
    }

    pub fn code_of(status: ExitStatus) -> Option<i32> {
        status.signal().map(|signal| 128 + signal)
    }
}

#[cfg(not(unix))]
mod system {
    use std::io;
    use std::process::ExitStatus;

    use tokio::process::Command;

    pub async fn run(mut command: Command) -> io::Result<ExitStatus> {
        let mut child = command.spawn()?;
        loop {
            tokio::select! {
                status = child.wait() => return status,
                Ok(()) = tokio::signal::ctrl_c() => {}
            }
        }
    }

    pub fn code_of(_status: ExitStatus) -> Option<i32> {
        None
    }
}
