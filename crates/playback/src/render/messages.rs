//! Replies of the Anthropic Messages API.

use poundwise_wire::{CLEAR_RESULTS, ToolStyle};
use serde_json::{Value, json};

use super::{Draft, list, pieces, with};
use crate::player::Search;
use crate::rules::signature;

pub(super) fn native(draft: &Draft) -> Value {
    let Draft { turn, usage, offer, .. } = draft;
    let thinking = turn.thinking.iter().map(|text| {
        let signature = signature(text, offer.prompt, offer.prompt.messages.len());
        json!({ "type": "thinking", "thinking": text, "signature": signature })
    });
    let text = turn.text.iter().map(|text| json!({ "type": "text", "text": text }));
    let searches = turn.searches.iter().flat_map(|search| search_blocks(draft, search));
    let calls = turn.calls.iter().map(|(tag, call)| {
        json!({ "type": "tool_use", "id": format!("toolu_{tag}"), "name": call.name, "input": call.arguments })
    });
    let content: Vec<Value> = thinking.chain(text).chain(searches).chain(calls).collect();
    let stop_reason = if draft.is_cut_off || content.is_empty() {
        "max_tokens"
    } else if turn.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    json!({
        "id": format!("msg_{}", draft.id),
        "type": "message",
        "role": "assistant",
        "model": offer.prompt.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "context_management": draft.cleared.map(|count| {
            json!({ "applied_edits": [{ "type": CLEAR_RESULTS, "cleared_tool_uses": count }] })
        }),
        "usage": {
            "input_tokens": usage.input,
            "cache_creation_input_tokens": usage.cache_write(),
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write_short,
                "ephemeral_1h_input_tokens": usage.cache_write_long,
            },
            "output_tokens": usage.output,
            "output_tokens_details": usage.reasoning.map(|tokens| json!({ "thinking_tokens": tokens })),
        },
    })
}

fn search_blocks(draft: &Draft, search: &Search) -> [Value; 2] {
    let id = format!("srvtoolu_{}", search.tag);
    let name = draft.offer.styled(ToolStyle::ServerSearch).map_or("", |form| &form.name);
    let input = if name.ends_with("regex") {
        json!({ "pattern": search.found[0] })
    } else {
        json!({ "query": search.query })
    };
    let references: Vec<Value> = search
        .found
        .iter()
        .map(|name| json!({ "type": "tool_reference", "tool_name": name }))
        .collect();
    let content =
        json!({ "type": "tool_search_tool_search_result", "tool_references": references });
    [
        json!({ "type": "server_tool_use", "id": id, "name": name, "input": input }),
        json!({ "type": "tool_search_tool_result", "tool_use_id": id, "content": content }),
    ]
}

pub(super) fn events(message: &Value) -> Vec<Value> {
    let output = message["usage"]["output_tokens"].as_u64().min(Some(1));
    let so_far =
        with(&message["usage"], json!({ "output_tokens": output, "output_tokens_details": null }));
    let open =
        json!({ "content": [], "stop_reason": null, "context_management": null, "usage": so_far });
    let start = with(message, open);
    let mut events =
        vec![json!({ "type": "message_start", "message": start }), json!({ "type": "ping" })];
    for (index, block) in list(&message["content"]).iter().enumerate() {
        let (empty, deltas) = split(block);
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": with(block, empty) }));
        events.extend(
            deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let mut usage = message["usage"].clone();
    // The closing usage has no split by lifetime.
    usage.as_object_mut().map(|usage| usage.shift_remove("cache_creation"));
    let delta = json!({ "stop_reason": message["stop_reason"], "stop_sequence": null });
    let edits = &message["context_management"];
    events.push(json!({ "type": "message_delta", "delta": delta, "usage": usage, "context_management": edits }));
    events.push(json!({ "type": "message_stop" }));
    events
}

/// The members with which a block starts out, and the deltas that fill them.
fn split(block: &Value) -> (Value, Vec<Value>) {
    let deltas = |kind: &str, key: &str, text: &Value| -> Vec<Value> {
        pieces(text).iter().map(|piece| json!({ "type": kind, key: piece })).collect()
    };
    match block["type"].as_str() {
        Some("text") => (json!({ "text": "" }), deltas("text_delta", "text", &block["text"])),
        Some("thinking") => {
            let mut all = deltas("thinking_delta", "thinking", &block["thinking"]);
            all.extend(deltas("signature_delta", "signature", &block["signature"]));
            (json!({ "thinking": "", "signature": "" }), all)
        }
        Some("tool_use" | "server_tool_use") => (
            json!({ "input": {} }),
            deltas("input_json_delta", "partial_json", &block["input"].to_string().into()),
        ),
        _ => (json!({}), Vec::new()),
    }
}
