//! Values that a variant file may write in more than one form.
//!
//! Serde's untagged enums would report every mistake as "did not match any variant", so each form
//! is chosen by the value's shape and keeps its own message.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use toml::Value;

use crate::keys::is_default;

/// How to shorten tool output.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compress {
    /// Shrinks known noise and regroups search hits. Everything else stays as it is.
    Selective,
    /// Cuts every long result to its start and end.
    Truncate,
    /// Pipes shell output through a program.
    #[serde(untagged)]
    Filter {
        /// The program and its arguments.
        command: Vec<String>,
        /// How long it may take on one result. The default is 10.
        #[serde(default, skip_serializing_if = "is_default")]
        timeout_seconds: Option<f64>,
    },
}

impl<'de> Deserialize<'de> for Compress {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            deny_unknown_fields,
            expecting = "\"selective\", \"truncate\" or { command = [...] }"
        )]
        struct Filter {
            command: Vec<String>,
            timeout_seconds: Option<f64>,
        }
        match Value::deserialize(deserializer)? {
            Value::String(name) if name == "selective" => Ok(Self::Selective),
            Value::String(name) if name == "truncate" => Ok(Self::Truncate),
            Value::String(name) => Err(Error::unknown_variant(&name, &["selective", "truncate"])),
            other => convert(other).map(|Filter { command, timeout_seconds }| Self::Filter {
                command,
                timeout_seconds,
            }),
        }
    }
}

/// What a file of the variant holds.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Content {
    /// A file to copy. Loading a variant replaces it with its text.
    File(PathBuf),
    /// The text itself.
    Text {
        /// The text.
        text: String,
    },
}

impl Content {
    /// The text, which every file of a loaded or resolved variant has.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::File(_) => None,
            Self::Text { text } => Some(text),
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a file's path or { text = \"...\" }")]
        struct Inline {
            text: String,
        }
        match Value::deserialize(deserializer)? {
            Value::String(path) => Ok(Self::File(path.into())),
            other => convert(other).map(|Inline { text }| Self::Text { text }),
        }
    }
}

/// One swap of text in the system prompt or a tool's description.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "{ old = \"...\", new = \"...\" }")]
pub struct Replacement {
    /// The tool whose description changes. Without it, `old` is looked for everywhere.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    /// The text to find. Without it, the whole description or system prompt is replaced.
    #[serde(skip_serializing_if = "is_default")]
    pub old: Option<String>,
    /// A file that holds `old`.
    #[serde(skip_serializing_if = "is_default")]
    pub old_file: Option<PathBuf>,
    /// The text to put in its place.
    #[serde(skip_serializing_if = "is_default")]
    pub new: Option<String>,
    /// A file that holds `new`.
    #[serde(skip_serializing_if = "is_default")]
    pub new_file: Option<PathBuf>,
}

/// One value, or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

/// Globs by the group's name, or a list with one group per glob.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) enum Namespaces {
    Named(BTreeMap<String, OneOrMany<String>>),
    Listed(OneOrMany<String>),
}

pub(crate) fn lifetime_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "enum": ["5m", "1h", "in_memory", "24h", "30m", "12h"] })
}

pub(crate) fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    list(Value::deserialize(deserializer)?)
}

pub(crate) fn namespaces<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, Vec<String>>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Table(groups) => {
            groups.into_iter().map(|(name, globs)| Ok((name, list(globs)?))).collect()
        }
        globs => {
            let mut groups = BTreeMap::<String, Vec<String>>::new();
            for glob in list::<String, D::Error>(globs)? {
                let words = glob.split(|c: char| !c.is_ascii_alphanumeric());
                let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
                groups
                    .entry(if name.is_empty() { "tools".into() } else { name })
                    .or_default()
                    .push(glob);
            }
            Ok(groups)
        }
    }
}

fn list<T: DeserializeOwned, E: Error>(value: Value) -> Result<Vec<T>, E> {
    if value.is_array() { convert(value) } else { convert(value).map(|one| vec![one]) }
}

fn convert<T: DeserializeOwned, E: Error>(value: Value) -> Result<T, E> {
    value.try_into().map_err(|error: toml::de::Error| E::custom(error.message()))
}
