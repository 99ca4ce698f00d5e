//! Exit codes, which scripts and CI rely on.

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// The command did its work.
    Done,
    /// A `--fail-on` verdict was reached, or a check failed.
    Failed,
    /// The arguments or the input were bad.
    BadInput,
    /// The run stopped early and can be resumed.
    Incomplete,
    /// A wrapped command ended with this code.
    Wrapped(u8),
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::BadInput => 2,
            Exit::Incomplete => 3,
            Exit::Wrapped(code) => code,
        })
    }
}
