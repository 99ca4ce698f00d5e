use poundwise_wire::{Api, Endpoint, FailureKind, Reply};
use serde_json::{Value, json};

use crate::attempt;

const SCRIPT: &str = r#"steps = [{ think = "Hm.", calls = [{ tool = "shell", command = "ls" }] }, { say = "Done." }]"#;

fn with(mut body: Value, changes: &Value) -> String {
    body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    body.to_string()
}

fn message(changes: &Value) -> String {
    let hello = json!([{ "role": "user", "content": "Hello." }]);
    with(
        json!({ "model": "claude-sonnet-4-6", "max_tokens": 99, "messages": hello, "tools": [{ "name": "shell" }] }),
        changes,
    )
}

fn response(changes: &Value) -> String {
    with(
        json!({ "model": "gpt-5.6-sol", "input": "Hello.", "tools": [{ "type": "function", "name": "shell" }] }),
        changes,
    )
}

fn assert_refused(reply: Reply, words: &str) {
    let failure = reply.end.expect_err(words);
    assert!(failure.status == Some(400) && failure.message.contains(words), "{words}: {failure}");
}

#[tokio::test]
async fn messages_refuses_what_anthropic_documents() {
    let attempt = attempt(SCRIPT, None).await;
    let endpoint = Endpoint::new(&attempt.url(), None).unwrap();
    let marked = |ttl| json!({ "type": "text", "text": "x", "cache_control": { "type": "ephemeral", "ttl": ttl } });
    let call = json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "a", "name": "shell" }] });
    let answer = |id, content| json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": content }] });
    let reference = |name| json!({ "type": "tool_reference", "tool_name": name });
    let cases = [
        (json!({ "max_tokens": null }), "max_tokens"),
        (
            json!({ "system": vec![marked("5m"); 4], "cache_control": { "type": "ephemeral" } }),
            "maximum of 4",
        ),
        (json!({ "system": [marked("5m"), marked("1h")] }), "1h must not come after"),
        (
            json!({ "messages": [{ "role": "user", "content": [marked("1h")] }], "cache_control": {} }),
            "different ttls",
        ),
        (json!({ "system": [{ "type": "text", "text": "" }] }), "non-empty"),
        (
            json!({ "model": "claude-opus-4-7", "thinking": { "type": "enabled" } }),
            "use `adaptive`",
        ),
        (
            json!({ "model": "claude-haiku-4-5", "thinking": { "type": "adaptive" } }),
            "adaptive thinking",
        ),
        (json!({ "model": "claude-opus-5-5", "tool_choice": { "type": "any" } }), "forced"),
        (json!({ "tools": [{ "name": "a", "defer_loading": true }] }), "at least one tool"),
        (
            json!({ "tools": [{ "name": "a" }, { "name": "b", "defer_loading": true, "cache_control": {} }] }),
            "both",
        ),
        (json!({ "messages": [call, { "role": "user", "content": "x" }] }), "has no result"),
        (json!({ "messages": [answer("srvtoolu_1", json!("x"))] }), "answers no open"),
        (
            json!({ "messages": [call, answer("a", json!([reference("gone")]))] }),
            "`gone` not found",
        ),
        (
            json!({ "messages": [call, answer("a", json!([reference("shell"), marked("5m")]))] }),
            "can't mix",
        ),
    ];
    for (changes, words) in cases {
        assert_refused(endpoint.send(Api::Messages, message(&changes)).await, words);
    }
}

#[tokio::test]
async fn thinking_must_come_back_unchanged_and_on_new_models_after_the_same_prefix() {
    let attempt = attempt(SCRIPT, None).await;
    let endpoint = Endpoint::new(&attempt.url(), None).unwrap();
    let first = endpoint.send(Api::Messages, message(&json!({}))).await;
    let result = json!({ "type": "tool_result", "tool_use_id": first.calls().next().unwrap().id, "content": "" });
    let next = |model: &str, opening: &str| {
        let reply = json!({ "role": "assistant", "content": first.native["content"] });
        let messages = json!([{ "role": "user", "content": opening }, reply, { "role": "user", "content": [result] }]);
        message(&json!({ "model": model, "messages": messages }))
    };
    for (model, opening) in [("claude-opus-5-5", "Hello."), ("claude-sonnet-4-6", "Edited.")] {
        assert!(endpoint.send(Api::Messages, next(model, opening)).await.end.is_ok());
    }
    assert_refused(
        endpoint.send(Api::Messages, next("claude-opus-5-5", "Edited.")).await,
        "bound to a different conversation",
    );
    let tampered = next("claude-sonnet-4-6", "Hello.").replace("Hm.", "Oh.");
    assert_refused(endpoint.send(Api::Messages, tampered).await, "invalid `signature`");
}

#[tokio::test]
async fn responses_refuses_what_openai_documents() {
    let attempt = attempt(SCRIPT, None).await;
    let endpoint = Endpoint::new(&attempt.url(), None).unwrap();
    let cases = [
        (
            json!({ "model": "gpt-5.5", "prompt_cache_retention": "in_memory" }),
            "only `prompt_cache_retention: 24h`",
        ),
        (json!({ "model": "gpt-5.4", "prompt_cache_options": {} }), "does not support"),
        (
            json!({ "tools": [{ "type": "function", "name": "a", "defer_loading": true }] }),
            "`tool_search`",
        ),
        (
            json!({ "input": [{ "type": "function_call", "call_id": "a", "name": "shell" }] }),
            "has no result",
        ),
        (json!({ "previous_response_id": "resp_1" }), "not found"),
    ];
    for (changes, words) in cases {
        assert_refused(endpoint.send(Api::Responses, response(&changes)).await, words);
    }
}

#[tokio::test]
async fn a_prompt_past_the_models_window_overflows() {
    let attempt = attempt(SCRIPT, None).await;
    let long = message(&json!({ "model": "claude-haiku-4-5", "system": "1,".repeat(250_000) }));
    let reply = Endpoint::new(&attempt.url(), None).unwrap().send(Api::Messages, long).await;
    assert_eq!(reply.end.unwrap_err().kind, FailureKind::ContextOverflow);
}

#[tokio::test]
async fn an_unstored_response_can_be_continued_only_on_its_own_socket() {
    let attempt = attempt(SCRIPT, None).await;
    let endpoint = Endpoint::new(&attempt.url(), None).unwrap();
    let mut socket = endpoint.connect(Default::default()).await.unwrap();
    let warm = socket
        .send(response(&json!({ "type": "response.create", "store": false, "generate": false })))
        .await;
    assert!(warm.blocks.is_empty());
    let next = response(
        &json!({ "type": "response.create", "previous_response_id": warm.id, "input": [] }),
    );
    let mut other = endpoint.connect(Default::default()).await.unwrap();
    assert_eq!(other.send(next.clone()).await.end.unwrap_err().kind, FailureKind::HistoryLost);
    assert_eq!(socket.send(next).await.calls().count(), 1);
}
