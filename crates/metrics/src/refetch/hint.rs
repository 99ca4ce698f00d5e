//! A cheap test, on unparsed text, that an earlier call could have fetched the same thing.
//!
//! It only saves work: a call that passes is still parsed and judged in full.

use poundwise_trace::ToolKind;

use super::programs::{SEARCHERS, VIEWERS, only_changes};

/// Words that an earlier fetch of the same thing must have had.
pub(super) enum Hint<'a> {
    /// A file's name.
    File(&'a str),
    /// Any of the words of a search.
    Search(Vec<&'a str>),
    /// All the words of a command, before any filter.
    Command(Vec<&'a str>),
}

impl<'a> Hint<'a> {
    /// `None` if the call can't be a refetch.
    pub(super) fn of(kind: ToolKind, subject: &'a str) -> Option<Self> {
        match kind {
            ToolKind::Read => Some(Self::File(file_name(subject))),
            ToolKind::Search => Some(Self::search(subject)),
            ToolKind::Mcp => Some(Self::Command(vec![subject])),
            ToolKind::Shell => Self::of_command(subject),
            _ => None,
        }
    }

    fn of_command(text: &'a str) -> Option<Self> {
        let is_preamble = |part: &str| {
            ["cd ", "echo ", "export ", "printf ", "#"].iter().any(|start| part.starts_with(start))
        };
        let mut parts = text.split(unquoted(&['&', ';', '\n'])).map(str::trim_start);
        let first = parts.find(|part| !part.is_empty() && !is_preamble(part))?;
        let words = first
            .split(unquoted(&['|', '>', '<']))
            .next()?
            .split([' ', '"', '\''])
            .take_while(|word| *word != "--jq");
        let mut words: Vec<&str> =
            words.filter(|word| word.contains(char::is_alphabetic)).collect();
        let program = *words.first()?;
        if only_changes(program, words.get(1).copied()) {
            return None;
        }
        Some(if SEARCHERS.contains(&program) {
            Self::search(first.strip_prefix(program).unwrap_or(first))
        } else if VIEWERS.contains(&program) {
            words.retain(|word| !word.starts_with('-'));
            Self::File(file_name(words.last()?))
        } else {
            Self::Command(words)
        })
    }

    fn search(text: &'a str) -> Self {
        let terms = text.split(' ').filter(|term| !term.starts_with('-') && !term.contains('/'));
        let words = terms.flat_map(|term| term.split(|c: char| !c.is_alphanumeric()));
        Self::Search(
            words.filter(|word| word.len() > 2 && !matches!(*word, "head" | "grep")).collect(),
        )
    }

    /// Whether an edit to some file can leave the answer as it was.
    pub(super) fn outlives_edits(&self) -> bool {
        !matches!(self, Self::Command(_))
    }

    pub(super) fn fits(&self, kind: ToolKind, subject: &str) -> bool {
        let is_shell = kind == ToolKind::Shell;
        match self {
            Self::File(name) => (is_shell || kind == ToolKind::Read) && subject.contains(name),
            Self::Search(words) => {
                let searches = kind == ToolKind::Search
                    || (is_shell && SEARCHERS.iter().any(|name| subject.contains(name)));
                // A narrower pattern may extend a word of the earlier one.
                let shares = |word: &&str| subject.contains(&word[..word.floor_char_boundary(4)]);
                searches && (words.is_empty() || words.iter().any(shares))
            }
            Self::Command(words) => words.iter().rev().all(|word| subject.contains(word)),
        }
    }
}

/// Matches these characters outside quotes. A line's end closes a quote, as comments leave some open.
fn unquoted(separators: &'static [char]) -> impl FnMut(char) -> bool {
    let mut quote = None;
    move |character| {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if character == open || character == '\n' => quote = None,
            _ => {}
        }
        quote.is_none() && separators.contains(&character)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
