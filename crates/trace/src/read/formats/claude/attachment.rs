//! Context that Claude Code adds to the prompt, which its log holds unrendered.

use serde_json::Value;

use crate::Block;

/// Attachments that only the user sees.
const HIDDEN: &[&str] = &["hook_system_message", "hook_non_blocking_error", "command_permissions"];

/// The fields whose strings reach the model.
const SHOWN: &[&str] =
    &["filename", "content", "snippet", "prompt", "addedLines", "addedBlocks", "files", "newDate"];

/// The attachment's words, without the sentences that Claude Code puts around them.
pub(super) fn block(attachment: &Value) -> Option<Block> {
    if HIDDEN.iter().any(|hidden| attachment["type"] == *hidden) {
        return None;
    }
    let mut text = String::new();
    for field in SHOWN {
        append_strings(&attachment[field], &mut text);
    }
    let text =
        (!text.is_empty()).then(|| format!("<system-reminder>\n{text}</system-reminder>"))?;
    Some(Block::User { text: text.into() })
}

fn append_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(words) if !words.is_empty() => text.extend([words, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| append_strings(item, text)),
        Value::Object(fields) => fields.values().for_each(|field| append_strings(field, text)),
        _ => {}
    }
}
