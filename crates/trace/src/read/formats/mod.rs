//! One reader per log format, and the list of them.

mod atif;
mod chatreplay;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod harbor;
mod inspect;
mod mini_swe;
mod opencode;
mod own;
mod pi;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) use self::inspect::recognise_archive;
pub(super) use self::opencode::database::recognise as recognise_database;
use super::Error;
use super::group::Run;
use super::input::Reader;
use super::recognise::Fields;
use crate::Trace;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Atif,
    ChatReplay,
    ClaudeSession,
    ClaudeStream,
    Codex,
    CodexExec,
    Copilot,
    Gemini,
    GeminiOutput,
    Harbor,
    Inspect,
    InspectJson,
    MiniSwe,
    OpencodeDatabase,
    OpencodeEvents,
    OpencodeFiles,
    Own,
    Pi,
    Qwen,
}

/// What a file is, and how it relates to others.
pub(super) struct Identity {
    pub format: Format,
    /// What other files of the same run call this one.
    pub session: Option<String>,
    /// The `session` of the file that this one is a part of.
    pub parent: Option<String>,
    /// The `session` whose history this file opens with.
    pub forked_from: Option<String>,
    /// The session whose totals the file holds, if they may run on from those in an earlier file.
    pub totals_of: Option<String>,
    /// Files and folders that this file's reader takes care of, so that they are no runs themselves.
    pub owns: Vec<PathBuf>,
    /// The agent's configuration. It names a variant if the trials beside this one have others.
    pub arm: Option<String>,
    /// The logs within a database, by name. They count in its place, as if it were their folder.
    pub members: Vec<(String, Identity)>,
}

impl From<Format> for Identity {
    fn from(format: Format) -> Self {
        let (owns, members) = (Vec::new(), Vec::new());
        let (session, parent, forked_from, totals_of, arm) = Default::default();
        Self { format, session, parent, forked_from, totals_of, owns, arm, members }
    }
}

impl Format {
    /// Whether the trace is a scheduled trial, which stands alone whatever ids it holds.
    pub fn holds_trials(self, trace: &Trace) -> bool {
        match self {
            Self::Harbor | Self::Inspect | Self::InspectJson => true,
            Self::Own | Self::Atif => own::is_trial(trace),
            _ => false,
        }
    }
}

/// Recognises a format of one record a line.
pub(super) fn recognise_record(fields: &Fields) -> Option<Identity> {
    // Qwen Code's records would pass for Claude Code's.
    let formats = [
        gemini::qwen::recognise,
        gemini::session::recognise_main,
        gemini::totals::recognise,
        claude::stream::recognise,
        claude::session::recognise,
        codex::rollout::recognise,
        codex::exec::recognise,
        copilot::recognise,
        opencode::events::recognise,
        pi::recognise,
    ];
    formats.iter().find_map(|recognise| recognise(fields))
}

/// Recognises a format that is one JSON document.
pub(super) fn recognise_document(fields: &Fields, path: &Path) -> Option<Identity> {
    own::recognise(fields)
        .or_else(|| harbor::recognise(fields, path))
        .or_else(|| atif::recognise(fields, path))
        .or_else(|| chatreplay::recognise(fields))
        .or_else(|| inspect::recognise(fields))
        .or_else(|| mini_swe::recognise(fields))
        .or_else(|| gemini::session::recognise(fields, path))
        .or_else(|| gemini::totals::recognise(fields))
        .or_else(|| opencode::files::recognise(fields, path))
}

/// Files that may be parts of these logs, for logs that were named one by one.
pub(super) fn neighbours<'a>(logs: impl Iterator<Item = (&'a Path, Format)>) -> Vec<PathBuf> {
    let (mut files, mut claude_sessions) = (Vec::new(), BTreeSet::new());
    for (path, format) in logs {
        match format {
            Format::ClaudeSession => claude_sessions.extend([path]),
            Format::Gemini => files.extend(gemini::session::subagent_files(path)),
            Format::Qwen => files.extend(gemini::qwen::subagent_files(path)),
            _ => {}
        }
    }
    files.extend(claude::session::subagent_files(&claude_sessions));
    files
}

pub(super) fn read(
    run: &Run,
    reader: &mut Reader,
    emit: &mut dyn FnMut(Trace),
) -> Result<(), Error> {
    let path = &run.main;
    let mut trace = match run.format {
        Format::Atif => atif::read(path, reader)?,
        Format::ChatReplay => chatreplay::read(path)?,
        Format::ClaudeSession => claude::session::read(run, reader)?,
        Format::ClaudeStream => claude::stream::read(path, reader)?,
        Format::Codex => codex::rollout::read(run, reader)?,
        Format::CodexExec => codex::exec::read(path, reader)?,
        Format::Copilot => copilot::read(path, reader)?,
        Format::Gemini => gemini::session::read(run, reader)?,
        Format::GeminiOutput => gemini::totals::read(path, reader)?,
        Format::Harbor => harbor::read(run, reader)?,
        Format::Inspect => return inspect::read_archive(path, reader, emit),
        Format::InspectJson => return inspect::read_json(path, emit),
        Format::MiniSwe => mini_swe::read(path)?,
        Format::OpencodeDatabase | Format::OpencodeEvents | Format::OpencodeFiles => {
            opencode::read(run, reader)?
        }
        Format::Own => own::read(path)?,
        Format::Pi => pi::read(path, reader)?,
        Format::Qwen => gemini::qwen::read(run, reader)?,
    };
    let has_totals = trace.stated_cost_usd.is_some()
        || !trace.unattributed.is_empty()
        || matches!(run.format, Format::ClaudeStream | Format::Codex);
    trace.incomplete |= !has_totals && (!reader.damaged.is_empty() || !reader.problems.is_empty());
    emit(if run.format == Format::Own { trace } else { doubting_zeros(trace) });
    Ok(())
}

/// No reply is free, so one with no tokens has usage in a shape that its reader doesn't know.
fn doubting_zeros(mut trace: Trace) -> Trace {
    if trace.unattributed.is_empty() && trace.requests().any(|request| request.usage.total() == 0) {
        trace.unmetered |= trace.usage().total() == 0;
        trace.estimated = !trace.unmetered;
    }
    trace
}
