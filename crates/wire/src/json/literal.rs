//! String literals, decoded only when someone looks.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use poundwise_trace::Text;
use serde::de::{Deserializer, Visitor};
use serde_json::Value;

/// A string as it was written, quotes included.
#[derive(Debug)]
pub(crate) struct Literal<'a> {
    raw: Cow<'a, str>,
    decoded: OnceLock<Text>,
}

impl<'a> Literal<'a> {
    pub(super) fn new(raw: &'a str) -> Self {
        Self { raw: raw.into(), decoded: OnceLock::new() }
    }

    pub(super) fn encode(text: Text) -> Self {
        Self { raw: Value::from(&*text).to_string().into(), decoded: text.into() }
    }

    pub(super) fn raw(&self) -> &str {
        &self.raw
    }

    pub(super) fn as_str(&self) -> &str {
        plain(&self.raw).unwrap_or_else(|| self.text())
    }

    pub(super) fn text(&self) -> &Text {
        self.decoded.get_or_init(|| decode(&self.raw))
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
