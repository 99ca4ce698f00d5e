//! Codex's rollouts and `exec` output.

use serde_json::{Value, json};

use crate::support::{Folder, at, buckets, outline, with};

fn record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": at(0), "type": kind, "payload": payload})
}

fn turn(number: u32) -> Value {
    record(
        "turn_context",
        json!({"model": "gpt-5.4", "turn_id": format!("019d0000-0000-7000-8000-{number:012}")}),
    )
}

/// The usage event of the nth request. Each has 1,000 prompt tokens and 50 of output.
fn count(nth: u64) -> Value {
    let tokens = |n: u64| json!({"input_tokens": 1000 * n, "cached_input_tokens": 640 * n, "cache_write_input_tokens": 300 * n, "output_tokens": 50 * n, "reasoning_output_tokens": 20 * n});
    record(
        "event_msg",
        json!({"type": "token_count", "info": {"total_token_usage": tokens(nth), "last_token_usage": tokens(1)}}),
    )
}

fn call(id: &str) -> Value {
    let arguments = json!({"cmd": id}).to_string();
    record(
        "response_item",
        json!({"type": "function_call", "name": "exec_command", "call_id": id, "arguments": arguments}),
    )
}

fn output(id: &str) -> Value {
    record("response_item", json!({"type": "function_call_output", "call_id": id, "output": id}))
}

#[test]
fn repeated_usage_events_count_once_and_cache_writes_are_kept_apart() {
    let empty = record("event_msg", json!({"type": "token_count", "info": null}));
    let run = Folder::new()
        .lines("r.jsonl", &[turn(1), empty, count(1), count(1), count(2), count(2)])
        .run();
    assert_eq!((buckets(run.usage()), run.usage().reasoning), ([120, 1280, 600, 0, 100], Some(40)));
}

#[test]
fn replies_meet_their_usage_wherever_a_version_puts_it() {
    for place in 0..3 {
        let step = |id, nth| {
            let mut records = vec![call(id), output(id)];
            records.insert(place, count(nth));
            records
        };
        let run = Folder::new()
            .lines("r.jsonl", &[vec![turn(1)], step("ls", 1), step("pwd", 2)].concat())
            .run();
        let [first, second] = &run.threads[0].requests[..] else { panic!("{run:?}") };
        assert_eq!(
            outline(first.output.iter().chain(&second.input).chain(&second.output)),
            ["call ls", "result ls", "call pwd"]
        );
        assert_eq!(second.output.len(), 1);
    }
}

#[test]
fn forks_do_not_repeat_their_parents_usage_and_twins_keep_their_own() {
    let parent = [record("session_meta", json!({"id": "p"})), turn(1), count(1), count(2)];
    let fork = |id: &str, own_turn, source: Value| {
        let meta =
            record("session_meta", json!({"id": id, "forked_from_id": "p", "source": source}));
        let meta = with(meta, json!({"timestamp": at(60)}));
        [&[meta][..], &parent, &[turn(own_turn), count(2), count(3)]].concat()
    };
    let spawned =
        json!({"subagent": {"thread_spawn": {"parent_thread_id": "p", "agent_role": "explorer"}}});
    let runs = Folder::new()
        // The parent's file was copied before its second request, which only the forks hold.
        .lines("1.jsonl", &parent[..3])
        .lines("2.jsonl", &fork("a", 2, spawned.clone()))
        .lines("3.jsonl", &fork("b", 3, spawned))
        .lines("4.jsonl", &fork("c", 4, json!("cli")))
        .runs();
    assert_eq!(runs.iter().map(|run| run.requests().count()).collect::<Vec<_>>(), [4, 1]);
    assert_eq!(runs[0].threads[1].role.as_deref(), Some("explorer"));
}

#[test]
fn exec_output_gives_totals_unless_its_rollout_is_there() {
    let end = json!({"type": "turn.completed", "usage": {"input_tokens": 1000, "cached_input_tokens": 640, "output_tokens": 50}});
    let folder = Folder::new();
    folder.bytes(
        "out.txt",
        format!(
            "Reading the prompt...\n{}\n{end}\n",
            json!({"type": "thread.started", "thread_id": "p"})
        ),
    );
    assert_eq!(buckets(folder.run().usage()), [360, 640, 0, 0, 50]);
    folder.lines("rollout.jsonl", &[record("session_meta", json!({"id": "p"})), turn(1), count(1)]);
    assert_eq!(folder.run().requests().count(), 1);
}

#[test]
fn without_turn_ids_a_request_belongs_to_the_oldest_ancestor_that_holds_it() {
    let folder = Folder::new();
    for (id, origin, requests) in
        [("root", None, 2), ("a", Some("root"), 3), ("b", Some("root"), 3), ("c", Some("a"), 4)]
    {
        let meta = record("session_meta", json!({"id": id, "forked_from_id": origin}));
        let mut lines = vec![with(meta, json!({"timestamp": at(requests)}))];
        lines.extend((1..=requests.into()).map(count));
        folder.lines(&format!("{id}.jsonl"), &lines);
    }
    let counts: Vec<_> = folder.runs().iter().map(|run| run.requests().count()).collect();
    assert_eq!(counts, [1, 1, 1, 2]);
}
