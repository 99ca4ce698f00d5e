//! String literals, decoded only when someone looks and encoded only when they are written.

use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use poundwise_trace::Text;
use serde::de::{Deserializer, Visitor};
use twox_hash::XxHash3_128;

/// A shorter literal is quicker to decode than to look up.
const WORTH_REMEMBERING: usize = 256;

#[derive(Debug)]
pub(crate) enum Literal<'a> {
    /// As it was written, quotes included.
    Read {
        raw: &'a str,
        decoded: OnceLock<Text>,
    },
    New(Text),
}

/// Long literals that have been decoded, by their hash. Each request repeats those of the last, so
/// this saves most of the decoding, and lets all prompts share one copy of each text.
#[derive(Debug, Default)]
pub(crate) struct Decoded(HashMap<u128, Text>);

impl<'a> Literal<'a> {
    pub(super) fn read(raw: &'a str, known: &mut Decoded) -> Self {
        // Images and encrypted reasoning have no escapes, and nobody looks at them.
        if raw.len() < WORTH_REMEMBERING || plain(raw).is_some() {
            return Self::Read { raw, decoded: OnceLock::new() };
        }
        let text =
            known.0.entry(XxHash3_128::oneshot(raw.as_bytes())).or_insert_with(|| decode(raw));
        Self::Read { raw, decoded: text.clone().into() }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Read { raw, .. } => out.extend_from_slice(raw.as_bytes()),
            Self::New(text) => {
                serde_json::to_writer(out, text).expect("writing to memory can't fail")
            }
        }
    }

    pub(super) fn as_str(&self) -> &str {
        match self {
            Self::Read { raw, .. } => plain(raw).unwrap_or_else(|| self.text()),
            Self::New(text) => text,
        }
    }

    pub(super) fn text(&self) -> &Text {
        match self {
            Self::Read { raw, decoded } => {
                decoded.get_or_init(|| plain(raw).map_or_else(|| decode(raw), Text::from))
            }
            Self::New(text) => text,
        }
    }
}

/// The content of a literal that has no escapes.
pub(super) fn plain(raw: &str) -> Option<&str> {
    memchr::memchr(b'\\', raw.as_bytes()).is_none().then(|| &raw[1..raw.len() - 1])
}

/// Reads a literal as bytes, because agents that cut text in JavaScript send half a surrogate
/// pair, which `serde_json` refuses as a string. A malformed escape is the provider's to refuse,
/// so that literal stands for itself.
pub(super) fn decode(raw: &str) -> Text {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = Text;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
            Ok(str::from_utf8(bytes)
                .map_or_else(|_| String::from_utf8_lossy(bytes).into(), Text::from))
        }
    }

    serde_json::Deserializer::from_str(raw).deserialize_bytes(Lossy).unwrap_or_else(|_| raw.into())
}
