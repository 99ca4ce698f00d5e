//! A model that is asked for a summary and gives none.

use poundwise_gateway::Settings;
use poundwise_variant::{Compaction, Lever, Variant};
use poundwise_wire::Api;
use serde_json::json;

use crate::clearing::request;
use crate::support::{Spy, client, gateway, settings};

#[tokio::test]
async fn it_is_not_asked_again_at_every_step() {
    let call = json!({"type": "tool_use", "id": "toolu_next", "name": "shell", "input": {}});
    let usage = json!({"input_tokens": 50_000, "output_tokens": 20});
    let reply = json!({"content": [call], "stop_reason": "tool_use", "usage": usage});
    let spy = Spy::answering(reply.to_string()).await;
    let variant = Variant::parse("history.compact_at = 20000", "variant.toml".as_ref()).unwrap();
    let session = gateway(None).await.session(Settings { variant, ..settings(&spy.url) }).unwrap();

    let mut asked_after = Vec::new();
    for calls in 10..35 {
        let earlier = spy.count();
        client(&session).send(Api::Messages, request(calls)).await.end.unwrap();
        let seen = spy.seen.lock().unwrap();
        let asks = |body: &[u8]| String::from_utf8_lossy(body).contains(Compaction::INSTRUCTION);
        asked_after.extend(seen[earlier..].iter().filter(|(_, body)| asks(body)).map(|_| calls));
    }

    assert_eq!(asked_after, [11, 21, 31]);
    let recording = session.finish().await;
    assert_eq!(recording.trace.requests().count(), 25 + 3);
    assert!(!recording.triggered.contains(&Lever::Compact));
}
