//! What can go wrong with a sandbox, as opposed to a command inside it.

use std::io;

use crate::Kind;

/// A fault of the sandbox. A command that fails is an [`Output`](crate::Output), not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The sandbox's program is not on the `PATH`.
    #[error("{0} is not installed; {install}", install = .0.install_hint())]
    NotInstalled(Kind),
    /// The sandbox's program refused to start.
    #[error("the {kind} sandbox did not start: {reason}")]
    Start {
        /// The kind of sandbox.
        kind: Kind,
        /// What its program said.
        reason: String,
    },
    /// The sandbox was stopped, or died.
    #[error("the sandbox is no longer running")]
    Gone,
    /// The request is one that this sandbox can't carry out.
    #[error("{0}")]
    Unsupported(String),
    /// A file, pipe or process could not be made.
    #[error("the sandbox could not {action}: {cause}")]
    Io {
        /// What was being done, such as "make a pipe".
        action: &'static str,
        /// The system's error.
        cause: io::Error,
    },
}

impl Error {
    /// For `map_err`: names what was being done when the system refused.
    pub(crate) fn during(action: &'static str) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Io { action, cause }
    }
}
