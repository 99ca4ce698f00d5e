//! Anthropic's context editing, by which the provider clears old tool results.

use poundwise_trace::Block;
use serde_json::{Value, json};

use super::Request;

/// The `anthropic-beta` feature that a request needs for it.
pub const CONTEXT_EDITING: &str = "context-management-2025-06-27";

/// The type of the edit, in a request and in its reply.
pub const CLEAR_RESULTS: &str = "clear_tool_uses_20250919";

impl Request<'_> {
    /// The provider keeps no state, so it is told on each request how many results to keep. That
    /// number grows with the conversation, and the same results stay cleared until the next batch.
    pub(super) fn clear_results(&mut self, count: usize) {
        let keep = self.results().skip(count).filter(|is_agents| *is_agents).count();
        let mut edit = json!({
            "type": CLEAR_RESULTS,
            "trigger": { "type": "tool_uses", "value": 1 },
            "keep": { "type": "tool_uses", "value": keep },
        });
        let searches = self.searches();
        if !searches.is_empty() {
            edit["exclude_tools"] = searches.into();
        }
        let mut edits = self.context_edits();
        edits.retain(|edit| edit["type"] != CLEAR_RESULTS);
        // Only the clearing of thinking may come first.
        let is_first = |edit: &&Value| edit["type"].to_string().contains("clear_thinking");
        edits.insert(edits.iter().take_while(is_first).count(), edit);
        self.root.set_within("context_management", "edits", Value::from(edits));
    }

    /// How many of the oldest results the provider is asked to clear whatever the prompt's size.
    pub fn cleared_results(&self) -> Option<usize> {
        let edit = self.context_edits().into_iter().find(|edit| edit["type"] == CLEAR_RESULTS)?;
        let keep = edit["keep"]["value"].as_u64().filter(|_| edit["trigger"]["value"] == 1)?;
        let agents = self.results().enumerate().filter(|(_, is_agents)| *is_agents);
        Vec::from_iter(agents).iter().rev().nth(keep as usize).map(|(index, _)| index + 1)
    }

    fn context_edits(&self) -> Vec<Value> {
        let edits = self.root.at("context_management").at("edits").elements();
        edits.map(|edit| edit.to_value()).collect()
    }

    /// For each result, whether the agent gave it and not the provider.
    fn results(&self) -> impl Iterator<Item = bool> {
        let blocks = self.prompt.blocks().zip(&self.places.blocks);
        blocks.filter(|(block, _)| matches!(block, Block::Result(_))).map(|(_, at)| !at.is_empty())
    }

    /// The agent's tools whose results have loaded others, which clearing would unload.
    fn searches(&self) -> Vec<&str> {
        let blocks = self.prompt.blocks().zip(&self.places.blocks);
        let loading = Vec::from_iter(blocks.filter_map(|(block, place)| match block {
            Block::Result(it) if !it.loaded_tools.is_empty() && !place.is_empty() => {
                Some(&it.call_id)
            }
            _ => None,
        }));
        let mut names = Vec::from_iter(self.prompt.blocks().filter_map(|block| match block {
            Block::Call(call) if loading.contains(&&call.id) => Some(&*call.name),
            _ => None,
        }));
        names.sort_unstable();
        names.dedup();
        names
    }
}
