//! `history.mask`: replaces an old tool result with a pointer to it.

use std::borrow::Cow;

use poundwise_billing::ModelName;
use poundwise_trace::{Original, Provider, Text, ToolResult};

use crate::{Changes, Class, Definition, Endpoint, Mode, notice, refuse};

pub(super) const LEVER: Definition = Definition {
    key: "history.mask",
    is_set: |variant| variant.history.mask.is_some(),
    class: Class::Hides,
    changes: Changes::OldResults(|variant, old| {
        let keep = variant.history.mask.map_or(usize::MAX, |keep| keep as usize);
        old.count.saturating_sub(keep.max(old.unanswered))
    }),
    modes: Mode::ALL,
    check: |variant, _| {
        refuse(variant.history.mask == Some(0), "history.mask", "must keep at least 1 result")
    },
    obstacle: |_, Endpoint { model, .. }| {
        let name = ModelName::new(model);
        (name.provider() == Some(Provider::Anthropic) && name.version() >= Some((5, 1))).then(|| format!(
            "edits earlier messages, which {model} refuses because its thinking is bound to them; use `history.clear`"
        ))
    },
    lack: |_, log| log.lacks_messages(),
    setting: |_, _| None,
};

const MASKED: &str = "Old output omitted";

pub(crate) fn placeholder(result: &ToolResult, originals: &str) -> Option<(Text, Original)> {
    // Masking a search result would unload the tools that it found.
    if !result.loaded_tools.is_empty() {
        return None;
    }
    // A result in an unknown envelope, such as an MCP server's JSON, goes as a whole.
    let payload = result.payload_text().unwrap_or(Cow::Borrowed(&result.text));
    let path = notice::path(originals, &payload);
    let line = notice::line(MASKED, &path);
    if !notice::is_worth(&line, &payload) {
        return None;
    }
    let end = if payload.ends_with('\n') { "\n" } else { "" };
    let line = line + end;
    let text = result.with_payload(&line).unwrap_or(line);
    Some((text.into(), notice::original(path, &payload, result)))
}
