//! What one call fetches and what it may change.

use std::ops::Range;

use poundwise_trace::shell::{self, Command, Script};
use poundwise_trace::{ToolCall, ToolKind, ToolResult};

use super::fetch::{Change, Fetch, joined};
use super::programs::{Purpose, SEARCHERS, purpose};
use super::search::Search;

/// What a result says when the tool never gave its answer.
const NO_ANSWER: &[&str] = &[
    "<tool_use_error>",
    "command not found",
    "No such file or directory",
    "peration not permitted",
    "timed out",
    "doesn't want to proceed",
    "requires approval",
    "ermission denied",
    "has been denied",
    "error connecting to",
    "Could not resolve host",
    "File too large to read",
];
const STILL_RUNNING: &[&str] =
    &["Process running with session ID", "running in background", "Started job "];
const READING_VERBS: &[&str] = &["get", "list", "search", "read", "view", "find", "fetch"];

#[derive(Debug, Default)]
pub(super) struct Action {
    pub(super) fetches: Vec<Fetch>,
    pub(super) changes: Vec<Change>,
    /// For each fetch, how many of the changes came no later than it did.
    changes_so_far: Vec<usize>,
    /// Whether the call had a purpose that no earlier one could have served.
    pub(super) is_more_than_a_fetch: bool,
    pub(super) starts_a_job: bool,
}

impl Action {
    pub(super) fn of(call: &ToolCall, command: Option<&str>, result: Option<&ToolResult>) -> Self {
        let mut action = Self::default();
        let text =
            result.map_or("", |result| result.before_lever.as_deref().unwrap_or(&result.text));
        let last_line = |start: u64| {
            start.saturating_add(memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64 + 1)
        };
        match call.kind {
            ToolKind::Read => {
                let lines = shell::viewed_lines(call);
                let lines = lines.start..lines.end.min(last_line(lines.start));
                call.path().into_iter().for_each(|path| {
                    action.fetch(Fetch::Read { path: joined("", path), lines: lines.clone() })
                });
            }
            ToolKind::Search => action.fetch(Fetch::Search(Search::of_call(call))),
            ToolKind::Shell => action.run(call, command.and_then(Script::parse), last_line),
            ToolKind::Edit => action.edit(call, result),
            ToolKind::Mcp => action.ask_server(call),
            ToolKind::Job | ToolKind::Subagent => action.changes.push(Change::Anything),
            ToolKind::ToolSearch | ToolKind::Other => {}
        }
        let start = &text[..text.floor_char_boundary(300)];
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| start.contains(phrase));
        let has_failed = result.is_none_or(|result| {
            result.is_error || result.exit_code().is_some_and(|code| code != 0)
        });
        let in_background = ["background", "run_in_background", "isBackground"]
            .iter()
            .any(|key| call.arguments[key] == true);
        action.starts_a_job |=
            call.kind == ToolKind::Shell && (in_background || says(STILL_RUNNING));
        if action.starts_a_job
            || (has_failed && (call.kind != ToolKind::Shell || result.is_none() || says(NO_ANSWER)))
        {
            action.fetches.clear();
        }
        action
    }

    /// The fetches whose answer to `later` nothing in the rest of this call could have changed.
    pub(super) fn lasting<'a>(&'a self, later: &'a Fetch) -> impl Iterator<Item = &'a Fetch> {
        let fetches = self.fetches.iter().zip(&self.changes_so_far);
        let lasting = fetches.filter(|(_, done)| {
            !self.changes[**done..].iter().any(|change| later.is_changed_by(change))
        });
        lasting.map(|(fetch, _)| fetch)
    }

    fn fetch(&mut self, fetch: Fetch) {
        self.fetches.push(fetch);
        self.changes_so_far.push(self.changes.len());
    }

    fn edit(&mut self, call: &ToolCall, result: Option<&ToolResult>) {
        if result.is_some_and(|result| result.is_error) {
            return;
        }
        let patch = call.arguments.as_str().or_else(|| call.text_argument(&["input", "patch"]));
        let patched = patch
            .into_iter()
            .flat_map(str::lines)
            .filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(": ")?.1));
        self.changes.extend(
            call.path().into_iter().chain(patched).map(|path| Change::File(joined("", path))),
        );
        if self.changes.is_empty() {
            self.changes.push(Change::Anything);
        }
    }

    fn ask_server(&mut self, call: &ToolCall) {
        if !call.name.split(['_', '-']).any(|word| READING_VERBS.contains(&word)) {
            return self.changes.push(Change::Anything);
        }
        let arguments = vec![call.arguments.to_string()];
        let command = Command { program: call.name.clone(), arguments, ..Command::default() };
        self.fetch(Fetch::Run { folder: String::new(), command, is_check: false });
    }

    fn run(&mut self, call: &ToolCall, script: Option<Script>, last_line: impl Fn(u64) -> u64) {
        let Some(script) = script else { return self.changes.push(Change::Anything) };
        self.starts_a_job = script.has_background;
        let mut folder = joined("", call.text_argument(&["workdir", "cwd"]).unwrap_or_default());
        for pipeline in script.pipelines() {
            let first = &pipeline[0];
            if first.program == "cd" {
                folder = joined(&folder, first.arguments.first().map_or("~", String::as_str));
            }
            pipeline.iter().for_each(|command| self.note_changes(command, &folder));
            let is_read = purpose(first) == Purpose::Look && !script.is_intricate;
            let search = (is_read && SEARCHERS.contains(&first.program.as_str()))
                .then(|| Search::of_command(first, &folder));
            if matches!(
                purpose(first),
                Purpose::Silent | Purpose::Poll | Purpose::Record | Purpose::Change
            ) {
                continue;
            } else if let Some((paths, lines)) = viewed(pipeline).filter(|_| is_read) {
                // An open end is the file's, which the size of the output gives away.
                let end = if lines.end == u64::MAX { last_line(lines.start) } else { lines.end };
                paths.iter().for_each(|path| {
                    self.fetch(Fetch::Read { path: joined(&folder, path), lines: lines.start..end })
                });
            } else if let Some(search) = search.flatten() {
                self.fetch(Fetch::Search(search));
            } else {
                let is_check = purpose(first) == Purpose::Check;
                let mut command = Command { writes: Vec::new(), ..first.clone() };
                // Another filter on a file or a listing asks for another part of it.
                if purpose(first) == Purpose::Look {
                    let filters = pipeline[1..].iter().filter(|filter| filter.program != "head");
                    command
                        .arguments
                        .extend(filters.flat_map(|filter| filter.arguments.iter().cloned()));
                }
                self.fetch(Fetch::Run { folder: folder.clone(), command, is_check });
            }
        }
    }

    fn note_changes(&mut self, command: &Command, folder: &str) {
        let purpose = purpose(command);
        self.is_more_than_a_fetch |=
            matches!(purpose, Purpose::Poll | Purpose::Record | Purpose::Change)
                || (purpose != Purpose::Check && !command.writes.is_empty());
        self.changes.extend(command.writes.iter().map(|path| Change::File(joined(folder, path))));
        self.changes.extend(match purpose {
            Purpose::Silent | Purpose::Look | Purpose::Poll => None,
            Purpose::Check => Some(Change::Products),
            Purpose::Record => Some(Change::Records),
            Purpose::Change | Purpose::Unknown => Some(Change::Anything),
        });
    }
}

