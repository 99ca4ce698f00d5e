//! How many tokens a text is.

use poundwise_trace::{Block, Provider, ToolDef};
use serde_json::Value;

use crate::ModelName;

/// The exact count under OpenAI's o200k vocabulary. The first call takes about 40 ms.
pub fn count(text: &str) -> u64 {
    bpe_openai::o200k_base().count(text) as u64
}

/// Counts tokens as one model would.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Counter {
    ratio: f64,
}

impl Counter {
    /// The counter for a model when no log is at hand to calibrate on.
    pub fn for_model(model: &str) -> Self {
        let name = ModelName::new(model);
        let ratio = match name.provider() {
            Some(Provider::Anthropic) if name.version().is_some_and(|v| v < (4, 7)) => 1.22,
            Some(Provider::Anthropic) => 1.6,
            _ => 1.0,
        };
        Self { ratio }
    }

    /// The tokens in a text.
    pub fn text(&self, text: &str) -> u64 {
        (count(text) as f64 * self.ratio).round() as u64
    }

    /// The tokens in a block's text, without the provider's framing.
    pub fn block(&self, block: &Block) -> u64 {
        match block {
            Block::User { text } | Block::Assistant { text } | Block::Thinking { text } => {
                self.text(text)
            }
            Block::Call(call) => self.text(&call.name) + self.arguments(&call.arguments),
            Block::Result(result) => self.text(&result.text),
            Block::Other { .. } => 0,
        }
    }

    /// The tokens in a tool's definition.
    pub fn tool(&self, tool: &ToolDef) -> u64 {
        self.text(&tool.name) + self.text(&tool.description) + self.text(&tool.schema)
    }

    /// Models write string arguments as they are, without JSON's escapes.
    fn arguments(&self, arguments: &Value) -> u64 {
        let value = |value: &Value| match value {
            Value::String(text) => self.text(text),
            other => self.text(&other.to_string()),
        };
        match arguments {
            Value::Object(fields) => fields.iter().map(|(key, v)| self.text(key) + value(v)).sum(),
            other => value(other),
        }
    }
}
