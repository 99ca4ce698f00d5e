//! Why a gateway or a session can't start.

use std::io;
use std::path::PathBuf;

/// Why a gateway or a session can't start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No loopback port could be opened.
    #[error("can't listen on 127.0.0.1: {0}")]
    Listen(io::Error),
    /// A private socket could not be made.
    #[error("can't listen at {}: {cause}; a socket needs a short path in a folder that you can write to", path.display())]
    Socket {
        /// Where.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The variant is wrong.
    #[error(transparent)]
    Variant(#[from] poundwise_variant::Error),
}
