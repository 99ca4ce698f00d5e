//! Poundwise's own trace file: one JSON object that carries a version.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::Trace;

/// The version that this program writes and reads.
pub(crate) const VERSION: u32 = 1;

/// The file's outer object. Its first key is what the format is recognised by.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stored<T> {
    pub poundwise_trace: u32,
    pub trace: T,
}

impl Trace {
    /// Writes the trace as [`read`](crate::read) reads it back.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        serde_json::to_writer(&mut out, &Stored { poundwise_trace: VERSION, trace: self })?;
        writeln!(out)?;
        out.flush()
    }
}
