//! Maps a script's calls onto whichever tools a request offers.

use poundwise_trace::{Block, ToolCall};
use poundwise_wire::ToolStyle;
use serde_json::{Value, json};

use crate::offer::Offer;
use crate::script::Call;

/// A call in one agent's terms.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Invocation {
    /// The tool's name in the prompt.
    pub name: String,
    /// An object, or a string for a free-form tool.
    pub arguments: Value,
}

/// Whether a request that starts a conversation is a side request, such as one for a title.
pub(crate) fn is_side_request(offer: Offer) -> bool {
    offer.forms.is_empty()
}

/// Whether subagents can be started. If not, their steps become the caller's own.
pub(crate) fn has_subagents(offer: Offer) -> bool {
    offer.tool("subagent").is_some()
}

/// The agent's way to make a call. The tool may be deferred, or not offered until a search finds
/// it. `wait` never comes here.
pub(crate) fn translate(call: &Call, _offer: Offer) -> Invocation {
    let ToolCall { name, arguments, .. } = call.builtin();
    Invocation { name, arguments: Value::clone(&arguments) }
}

/// The agent's own way to search for the tool called `_name`, if it has one.
pub(crate) fn search(_name: &str, query: &str, offer: Offer) -> Option<Invocation> {
    let offered = offer.styled(ToolStyle::ClientSearch).is_some() || offer.is_loaded("tool_search");
    offered.then(|| Invocation { name: "tool_search".into(), arguments: json!({ "query": query }) })
}

/// The call with which the agent must be told that the work is done, if words are not enough.
pub(crate) fn finish(_offer: Offer) -> Option<Invocation> {
    None
}

/// What a block tells of a background job. If no job is ever `Started`, `wait` is skipped.
pub(crate) enum JobNews {
    Started(u64),
    /// The agent says that it has finished, but not with what result.
    Finished(u64),
    /// Its whole result is in the conversation.
    Read(u64),
}

/// `call` is the call that the block answers, if it is a result.
pub(crate) fn job_news(block: &Block, call: Option<&ToolCall>) -> Option<JobNews> {
    let number = |text: &str, before, after| {
        text.trim().strip_prefix(before)?.strip_suffix(after)?.parse().ok()
    };
    match (block, call) {
        (Block::User { text }, _) => number(text, "Job ", " finished.").map(JobNews::Finished),
        (Block::Result(result), Some(call)) if call.name == "read_job" => {
            let id = call.arguments["id"].as_u64()?;
            let is_running = result.text.starts_with(&format!("Job {id} is still running"));
            (!is_running).then_some(JobNews::Read(id))
        }
        (Block::Result(result), Some(call)) if call.arguments["background"] == true => {
            number(&result.text, "Started job ", ".").map(JobNews::Started)
        }
        _ => None,
    }
}
