//! The lines of a journal.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use poundwise_trace::Outcome;
use serde::{Deserialize, Serialize};

use crate::{Manifest, Slot, Trial};

/// An entry, and when it was written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// When it was written.
    pub at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub entry: Entry,
}

/// Something that happened in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each entry says what its fields are")]
pub enum Entry {
    /// A process took the folder. Attempts that were still open had been cut off.
    Opened { version: u32, run: Box<Manifest>, scratch: Option<PathBuf> },
    /// An attempt began. One with no slot is a probe's.
    Started { attempt: u64, slot: Option<Slot> },
    /// A request is about to be sent, and this much is held until it is settled.
    Reserved { attempt: u64, request: u32, usd: f64 },
    /// A request ended, having cost `usd` and perhaps up to `held_usd` more. A second entry for
    /// the same request is a correction, which is added to the first.
    Settled {
        attempt: u64,
        request: u32,
        usd: f64,
        #[serde(default, skip_serializing_if = "is_zero")]
        held_usd: f64,
        tokens: u64,
    },
    /// A model was first billed, at the rates with this hash.
    Priced { model: String, hash: String },
    /// These variants' harnesses were built in place, into files with these hashes.
    Built { hashes: BTreeMap<String, String> },
    /// An attempt gave its trial an outcome, for good.
    Finished { attempt: u64, row: Box<Trial> },
    /// An attempt ended with no outcome, so its trial can be tried again.
    Abandoned { attempt: u64, outcome: Outcome, detail: String },
    /// The probes were run, and each of these variants failed those listed.
    Probed { failed: BTreeMap<String, Vec<String>> },
    /// An early look has settled these variants, each after so many tasks.
    Looked { dropped: BTreeMap<String, usize> },
    /// The trials were handed to Slurm, as this many shards.
    Sharded { count: usize },
    /// These shards are about to be submitted. Under a budget, each may spend up to its limit.
    Submitted { shards: Vec<usize>, limits: Vec<f64> },
    /// The process gave the folder up.
    Closed { stop: Option<Stop> },
}

fn is_zero(usd: &f64) -> bool {
    *usd == 0.0
}

/// Why a run stopped before every trial had an outcome.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The user or the system asked it to.
    #[error("it was interrupted")]
    Interrupted,
    /// The budget can't cover the next request.
    #[error("{0}; raise the budget to go on")]
    Budget(String),
    /// The run folder or a workspace can't be written.
    #[error("it can't write its files: {0}")]
    Storage(String),
    /// The machine or the provider keeps failing.
    #[error("the machine or the provider keeps failing: {0}")]
    Infrastructure(String),
    /// The experiment is wrong in a way that only running it could show.
    #[error("{0}")]
    Setup(String),
}
