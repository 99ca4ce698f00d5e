//! The terms that calls use, and where else they appear.

use std::cell::Cell;

use poundwise_trace::{Block, Setup, ToolCall, ToolKind};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::terms::{Shape, scan};
use super::{Kind, Loss, Place};

/// Arguments that hold the text that an edit must match.
const MATCHED: [&str; 5] = ["old", "old_string", "old_str", "oldString", "old_text"];
/// Arguments that hold what a search looks for.
const SOUGHT: [&str; 2] = ["pattern", "query"];
/// Arguments that hold the model's own prose, which it could have worded in any other way.
const PROSE: [&str; 4] = ["description", "explanation", "justification", "intent"];
const MAX_QUOTE_CHARACTERS: usize = 160;

/// Every term that some call uses, numbered from 0.
#[derive(Debug, Default)]
pub(super) struct Needs {
    /// By the term's hash.
    terms: FxHashMap<u64, Term>,
    sieve: Sieve,
    searches: Cell<u32>,
}

/// A bit for the top of each term's hash. Few words are terms, and it turns most of the others
/// away sooner than the map would.
#[derive(Debug)]
struct Sieve(Box<[u64; 1 << 10]>);

impl Default for Sieve {
    fn default() -> Self {
        Self(Box::new([0; _]))
    }
}

impl Sieve {
    fn add(&mut self, hash: u64) {
        self.0[(hash >> 54) as usize] |= 1 << (hash >> 48 & 63);
    }

    fn may_hold(&self, hash: u64) -> bool {
        self.0[(hash >> 54) as usize] >> (hash >> 48 & 63) & 1 == 1
    }
}

#[derive(Debug)]
struct Term {
    number: usize,
    /// The newest search that has found it, so that a search lists it once.
    found_by: Cell<u32>,
}

/// One term of one call.
#[derive(Debug)]
pub(super) struct Need<'a> {
    pub(super) term: usize,
    kind: Kind,
    text: &'a str,
}

/// What a piece of an argument is for, which decides how much of it had to be seen first.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// Every word must be right.
    Matched,
    /// Names and phrases come from somewhere.
    Sought,
    /// A command or a path: names and file names do.
    Named,
    /// New text: only the names in it do.
    Written,
}

/// The texts that an edit can apply only if its file holds.
pub fn matched_texts(call: &ToolCall) -> impl Iterator<Item = &str> {
    let mut texts = Vec::new();
    strings("", &call.arguments, &mut |key, text| {
        let matched = pieces(call.kind, key, text).filter(|(used, _)| *used == Use::Matched);
        texts.extend(matched.map(|(_, piece)| piece));
    });
    texts.into_iter()
}

impl Need<'_> {
    pub(super) fn loss(&self, result: Place, call: &ToolCall, request: usize) -> Loss {
        let text = poundwise_present::text::shorten(self.text, MAX_QUOTE_CHARACTERS).into_owned();
        Loss {
            result_index: result.index,
            result: result.call_id.into(),
            needed_by: call.id.clone(),
            request,
            kind: self.kind,
            text,
        }
    }
}

impl Needs {
    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    /// Stops looking for the other terms. None may be added after that.
    pub(super) fn keep(&mut self, is_kept: &[bool]) {
        self.terms.retain(|_, term| is_kept[term.number]);
        self.terms.shrink_to_fit();
        self.sieve.0.fill(0);
        self.terms.keys().for_each(|hash| self.sieve.add(*hash));
    }

