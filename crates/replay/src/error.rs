//! Why a replay can't be done.

use std::path::PathBuf;

use poundwise_trace::read;

/// Why a replay can't be done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A variant can't be loaded.
    #[error(transparent)]
    Load(#[from] poundwise_variant::Error),
    /// A variant can't be replayed, or its outside filter failed.
    #[error("variant `{name}`: {fault}")]
    Variant {
        /// The variant.
        name: String,
        /// What went wrong.
        fault: poundwise_variant::Error,
    },
    /// Two different variants have one name.
    #[error("two different variants are named `{0}`; rename one of the files")]
    SameName(String),
    /// A variant names a subagent model that has no price.
    #[error("variant `{name}`: no price for model `{model}`; give one with --prices FILE")]
    Unpriced {
        /// The variant.
        name: String,
        /// The model.
        model: String,
    },
    /// A log lacks what a lever needs. [`crate::replay`] counts such logs and goes on.
    #[error("{0}")]
    Lacks(String),
    /// The logs can't be read.
    #[error(transparent)]
    Read(#[from] read::Error),
    /// The rows can't be labelled or compared.
    #[error(transparent)]
    Compare(#[from] poundwise_compare::Error),
    /// The report can't be made.
    #[error(transparent)]
    Report(#[from] poundwise_report::Error),
    /// The folder for the results holds something else.
    #[error("{} holds an experiment's results; give --out a new folder", .0.display())]
    Occupied(PathBuf),
    /// A result can't be written.
    #[error("can't write {}: {reason}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        reason: std::io::Error,
    },
}
