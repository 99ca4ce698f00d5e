//! Messages between relays and their clients.

mod frame;

use std::io::{self, Read, Write};

pub use frame::{read_frame, write_frame};

/// The longest message that either side may send.
pub const MAX_MESSAGE: usize = 1 << 20;

/// Answers each message until the peer hangs up.
pub fn serve<S: Read + Write>(
    stream: &mut S,
    mut answer: impl FnMut(&[u8]) -> Vec<u8>,
) -> io::Result<()> {
    while let Some(message) = read_frame(stream)? {
        write_frame(stream, &answer(&message))?;
    }
    Ok(())
}
