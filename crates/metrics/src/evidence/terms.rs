//! Splits text into the terms that the evidence rule compares, in one pass.
//!
//! Terms ignore spacing and punctuation, so a line matches whether or not it has a gutter, a search
//! hit's prefix or JSON's escapes around it.

use std::ops::Range;

/// The first of the three bytes of every arrow, dash, curly quote and box-drawing character. Other
/// characters beyond ASCII count as letters.
const PUNCTUATION: u8 = 0xE2;

/// What a term is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Letters, digits and underscores.
    Word,
    /// Words joined by dots or hyphens, as in a file's name.
    Compound,
    /// Three words in a row on one line.
    Phrase,
}

/// Calls `found` with each term's shape, hash and place.
pub(super) fn scan(text: &str, mut found: impl FnMut(Shape, u64, Range<usize>)) {
    let bytes = text.as_bytes();
    let mut recent: [Option<(u64, usize)>; 2] = [None; 2];
    let mut compound: Option<(u64, usize)> = None;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        if byte == PUNCTUATION {
            at += 3;
            continue;
        }
        if !is_word(byte) {
            let is_escape = byte == b'\\' && matches!(bytes.get(at + 1), Some(b'n' | b't' | b'r'));
            at += 1 + usize::from(is_escape);
            if byte == b'\n' || (is_escape && bytes[at - 1] == b'n') {
                recent = [None; 2];
            }
            continue;
        }
        let (start, mut word) = (at, 0);
        while let Some(&byte) = bytes.get(at).filter(|&&byte| is_word(byte)) {
            word = mix(word, byte.into());
            at += 1;
        }
        found(Shape::Word, word, start..at);
        if let [Some((first, from)), Some((second, _))] = recent {
            found(Shape::Phrase, mix(mix(mix(1, first), second), word), from..at);
        }
        recent = [recent[1], Some((word, start))];
        let joined = compound.take().map(|(hash, from)| (mix(hash, word), from));
        match (bytes.get(at..at + 2), joined) {
            (Some(&[b'.' | b'-', next]), _) if is_word(next) => {
                compound = joined.or(Some((mix(2, word), start)));
            }
            (_, Some((hash, from))) => found(Shape::Compound, hash, from..at),
            _ => {}
        }
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || (!byte.is_ascii() && byte != PUNCTUATION)
}

fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
