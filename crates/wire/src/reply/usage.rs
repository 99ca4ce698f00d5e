//! What a reply says was billed.

use poundwise_trace::{ModelUsage, ReportedUsage, Usage};
use serde::Deserialize;
use serde_json::Value;

/// The refusals that Anthropic bills even when they come before any output.
const BILLED_REFUSALS: [&str; 3] = ["bio", "frontier_llm", "reasoning_extraction"];

pub(super) fn read(native: &Value) -> Option<Usage> {
    if is_free_refusal(native) { Some(Usage::default()) } else { reported(&native["usage"]) }
}

/// Anthropic's totals cover only the iterations of type `message`.
pub(super) fn side_work(native: &Value) -> Vec<ModelUsage> {
    let iterations = native["usage"]["iterations"].as_array().into_iter().flatten();
    let side =
        iterations.filter(|part| part["type"] == "compaction" || part["type"] == "advisor_message");
    side.filter_map(|part| {
        let model = part["model"].as_str().or(native["model"].as_str())?.to_owned();
        Some(ModelUsage { model, usage: reported(part)? })
    })
    .collect()
}

fn is_free_refusal(native: &Value) -> bool {
    native["stop_reason"] == "refusal"
        && native["content"].as_array().is_none_or(Vec::is_empty)
        && !BILLED_REFUSALS.iter().any(|category| native["stop_details"]["category"] == *category)
}

/// A usage object that doesn't give the prompt's size tells us nothing.
fn reported(usage: &Value) -> Option<Usage> {
    usage["input_tokens"].as_u64().or(usage["prompt_tokens"].as_u64())?;
    ReportedUsage::deserialize(usage).ok().map(Usage::from)
}
