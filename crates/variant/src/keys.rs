//! The keys of a variant. An absent key leaves the harness as it is.

use std::collections::BTreeMap;

use poundwise_trace::Lifetime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::forms::{self, Compress, Content, Replacement};

/// One configuration of a harness.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of a variant's keys")]
pub struct Variant {
    /// The prompt cache.
    #[serde(skip_serializing_if = "is_default")]
    pub cache: Cache,
    /// Which tools are in the prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Tools,
    /// How files are shown.
    #[serde(skip_serializing_if = "is_default")]
    pub view: View,
    /// How tool output is shown.
    #[serde(skip_serializing_if = "is_default")]
    pub output: Output,
    /// The system prompt and the tools' descriptions.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: PromptText,
    /// Earlier tool results.
    #[serde(skip_serializing_if = "is_default")]
    pub history: History,
    /// Background jobs.
    #[serde(skip_serializing_if = "is_default")]
    pub background: Background,
    /// The model for each kind of subagent.
    #[serde(skip_serializing_if = "is_default")]
    pub subagents: Subagents,
    /// How requests travel to the provider.
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Option<Transport>,
    /// Another main model.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// Another reasoning effort for the main model.
    #[serde(skip_serializing_if = "is_default")]
    pub effort: Option<String>,
    /// Another harness, written as in an experiment.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub agent: Option<toml::Value>,
    /// Further arguments for the harness.
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    /// Further environment variables for the harness.
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// Files to put in the workspace, or under `~/` in the harness's home, by destination.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, Content>,
    /// The git revision of your own harness.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: Option<String>,
}

/// The prompt cache.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`cache.breakpoints` or `cache.ttl`")]
pub struct Cache {
    /// Where cache marks go.
    #[serde(skip_serializing_if = "is_default")]
    pub breakpoints: Option<Breakpoints>,
    /// How long entries live.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(schema_with = "forms::lifetime_schema")]
    pub ttl: Option<Lifetime>,
}

/// Where cache marks go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Breakpoints {
    /// Nowhere, so nothing is cached.
    None,
    /// On the newest message.
    LastMessage,
    /// On recent rounds and the user's request, then on the system prompt and tools if any are left.
    MessagesFirst,
    /// On the tools, the system prompt and the two newest messages.
    Rolling,
}

/// Which tools are in the prompt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `tools.defer`")]
pub struct Tools {
    /// Globs for the names of tools that stay out of the prompt until a search finds them.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "forms::one_or_many")]
    #[schemars(with = "forms::OneOrMany<String>")]
    pub defer: Vec<String>,
    /// Groups of deferred tools: globs by the group's name, or a list with one group per glob.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "forms::namespaces")]
    #[schemars(with = "forms::Namespaces")]
    pub namespaces: BTreeMap<String, Vec<String>>,
    /// The size of all deferred tools' definitions, for replaying logs that lack them.
    #[serde(skip_serializing_if = "is_default")]
    pub deferred_tokens: Option<u64>,
    /// Who searches the deferred tools.
    #[serde(skip_serializing_if = "is_default")]
    pub search: Option<Search>,
}

/// Who searches the deferred tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Search {
    /// The provider.
    Server,
    /// The harness, by shared words.
    ClientBm25,
    /// The harness, by meaning.
    ClientEmbedding,
}

/// How files are shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`view.line_numbers`")]
pub struct View {
    /// Whether file views keep their line numbers.
    #[serde(skip_serializing_if = "is_default")]
    pub line_numbers: Option<bool>,
}

/// How tool output is shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`output.compress`")]
pub struct Output {
    /// How to shorten it.
    #[serde(skip_serializing_if = "is_default")]
    pub compress: Option<Compress>,
    /// How many bytes of a result `truncate` keeps. The default is 1,000.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_bytes: Option<usize>,
}

/// The system prompt and the tools' descriptions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`prompt.replace` or `prompt.remove_tokens`")]
pub struct PromptText {
    /// Text to swap, in order.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "forms::one_or_many")]
    #[schemars(with = "forms::OneOrMany<Replacement>")]
    pub replace: Vec<Replacement>,
    /// How many tokens shorter the prompt gets, for replaying logs that lack it.
    #[serde(skip_serializing_if = "is_default")]
    pub remove_tokens: Option<u64>,
}

/// Earlier tool results.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`history.mask`")]
pub struct History {
    /// How many of the newest tool results stay whole.
    #[serde(skip_serializing_if = "is_default")]
    pub mask: Option<usize>,
}

/// Background jobs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`background.delivery`")]
pub struct Background {
    /// How a finished job's result reaches the model.
    #[serde(skip_serializing_if = "is_default")]
    pub delivery: Option<Delivery>,
}

/// How a finished job's result reaches the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    /// A notice says that it finished, and the model fetches the result.
    #[default]
    Notify,
    /// The notice carries the result.
    Inline,
}

/// The model for each kind of subagent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a model for `search`, `run` or `summarize`")]
pub struct Subagents {
    /// For searching the code.
    #[serde(skip_serializing_if = "is_default")]
    pub search: Option<String>,
    /// For running commands.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Option<String>,
    /// For summarising.
    #[serde(skip_serializing_if = "is_default")]
    pub summarize: Option<String>,
}

/// How requests travel to the provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// One HTTP request each.
    #[default]
    Http,
    /// One connection for the whole run.
    WebSocket,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
