//! One request as a lever sees it, and the changes that a lever may ask for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Block, Provider, Setup, Text};

/// What stands for a provider's own words in place of a result that it has cleared.
const CLEARED: &str = "[The provider has cleared this result.]";

/// One request, free of any provider's syntax.
#[derive(Debug, Clone, PartialEq)]
pub struct Prompt {
    /// Whose rules apply.
    pub provider: Provider,
    /// The model asked for.
    pub model: String,
    /// The reasoning effort asked for.
    pub effort: Option<String>,
    /// The efforts that messages within the conversation switch to. They win over `effort`, and
    /// keep the cache.
    pub later_efforts: Vec<String>,
    /// Tools and system prompt.
    pub setup: Setup,
    /// The conversation.
    pub messages: Vec<Message>,
    /// The cache marks, in prompt order.
    pub marks: Vec<Mark>,
    /// The lifetime asked for the request as a whole, as OpenAI's APIs allow.
    pub lifetime: Option<Lifetime>,
    /// How many leading messages the provider holds behind `previous_response_id`. They are here
    /// to be read, and can't be edited.
    pub held_messages: usize,
}

impl Prompt {
    /// The blocks of all messages, in order.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> + Clone {
        self.messages.iter().flat_map(|message| &message.blocks)
    }

    /// The prompt as the provider would get it after these edits.
    #[must_use]
    pub fn edited(mut self, edits: Vec<Edit>) -> Self {
        for edit in edits {
            let tools = self.setup.tools.iter_mut();
            match edit {
                Edit::Result { call_id, text, .. } => {
                    for block in self.messages.iter_mut().flat_map(|message| &mut message.blocks) {
                        if let Block::Result(result) = block
                            && result.call_id == call_id
                        {
                            result.text = text.clone();
                        }
                    }
                }
                Edit::ClearResults(count) => {
                    let blocks = self.messages.iter_mut().flat_map(|message| &mut message.blocks);
                    let results = blocks.filter_map(|block| match block {
                        Block::Result(result) => Some(result),
                        _ => None,
                    });
                    let cleared = Text::from(CLEARED);
                    for result in results.take(count).filter(|it| it.loaded_tools.is_empty()) {
                        let text = std::mem::replace(&mut result.text, cleared.clone());
                        result.before_lever.get_or_insert(text);
                    }
                }
                Edit::Marks(marks) => self.marks = marks,
                Edit::Lifetime(lifetime) => {
                    self.lifetime = Some(lifetime);
                    self.marks.iter_mut().for_each(|mark| mark.lifetime = lifetime)
                }
                Edit::DeferTools { names, .. } => {
                    tools.for_each(|tool| tool.deferred |= names.contains(&tool.name))
                }
                Edit::DropTools(names) => {
                    self.setup.tools.retain(|tool| !names.contains(&tool.name))
                }
                Edit::System { index, text } => self.setup.system[index] = text,
                Edit::Description { tool: name, text } => {
                    tools
                        .filter(|tool| tool.name == name)
                        .for_each(|tool| tool.description = text.clone());
                }
                Edit::Model(model) => self.model = model,
                Edit::Effort(effort) => {
                    self.later_efforts.fill(effort.clone());
                    self.effort = Some(effort);
                }
            }
        }
        self
    }
}

/// One turn of a conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    /// Who speaks. Tool results are the user's.
    pub role: Role,
    /// What is said.
    pub blocks: Vec<Block>,
}

/// Who speaks in a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The user or the harness.
    User,
    /// The model.
    Assistant,
}

/// The end of one part of a prompt. Positions sort in prompt order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// The tool with this index.
    Tool(usize),
    /// The system block with this index.
    System(usize),
    /// The block with this index, counting through all messages.
    Block(usize),
}

/// How long a cache entry lives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Lifetime {
    /// Anthropic's default.
    #[serde(rename = "5m")]
    FiveMinutes,
    /// Anthropic's long lifetime.
    #[serde(rename = "1h")]
    OneHour,
    /// OpenAI before GPT-5.6: five to ten idle minutes.
    #[serde(rename = "in_memory")]
    InMemory,
    /// OpenAI before GPT-5.6: extended retention.
    #[serde(rename = "24h")]
    OneDay,
    /// OpenAI's default from GPT-5.6.
    #[serde(rename = "30m")]
    ThirtyMinutes,
    /// OpenAI's long lifetime from GPT-5.6.
    #[serde(rename = "12h")]
    TwelveHours,
}

/// A request to cache the prompt up to a position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The last part to cache.
    pub at: Position,
    /// For how long.
    pub lifetime: Lifetime,
}

/// The full text behind a shortened result, which the caller stores where the agent can read it.
#[derive(Debug, Clone, PartialEq)]
pub struct Original {
    /// The path that the shortened result names.
    pub path: String,
    /// The full payload.
    pub text: Text,
}

/// One change to a request.
#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    /// Replaces the text of a tool result.
    Result {
        /// The call that the result answers.
        call_id: String,
        /// The whole new text, envelope included.
        text: Text,
        /// What to store, if the new text points to it.
        original: Option<Original>,
    },
    /// Has the provider clear this many of the oldest tool results, but for those that load tools.
    /// The request still holds them, so thinking that is bound to them stays valid.
    ClearResults(usize),
    /// Replaces all cache marks.
    Marks(Vec<Mark>),
    /// Sets the lifetime of every mark, or of the request as a whole.
    Lifetime(Lifetime),
    /// Keeps tools out of the prompt until a search finds them.
    DeferTools {
        /// The tools to defer.
        names: Vec<String>,
        /// Groups of those tools, by the group's name.
        namespaces: BTreeMap<String, Vec<String>>,
        /// Whether to add the provider's search tool, because the agent offers none.
        add_search: bool,
    },
    /// Removes the tools with these names.
    DropTools(Vec<String>),
    /// Replaces a system block.
    System {
        /// Which block.
        index: usize,
        /// Its new text.
        text: Text,
    },
    /// Replaces a tool's description.
    Description {
        /// Which tool.
        tool: String,
        /// Its new description.
        text: Text,
    },
    /// Asks for another model.
    Model(String),
    /// Asks for another reasoning effort.
    Effort(String),
}