/// The files and lines that a pipeline such as `nl -ba FILE | sed -n 10,20p` shows.
fn viewed(pipeline: &[Command]) -> Option<(Vec<&str>, Range<u64>)> {
    let mut lines = 1..u64::MAX;
    let mut paths = Vec::new();
    for command in pipeline {
        let (files, part) = selection(command)?;
        let offset = lines.start - 1;
        lines = part.start.saturating_add(offset)..part.end.saturating_add(offset).min(lines.end);
        paths.extend(files);
    }
    (!paths.is_empty() && !lines.is_empty()).then_some((paths, lines))
}

fn selection(command: &Command) -> Option<(Vec<&str>, Range<u64>)> {
    let count = || {
        command
            .arguments
            .iter()
            .find_map(|word| word.trim_start_matches(['-', 'n']).parse::<u64>().ok())
    };
    match command.program.as_str() {
        "cat" | "nl" | "bat" => Some((command.operands(&["-b", "-w", "-s"]), 1..u64::MAX)),
        "head" if !command.has_option(&["-c"]) => {
            Some((command.operands(&["-n"]), 1..count().unwrap_or(10).saturating_add(1)))
        }
        "tail" if command.arguments.iter().any(|word| word.contains('+')) => {
            Some((command.operands(&["-n"]), count()?.max(1)..u64::MAX))
        }
        "sed" if command.has_option(&["-n"]) => {
            let operands = command.operands(&[]);
            let (script, files) = operands.split_first()?;
            let range = script.strip_suffix('p')?;
            let (first, last) = range.split_once(',').unwrap_or((range, range));
            let end =
                if last == "$" { u64::MAX } else { last.parse::<u64>().ok()?.saturating_add(1) };
            Some((files.to_vec(), first.parse::<u64>().ok()?.max(1)..end))
        }
        _ => None,
    }
}
