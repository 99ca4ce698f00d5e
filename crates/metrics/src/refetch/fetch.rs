//! What a call asks for, when two calls ask for the same, and what changes the answer.

use std::ops::Range;

use poundwise_trace::shell::Command;

use super::Kind;
use super::search::Search;

/// One thing that a call asks for.
#[derive(Debug, PartialEq)]
pub(super) enum Fetch {
    /// Lines of a file, and whether they are all that it has.
    Read { path: String, lines: Range<u64>, is_whole: bool },
    /// Lines of a file that this pipeline picks by their text, or by counting from the end.
    Excerpt { path: String, pipeline: Vec<Command> },
    /// Lines that match a pattern.
    Search(Search),
    /// What any other command or tool prints, or the part of it that these filter arguments pick.
    Run { folder: String, command: Command, part: Vec<String>, is_check: bool },
}

/// What a call may have changed.
#[derive(Debug, PartialEq)]
pub(super) enum Change {
    /// This file.
    File(String),
    /// Build products, but no source.
    Products,
    /// The repository's refs or a service, but no file.
    Records,
    /// Anything.
    Anything,
}

impl Fetch {
    pub(super) fn is_changed_by(&self, change: &Change) -> bool {
        match (self, change) {
            (_, Change::Anything) => true,
            (Self::Read { path, .. } | Self::Excerpt { path, .. }, Change::File(changed)) => {
                is_same_file(path, changed)
            }
            (Self::Read { .. } | Self::Excerpt { .. }, Change::Products) => self.reads_a_log(),
            (Self::Search(search), Change::File(changed)) => search.may_cover(changed),
            (Self::Read { .. } | Self::Excerpt { .. } | Self::Search(_), _) => false,
            (Self::Run { command, .. }, Change::Products) if command.program == "git" => false,
            (Self::Run { is_check, .. }, Change::Products | Change::Records) => !is_check,
            (Self::Run { .. }, Change::File(_)) => true,
        }
    }

    /// Whether it reads the kind of file that a running program writes to.
    pub(super) fn reads_a_log(&self) -> bool {
        self.paths().iter().any(|path| {
            path.starts_with("/tmp/")
                || [".log", ".out", ".output"].iter().any(|end| path.ends_with(end))
        })
    }

    /// The words that may name what it reads.
    pub(super) fn paths(&self) -> &[String] {
        match self {
            Self::Read { path, .. } | Self::Excerpt { path, .. } => std::slice::from_ref(path),
            Self::Search(search) => &search.scope,
            Self::Run { command, .. } => &command.arguments,
        }
    }

    /// Whether `before` fetched some of what this does.
    pub(super) fn is_related_to(&self, before: &Self) -> bool {
        match (self, before) {
            (Self::Read { path, lines, .. }, Self::Read { path: earlier, lines: seen, .. }) => {
                lines.start < seen.end && seen.start < lines.end && is_same_file(path, earlier)
            }
            (Self::Excerpt { path, .. }, Self::Read { path: earlier, is_whole, .. }) => {
                *is_whole && is_same_file(path, earlier)
            }
            (Self::Excerpt { .. }, Self::Excerpt { .. }) => self == before,
            (Self::Search(search), Self::Search(earlier)) => search.is_within(earlier),
            (
                Self::Run { folder, command, part, .. },
                Self::Run { folder: place, command: earlier, part: seen, .. },
            ) => command == earlier && folder == place && (seen.is_empty() || seen == part),
            _ => false,
        }
    }
}

/// How much of one fetch the earlier ones had covered.
pub(super) struct Coverage<'a> {
    fetch: &'a Fetch,
    /// Of a read, the lines that no earlier one had.
    unseen: Vec<Range<u64>>,
}

impl<'a> Coverage<'a> {
    pub(super) fn of(fetch: &'a Fetch) -> Self {
        let unseen = match fetch {
            Fetch::Read { lines, .. } => vec![lines.clone()],
            _ => Vec::new(),
        };
        Self { fetch, unseen }
    }

    /// Takes in one more earlier fetch, and says whether this is a refetch by now.
    pub(super) fn add(&mut self, before: &Fetch) -> Option<Kind> {
        if !self.fetch.is_related_to(before) {
            return None;
        }
        match (self.fetch, before) {
            (Fetch::Read { lines, .. }, Fetch::Read { lines: seen, .. }) => {
                let sides = |part: &Range<u64>| {
                    [part.start..part.end.min(seen.start), part.start.max(seen.end)..part.end]
                };
                self.unseen =
                    self.unseen.iter().flat_map(sides).filter(|part| !part.is_empty()).collect();
                let unseen: u64 = self.unseen.iter().map(|part| part.end - part.start).sum();
                let again = lines.end - lines.start - unseen;
                // The next page often starts on the last line of the one before.
                (unseen == 0 || again >= unseen.max(2)).then_some(Kind::Read)
            }
            (Fetch::Excerpt { .. }, _) => Some(Kind::Read),
            (Fetch::Search(_), _) if self.fetch != before => Some(Kind::Search),
            _ => Some(Kind::Command),
        }
    }
}

/// `path` as seen from `folder`, with no `.` or `..` that can be resolved.
pub(super) fn joined(folder: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '~']) || path.get(1..2) == Some(":");
    let folder = if is_absolute { "" } else { folder };
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split(['/', '\\']).chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if folder.starts_with('/') || path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// Logs seldom say which folder a relative path starts from, so it matches any full path that ends so.
pub(super) fn is_same_file(one: &str, other: &str) -> bool {
    let ends = |full: &str, end: &str| {
        full.starts_with('/') && full.strip_suffix(end).is_some_and(|rest| rest.ends_with('/'))
    };
    one == other || ends(one, other) || ends(other, one)
}
