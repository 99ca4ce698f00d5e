//! What a model answered, and the readers that find it in a stream or a whole body.

mod assembler;
mod reader;
mod usage;

use poundwise_trace::{Block, ModelUsage, ToolCall, Usage};
use serde_json::Value;

pub use assembler::Assembler;
pub use reader::ReplyReader;

use crate::Failure;
use crate::request::CLEAR_RESULTS;

/// Why the model stopped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// It finished its turn.
    EndTurn,
    /// It waits for tool results.
    ToolUse,
    /// It ran into the output limit, so its last call may be cut short.
    MaxTokens,
    /// The provider paused a long turn: send the reply back to continue.
    Pause,
    /// It, or a content filter, refused.
    Refusal,
    /// The window filled up while it wrote.
    ContextFull,
    /// Any other reason, by the provider's name. Its calls should not be run.
    Other(String),
}

/// What a model answered, as far as it got.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// The provider's id for it.
    pub id: Option<String>,
    /// The model that answered.
    pub model: Option<String>,
    /// Text, reasoning and calls, with any tool search that the provider ran.
    pub blocks: Vec<Block>,
    /// What had been written of a further block, when a stream broke off.
    pub unfinished: String,
    /// What was billed, if the provider said.
    pub usage: Option<Usage>,
    /// Work that the provider billed on top of `usage`: compaction, and advisor models.
    pub side_usage: Vec<ModelUsage>,
    /// How it ended: complete, or broken off.
    pub end: Result<Stop, Failure>,
    /// The body that the provider would have sent without streaming.
    pub native: Value,
}

impl Reply {
    /// A request that failed before the model began.
    pub fn failed(failure: Failure) -> Self {
        Self {
            id: None,
            model: None,
            blocks: Vec::new(),
            unfinished: String::new(),
            usage: None,
            side_usage: Vec::new(),
            end: Err(failure),
            native: Value::Null,
        }
    }

    /// What the model said, without its reasoning and calls.
    pub fn words(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match block {
            Block::Assistant { text } => Some(text.trim()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// Whether the provider says that it cleared tool results from the prompt.
    pub fn has_cleared_results(&self) -> bool {
        let edits = self.native["context_management"]["applied_edits"].as_array();
        edits.into_iter().flatten().any(|edit| {
            edit["type"] == CLEAR_RESULTS && edit["cleared_tool_uses"].as_u64() > Some(0)
        })
    }

    /// The calls that the agent must answer, which leaves out those that the provider ran itself.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        let answered = |id: &str| {
            self.blocks.iter().any(|block| matches!(block, Block::Result(r) if r.call_id == id))
        };
        self.blocks.iter().filter_map(move |block| match block {
            Block::Call(call) if !answered(&call.id) && !call.id.starts_with("srvtoolu_") => {
                Some(call)
            }
            _ => None,
        })
    }
}
