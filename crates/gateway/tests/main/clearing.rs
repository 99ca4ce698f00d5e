//! Who clears old results for a model whose thinking is bound to them.

use poundwise_gateway::{Originals, Recording, Settings, Upstreams};
use poundwise_trace::Block;
use poundwise_variant::{Lever, Variant};
use poundwise_wire::{Api, CLEAR_RESULTS, CONTEXT_EDITING, Endpoint};
use serde_json::{Value, json};

use crate::support::{Spy, client, gateway};

const RESULT: &str = "a long line of output\n";

/// A request after so many calls, with the agent's own edits of its context.
pub fn request(calls: usize) -> String {
    let mut messages = vec![json!({"role": "user", "content": "Fix it."})];
    for id in (0..calls).map(|number| format!("toolu_{number}")) {
        let thinking = json!({"type": "thinking", "thinking": "Hm.", "signature": "sealed"});
        let call = json!({"type": "tool_use", "id": id, "name": "shell", "input": {}});
        let result =
            json!({"type": "tool_result", "tool_use_id": id, "content": RESULT.repeat(300)});
        messages.push(json!({"role": "assistant", "content": [thinking, call]}));
        messages.push(json!({"role": "user", "content": [result]}));
    }
    let edits = json!([{"type": "clear_thinking_20251015"}, {"type": "compact_20260112"}]);
    json!({
        "model": "claude-opus-5-5", "max_tokens": 100, "tools": [{"name": "shell"}],
        "messages": messages, "context_management": {"edits": edits},
    })
    .to_string()
}

/// Sends requests after 0 to 6 calls. A batch is due after 4, and no other.
async fn sent(takes_betas: bool, applied_edits: Value) -> (Vec<(String, Value)>, Recording) {
    let spy = Spy::answering(
        json!({
            "content": [], "stop_reason": "end_turn", "usage": {"input_tokens": 15_000},
            "context_management": {"applied_edits": applied_edits},
        })
        .to_string(),
    )
    .await;
    let server = Endpoint::new(&spy.url, None).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let keys = "history.clear = { above = 5000, keep = 1 }";
    let settings = Settings {
        variant: Variant::parse(keys, "variant.toml".as_ref()).unwrap(),
        originals: Some(Originals {
            on_host: folder.path().into(),
            for_agent: "/originals".into(),
        }),
        ..Settings::new(Upstreams::one(if takes_betas { server.with_betas() } else { server }))
    };
    let session = gateway(None).await.session(settings).unwrap();
    for calls in 0..=6 {
        client(&session).send(Api::Messages, request(calls)).await.end.unwrap();
    }
    let recording = session.finish().await;
    let seen = spy.seen.lock().unwrap();
    let sent = seen.iter().map(|(parts, body)| {
        let betas = parts.headers.get("anthropic-beta").map_or("", |all| all.to_str().unwrap());
        (betas.to_owned(), serde_json::from_slice(body).unwrap())
    });
    (sent.collect(), recording)
}

/// How many whole results and thinking blocks a request holds, and how many the provider is to keep.
fn outline((_, body): &(String, Value)) -> (usize, usize, Option<u64>) {
    let text = body["messages"].to_string();
    let keep = body["context_management"]["edits"][1]["keep"]["value"].as_u64();
    (text.matches(RESULT.trim()).count() / 300, text.matches("sealed").count(), keep)
}

#[tokio::test]
async fn the_provider_clears_the_same_results_until_the_next_batch() {
    let (sent, recording) =
        sent(true, json!([{"type": CLEAR_RESULTS, "cleared_tool_uses": 3}])).await;
    assert!(sent.iter().all(|(betas, _)| betas == CONTEXT_EDITING));
    let outlines = Vec::from_iter(sent[3..].iter().map(outline));
    assert_eq!(outlines, [(3, 3, None), (4, 4, Some(1)), (5, 5, Some(2)), (6, 6, Some(3))]);
    assert_eq!(sent[6].1["context_management"]["edits"][2]["type"], "compact_20260112");
    assert!(recording.triggered.contains(&Lever::Clear));
    let is_cleared =
        |block: &Block| matches!(block, Block::Result(it) if it.before_lever.is_some());
    let blocks = recording.trace.threads.iter().flat_map(|thread| thread.blocks());
    assert_eq!(blocks.filter(|block| is_cleared(block)).count(), 3);
}

#[tokio::test]
async fn the_gateway_clears_once_the_provider_has_ignored_the_request() {
    let (sent, _) = sent(true, json!([])).await;
    assert_eq!(
        Vec::from_iter(sent[4..].iter().map(outline)),
        [(4, 4, Some(1)), (2, 0, None), (3, 1, None)]
    );
}

#[tokio::test]
async fn an_unknown_server_is_sent_no_feature_that_its_agent_did_not_ask_for() {
    let (sent, _) = sent(false, json!([])).await;
    assert!(sent.iter().all(|(betas, _)| betas.is_empty()));
    assert_eq!(
        Vec::from_iter(sent[4..].iter().map(outline)),
        [(1, 0, None), (2, 1, None), (3, 2, None)]
    );
}
