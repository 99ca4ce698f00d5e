//! What the built-in agent says about background jobs. Other agents run a script's jobs in the
//! foreground.

use poundwise_trace::{Block, ToolCall};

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
