//! Context that Claude Code adds to the prompt.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::Block;

/// Attachments that only the user sees.
const HIDDEN: &[&str] = &["hook_system_message", "hook_non_blocking_error", "command_permissions"];

/// The fields whose strings reach the model.
const SHOWN: &[&str] =
    &["filename", "content", "snippet", "prompt", "addedLines", "addedBlocks", "files", "newDate"];

/// The attachment as it was `rendered` or, in older logs, without the sentences put around it.
pub(super) fn block(attachment: Option<&RawValue>, rendered: Option<&RawValue>) -> Option<Block> {
    let value: Value = serde_json::from_str(rendered.or(attachment)?.get()).ok()?;
    let mut text = String::new();
    if let Value::Array(parts) = &value {
        parts.iter().for_each(|part| append_strings(&part["content"], &mut text));
    } else if HIDDEN.iter().all(|hidden| value["type"] != *hidden) {
        SHOWN.iter().for_each(|field| append_strings(&value[field], &mut text));
        if !text.is_empty() {
            text = format!("<system-reminder>\n{text}</system-reminder>");
        }
    }
    (!text.is_empty()).then(|| Block::User { text: text.trim_end().into() })
}

fn append_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(words) if !words.is_empty() => text.extend([words, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| append_strings(item, text)),
        Value::Object(fields) => fields.values().for_each(|field| append_strings(field, text)),
        _ => {}
    }
}