    /// Numbers the terms that this call could not have been made without.
    pub(super) fn add<'a>(&mut self, call: &'a ToolCall) -> Vec<Need<'a>> {
        let mut needs = Vec::new();
        if !matches!(call.kind, ToolKind::Other | ToolKind::ToolSearch) {
            strings("", &call.arguments, &mut |key, text| {
                for (used, piece) in pieces(call.kind, key, text) {
                    self.add_piece(used, piece, &mut needs);
                }
            });
        }
        needs
    }

    fn add_piece<'a>(&mut self, used: Use, piece: &'a str, needs: &mut Vec<Need<'a>>) {
        scan(piece, |shape, hash, place| {
            let term = &piece[place];
            let (kind, text) = match (used, shape) {
                (Use::Matched, Shape::Phrase) => (Kind::EditText, piece.trim()),
                (Use::Matched, Shape::Word) if term.len() > 2 && !is_number(term) => {
                    (Kind::EditText, piece.trim())
                }
                (Use::Sought, Shape::Phrase) => (Kind::Quote, piece.trim()),
                (Use::Sought | Use::Named, Shape::Compound) if !is_number(term) => {
                    (if term.contains('.') { Kind::Path } else { Kind::Identifier }, term)
                }
                (_, Shape::Word) if is_identifier(term) => (Kind::Identifier, term),
                _ => return,
            };
            self.sieve.add(hash);
            let new = Term { number: self.terms.len(), found_by: Cell::new(0) };
            needs.push(Need { term: self.terms.entry(hash).or_insert(new).number, kind, text });
        });
    }

    /// The numbered terms in this text, sorted and each once.
    pub(super) fn in_text(&self, text: &str) -> Vec<usize> {
        let mut terms = self.in_texts([text]);
        terms.sort_unstable();
        terms
    }

    /// The numbered terms in the tools and the system prompt, each once.
    pub(super) fn in_setup(&self, setup: &Setup) -> Vec<usize> {
        let tools = setup.tools.iter().flat_map(|tool| [&tool.description, &tool.schema]);
        self.in_texts(setup.system.iter().chain(tools).map(|text| &**text))
    }

    /// The numbered terms in a block, each once.
    pub(super) fn in_block(&self, block: &Block) -> Vec<usize> {
        match block {
            Block::User { text } | Block::Assistant { text } | Block::Thinking { text } => {
                self.in_texts([&**text])
            }
            Block::Result(result) => self.in_texts([&*result.text]),
            Block::Call(call) => {
                let mut texts = Vec::new();
                strings("", &call.arguments, &mut |_, text| texts.push(text));
                self.in_texts(texts)
            }
            Block::Other { .. } => Vec::new(),
        }
    }

    fn in_texts<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
        let search = self.searches.get() + 1;
        self.searches.set(search);
        let mut found = Vec::new();
        for text in texts {
            scan(text, |_, hash, _| {
                if self.sieve.may_hold(hash)
                    && let Some(term) = self.terms.get(&hash)
                    && term.found_by.replace(search) != search
                {
                    found.push(term.number);
                }
            });
        }
        found
    }
}

/// Visits every string in the arguments with the key that holds it.
fn strings<'a>(key: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a str)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items.iter().for_each(|item| strings(key, item, visit)),
        Value::Object(fields) => fields.iter().for_each(|(key, item)| strings(key, item, visit)),
        _ => {}
    }
}

/// An argument line by line, each with its use.
fn pieces<'a>(kind: ToolKind, key: &str, text: &'a str) -> impl Iterator<Item = (Use, &'a str)> {
    let is_patch = text.contains("*** Begin Patch");
    let is_shell = kind == ToolKind::Shell;
    let used = match kind {
        _ if PROSE.contains(&key) => None,
        ToolKind::Edit if MATCHED.contains(&key) => Some(Use::Matched),
        ToolKind::Search if SOUGHT.contains(&key) => Some(Use::Sought),
        ToolKind::Edit | ToolKind::Subagent if !key.to_lowercase().ends_with("path") => {
            Some(Use::Written)
        }
        _ => Some(Use::Named),
    };
    let mut in_document = false;
    text.lines().filter(move |_| used.is_some()).flat_map(move |line| {
        let used = match line.as_bytes().first() {
            Some(b' ' | b'-') if is_patch => Some(Use::Matched),
            Some(b'*') if is_patch => Some(Use::Named),
            _ if is_patch || in_document => Some(Use::Written),
            _ => used,
        };
        let pattern = (is_shell && used == Some(Use::Named)).then(|| grep_pattern(line)).flatten();
        in_document |= is_shell && line.contains("<<");
        used.map(|used| (used, line))
            .into_iter()
            .chain(pattern.map(|pattern| (Use::Sought, pattern)))
    })
}

/// The first quoted text after `grep` or `rg`. Parsing every command would cost more than the rest
/// of the rule together, and a wrong guess only compares a few more words.
fn grep_pattern(line: &str) -> Option<&str> {
    let arguments = &line[line.find("grep ").or_else(|| line.find("rg "))?..];
    let (quote, rest) = arguments[arguments.find(['"', '\''])?..].split_at(1);
    rest.split(quote).next()
}

/// A name that nobody would guess: it has an inner underscore or capital, or mixes in digits.
fn is_identifier(word: &str) -> bool {
    let word = word.trim_matches('_').as_bytes();
    let is_telling = |pair: &[u8]| {
        pair[1] == b'_' || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    word.len() >= 4 && word.windows(2).any(is_telling)
        || word.len() >= 7 && word.iter().any(u8::is_ascii_digit)
}

fn is_number(term: &str) -> bool {
    !term.contains(char::is_alphabetic)
}
