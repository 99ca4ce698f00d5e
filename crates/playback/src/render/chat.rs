//! Replies of the Chat Completions API.

use serde_json::{Value, json};

use super::{Draft, list, openai_usage, pieces, with};

pub(super) fn native(draft: &Draft) -> Value {
    let calls = draft.turn.calls.iter().map(|(tag, call)| {
        let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
        json!({ "id": format!("call_{tag}"), "type": "function", "function": function })
    });
    let mut message = json!({ "role": "assistant", "content": draft.turn.text, "refusal": null });
    let mut finish_reason = if draft.is_cut_off { "length" } else { "stop" };
    if !draft.turn.calls.is_empty() {
        message["tool_calls"] = calls.collect();
        finish_reason = "tool_calls";
    }
    json!({
        "id": format!("chatcmpl-{}", draft.id),
        "object": "chat.completion",
        "created": jiff::Timestamp::now().as_second(),
        "model": draft.offer.prompt.model,
        "choices": [{ "index": 0, "message": message, "finish_reason": finish_reason, "logprobs": null }],
        "usage": openai_usage(&draft.usage, "prompt_tokens", "completion_tokens"),
    })
}

pub(super) fn events(completion: &Value, with_usage: bool) -> Vec<Value> {
    let choice = &completion["choices"][0];
    let text = pieces(&choice["message"]["content"]).into_iter();
    let mut deltas = vec![json!({ "role": "assistant" })];
    deltas.extend(text.map(|piece| json!({ "content": piece })));
    for (index, call) in list(&choice["message"]["tool_calls"]).iter().enumerate() {
        let named = json!({ "index": index, "function": { "name": call["function"]["name"], "arguments": "" } });
        let arguments = pieces(&call["function"]["arguments"]).into_iter();
        let arguments =
            arguments.map(|piece| json!({ "index": index, "function": { "arguments": piece } }));
        deltas.extend(
            [with(call, named)]
                .into_iter()
                .chain(arguments)
                .map(|part| json!({ "tool_calls": [part] })),
        );
    }
    let chunk = |choices: Value, usage: &Value| {
        with(
            completion,
            json!({ "object": "chat.completion.chunk", "choices": choices, "usage": usage }),
        )
    };
    let update = |delta: Value, reason: &Value| {
        chunk(json!([{ "index": 0, "delta": delta, "finish_reason": reason }]), &Value::Null)
    };
    let mut events: Vec<Value> =
        deltas.into_iter().map(|delta| update(delta, &Value::Null)).collect();
    events.push(update(json!({}), &choice["finish_reason"]));
    events.extend(with_usage.then(|| chunk(json!([]), &completion["usage"])));
    events
}
