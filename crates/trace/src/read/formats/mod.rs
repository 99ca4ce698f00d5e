//! One reader per log format, and the list of them.

mod claude;
mod own;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Error;
use super::discover::Run;
use super::input::Reader;
use super::recognise::Fields;
use crate::Trace;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Format {
    ClaudeSession,
    ClaudeStream,
    #[allow(dead_code)]
    Atif,
    Own,
}

/// What a file is, and which other file it belongs to.
pub(super) struct Identity {
    pub format: Format,
    /// What other files of the same run call this one.
    pub session: Option<String>,
    /// The `session` of the file that this one is a part of.
    pub parent: Option<String>,
}

impl From<Format> for Identity {
    fn from(format: Format) -> Self {
        Self { format, session: None, parent: None }
    }
}

impl Format {
    /// Whether the trace is a scheduled trial, which stands alone whatever ids it holds.
    pub fn holds_trials(self, trace: &Trace) -> bool {
        self == Self::Own && own::is_trial(trace)
    }
}

/// Recognises a format of one record a line.
pub(super) fn recognise_record(fields: &Fields) -> Option<Identity> {
    claude::stream::recognise(fields).or_else(|| claude::session::recognise(fields))
}

/// Recognises a format that is one JSON document.
pub(super) fn recognise_document(fields: &Fields) -> Option<Identity> {
    own::recognise(fields)
}

pub(super) fn recognise_archive(_path: &Path) -> Result<Option<Identity>, Error> {
    Ok(None)
}

/// Files that may be parts of these logs, for logs that were named one by one.
pub(super) fn neighbours<'a>(logs: impl Iterator<Item = (&'a Path, Format)>) -> Vec<PathBuf> {
    let sessions = logs.filter(|(_, format)| *format == Format::ClaudeSession);
    let folders: BTreeSet<_> = sessions.filter_map(|(path, _)| path.parent()).collect();
    folders.into_iter().flat_map(claude::session::subagent_files).collect()
}

pub(super) fn read(
    run: &Run,
    reader: &mut Reader,
    emit: &mut dyn FnMut(Trace),
) -> Result<(), Error> {
    emit(match run.format {
        Format::ClaudeSession => claude::session::read(run, reader)?,
        Format::ClaudeStream => claude::stream::read(&run.main, reader)?,
        Format::Own | Format::Atif => own::read(&run.main)?,
    });
    Ok(())
}
