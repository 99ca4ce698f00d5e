//! Usage that must agree with what its log states, and logs that must not pass for free.

use std::io::Write;

use poundwise_trace::{Outcome, Trace};
use serde_json::{Value, json};

use crate::support::{Folder, at, buckets, jsonl, reply, text, user, with};

fn cost_state(requests: u64, side_tokens: u64, cost: f64) -> Value {
    let main = json!({
        "inputTokens": 10 * requests, "cacheReadInputTokens": 900 * requests,
        "cacheCreationInputTokens": 90 * requests, "outputTokens": 5 * requests,
    });
    let side = json!({"inputTokens": side_tokens, "webSearchRequests": 2});
    let models = json!({"claude-sonnet-4-6[1m]": main, "claude-haiku-4-5": side});
    json!({"type": "cost-state", "totalCostUSD": cost.to_string(), "startTime": 0, "modelUsage": models})
}

fn totals(runs: &[Trace]) -> Vec<u64> {
    runs.iter().map(|run| run.usage().total()).collect()
}

#[test]
fn claude_codes_own_count_adds_the_calls_that_it_does_not_log() {
    let first = [user(0, json!("Go")), reply(1, "a1", 5, text("Hi")), cost_state(1, 300, 0.5)];
    let run = Folder::new().lines("s.jsonl", &first).run();
    let [side] = &run.unattributed[..] else { panic!("{run:?}") };
    assert_eq!((side.usage.input, side.service.web_searches), (300, 2));
    assert_eq!(run.stated_cost(), Some(0.5));

    let resumed = [&first[..], &[reply(9, "b1", 5, text("More"))]].concat();
    let run = Folder::new().lines("s.jsonl", &resumed).run();
    assert_eq!((run.usage().total(), run.stated_cost()), (2310, None));
}

#[test]
fn a_forks_count_does_not_repeat_its_parents() {
    let shared = reply(1, "a1", 5, text("Hi"));
    let parent = [
        shared.clone(),
        cost_state(1, 300, 0.5),
        reply(50, "c1", 5, text("On")),
        cost_state(2, 300, 0.6),
    ];
    let fork = [shared, reply(9, "b1", 5, text("Aside")), cost_state(2, 300, 0.6)];
    let runs = Folder::new().lines("fork.jsonl", &fork).lines("parent.jsonl", &parent).runs();
    assert_eq!(totals(&runs), [1005, 2310]);
}

#[test]
fn replies_under_one_id_are_told_apart_and_their_copies_are_not() {
    let relayed = |second, input: u64| {
        let mut line = reply(second, "chat-0000000000000000000000", 5, text("Hi"));
        line["message"]["usage"] =
            json!({"input_tokens": input, "output_tokens": 5, "speed": "fast"});
        line
    };
    let session = [relayed(1, 100), relayed(2, 100), relayed(5, 200)];
    let folder = Folder::new();
    folder.lines("a.jsonl", &session).lines("copy.jsonl", &session);
    let runs = folder.lines("other.jsonl", &[relayed(30, 100), relayed(35, 200)]).runs();
    assert_eq!(totals(&runs), [310, 310]);
    assert!(runs[0].requests().all(|request| request.service.tier.as_deref() == Some("fast")));
}

fn rollout(kind: &str, payload: Value) -> Value {
    json!({"timestamp": at(1), "type": kind, "payload": payload})
}

fn tokens(input: u64) -> Value {
    json!({"input_tokens": input, "output_tokens": input / 100})
}

fn counted(last: u64, total: u64) -> Value {
    let info = json!({"last_token_usage": tokens(last), "total_token_usage": tokens(total)});
    rollout("event_msg", json!({"type": "token_count", "info": info}))
}

fn recorded(id: &str, input: u64) -> Value {
    rollout("token_usage_record", json!({"response_id": id, "usage": tokens(input)}))
}

fn opening(more: Value) -> Vec<Value> {
    let turn = rollout("turn_context", json!({"turn_id": "t", "model": "gpt-5.5"}));
    vec![rollout("session_meta", with(json!({"id": "s"}), more)), turn]
}

#[test]
fn codex_counts_compactions_tiers_searches_and_lost_lines() {
    let settings =
        json!({"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}});
    let search = r#"{"type":"response_item","payload":{"type":"web_search_call","action":{"type":"search"}}}"#;
    let first = [opening(json!({})), vec![recorded("r1", 1000), counted(1000, 1000)]].concat();
    let later = [rollout("event_msg", settings), recorded("compaction", 1000), counted(0, 1000)];
    let log = format!("{}{search}\n{}", jsonl(&first), jsonl(&later));
    let run = Folder::new().bytes("r.jsonl", log).run();
    let served = run.requests().map(|own| (own.service.tier.as_deref(), own.service.web_searches));
    assert_eq!(served.collect::<Vec<_>>(), [(None, 0), (Some("priority"), 1)]);
    assert_eq!(run.usage().total(), 2020);

    let gappy = [opening(json!({})), vec![counted(1000, 1000), counted(3000, 6000)]].concat();
    let run = Folder::new().lines("r.jsonl", &gappy).run();
    assert_eq!(buckets(run.unattributed[0].usage), [2000, 0, 0, 0, 20]);
}

#[test]
fn a_threads_pages_are_one_run_however_they_are_packed() {
    let first = jsonl(&[opening(json!({})), vec![counted(1000, 1000)]].concat());
    let page = opening(json!({"history_base": {"thread_id": "s"}}));
    let page = jsonl(&[page, vec![counted(1000, 1000), counted(2000, 3000)]].concat());
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(page.as_bytes()).unwrap();
    let run = Folder::new()
        .bytes("r.jsonl.zst", zstd::encode_all(first.as_bytes(), 1).unwrap())
        .bytes("r_2.jsonl.gz", gzip.finish().unwrap())
        .run();
    assert_eq!((run.threads.len(), run.requests().count(), run.usage().total()), (1, 2, 3030));
}

#[test]
fn replies_with_no_usage_that_is_understood_are_unknown_and_not_free() {
    let said = json!({"type": "message", "role": "assistant", "content": [{"text": "Hi"}]});
    let codex = [opening(json!({})), vec![rollout("response_item", said)]].concat();
    let look_alike = json!({"type": "assistant", "message": {"words": "Hi"}, "spent": 7});
    for lines in [codex, vec![look_alike]] {
        assert!(Folder::new().lines("log.jsonl", &lines).run().unmetered);
    }
}

#[test]
fn cursors_totals_are_read() {
    let usage = json!({"inputTokens": 9, "outputTokens": 90, "cacheReadTokens": 450, "cacheWriteTokens": 300});
    let lines = [
        json!({"type": "system", "subtype": "init", "model": "Claude 4.5 Sonnet"}),
        json!({"type": "assistant", "message": {"content": [text("Hi")]}}),
        json!({"type": "result", "usage": usage}),
    ];
    let run = Folder::new().lines("out.jsonl", &lines).run();
    assert_eq!(
        (run.agent.as_deref(), buckets(run.usage())),
        (Some("cursor"), [9, 450, 300, 0, 90])
    );
}

#[test]
fn files_that_look_like_logs_and_are_not_read_are_named() {
    let folder = Folder::new();
    folder.lines("new/agent.jsonl", &[json!({"step": {"role": "assistant", "text": "Hi"}})]);
    folder.document("package.json", &json!({"about": r#"{"role": "assistant"}"#}));
    assert!(folder.error("").contains("agent.jsonl looks like an agent's log"));
    let (_, warnings) = folder.lines("s.jsonl", &[reply(1, "a", 5, text("Hi"))]).read("");
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(warning.starts_with("1 file looks like") && warning.ends_with("agent.jsonl"));
}

#[test]
fn converters_that_count_writes_or_reasoning_apart_are_read_so() {
    for (agent, prompt, reasoning, expected) in [
        ("pi", 5000, 100, [1000, 3000, 1000, 0, 200]),
        ("opencode", 5000, 100, [2000, 3000, 1000, 0, 300]),
        ("new", 3003, 900, [3, 3000, 1000, 0, 1100]),
    ] {
        let metrics = json!({
            "prompt_tokens": prompt, "cached_tokens": 3000, "completion_tokens": 200, "cost_usd": 0.5,
            "extra": {"cacheWriteTokens": 1000, "reasoning_tokens": reasoning, "speed": "fast"},
        });
        let steps = [json!({"source": "agent", "metrics": metrics})];
        let file = json!({"schema_version": "ATIF-v1.7", "agent": {"name": agent}, "steps": steps});
        let run = Folder::new().document("t.json", &file).run();
        let exported = Folder::new().document("t.json", &run.to_atif()).run();
        for run in [run, exported] {
            assert_eq!((buckets(run.usage()), run.stated_cost()), (expected, Some(0.5)), "{agent}");
            assert!(run.requests().all(|request| request.service.tier.is_some()));
        }
    }
}

#[test]
fn a_harbor_trial_is_judged_by_what_ended_it_and_not_by_the_exceptions_name() {
    let failed = |why: &str| json!({"type": "turn.failed", "error": {"message": why}}).to_string();
    let (spent, full) = (failed("Top up your account"), failed("The context window is full"));
    let exit = Some("NonZeroAgentExitCodeError");
    for (name, message, output, expected) in [
        (None, "", &*spent, Outcome::InfraError),
        (exit, &*format!("Command failed\nstdout: {spent}"), "", Outcome::InfraError),
        (
            Some("AgentTimeoutError"),
            "",
            r#"{"type":"error","message":"Reconnecting"}"#,
            Outcome::InfraError,
        ),
        (Some("RetryError"), "RetryError[<Future raised RateLimitError>]", "", Outcome::InfraError),
        (exit, "Command failed: agent 'Fix the API error'\nstdout: panic", "", Outcome::Failed),
        (Some("UnknownApiError"), "", &full, Outcome::Failed),
        (None, "", "Mended the API error.", Outcome::Failed),
    ] {
        let result = json!({
            "task_name": "t", "trial_name": "t__1", "verifier_result": {"rewards": {"reward": 0}},
            "agent_result": {"n_input_tokens": 100, "n_output_tokens": 9},
            "exception_info": name.map(|name| json!({"exception_type": name, "exception_message": message})),
        });
        let run =
            Folder::new().document("t/result.json", &result).bytes("t/agent/a.txt", output).run();
        assert_eq!(run.labels.outcome, Some(expected), "{name:?} {message} {output}");
    }
}

#[test]
fn a_harbor_trials_steps_are_held_against_its_totals() {
    let step =
        json!({"source": "agent", "metrics": {"prompt_tokens": 100, "completion_tokens": 9}});
    let trajectory = json!({
        "schema_version": "ATIF-v1.7", "agent": {"name": "a"}, "steps": [step, step],
        "final_metrics": {"total_prompt_tokens": 100, "total_completion_tokens": 9},
    });
    for (stated, expected) in [(100, 109), (500, 509)] {
        let totals = json!({"n_input_tokens": stated, "n_output_tokens": 9});
        let result = json!({"task_name": "t", "trial_name": "t__1", "agent_result": totals});
        let folder = Folder::new();
        let run =
            folder.document("result.json", &result).document("agent/t.json", &trajectory).run();
        assert_eq!((run.requests().count(), run.usage().total()), (1, expected));
    }
}

#[test]
fn copilots_compactions_and_checkpoints_count() {
    let event = |second, kind, data| json!({"type": kind, "timestamp": at(second), "data": data});
    let used = json!({"inputTokens": 4000, "outputTokens": 100, "model": "gpt-5.4"});
    let lines = [
        event(0, "session.start", json!({"selectedModel": "gpt-5.4"})),
        event(1, "assistant.message", json!({"content": "Hi", "outputTokens": 5})),
        event(2, "session.compaction_complete", json!({"compactionTokensUsed": used})),
        event(3, "session.usage_checkpoint", json!({"totalNanoAiu": 25_000_000_000_u64})),
    ];
    let run = Folder::new().lines("events.jsonl", &lines).run();
    assert_eq!((run.threads[1].requests[0].usage.total(), run.stated_cost()), (4100, Some(0.25)));
}

#[test]
fn a_log_that_lost_lines_is_incomplete_unless_a_total_covers_them() {
    let log = jsonl(&[reply(1, "a1", 5, text("Hi"))]) + "{\"type\":\"assistant\",\"mess\n";
    let is_incomplete = |log: &str| Folder::new().bytes("s.jsonl", log).read("").0[0].incomplete;
    assert!(is_incomplete(&log));
    assert!(!is_incomplete(&(log.clone() + &jsonl(&[cost_state(2, 0, 0.5)]))));
    let packed = zstd::encode_all(log.as_bytes(), 1).unwrap();
    let error = Folder::new().bytes("s.jsonl.zst", &packed[..packed.len() - 9]).error("");
    assert!(error.contains("can't be unpacked"), "{error}");
}

/// One turn of a session's `stream-json`, whose closing totals cover so many turns.
fn printed_turn(turns: u64, more: Value) -> [Value; 3] {
    let totals = |turns: u64| {
        json!({"claude-sonnet-4-6": {
            "inputTokens": 10 * turns, "cacheReadInputTokens": 900 * turns,
            "cacheCreationInputTokens": 90 * turns, "outputTokens": 50 * turns, "costUSD": 0.25,
        }})
    };
    let end = json!({"type": "result", "modelUsage": totals(turns), "total_cost_usd": 0.25 * turns as f64});
    let own = more.get("own").map(|_| json!({"model_usage_since_last_result": totals(1)}));
    [
        with(json!({"type": "system", "subtype": "init", "session_id": "s"}), more),
        reply(1, &format!("reply-{turns}"), 1, text("Hi")),
        with(end, own.unwrap_or(json!({}))),
    ]
}

#[test]
fn the_files_of_a_resumed_session_count_each_turn_once() {
    let fork = json!({"session_id": "fork", "own": true});
    let folder = Folder::new();
    folder.lines("a", &printed_turn(3, json!({}))).lines("b", &printed_turn(1, json!({})));
    folder.lines("c", &printed_turn(2, json!({}))).lines("d", &printed_turn(4, fork));
    let runs = folder.runs();
    assert_eq!(totals(&runs), [1050; 4]);
    assert!(runs.iter().all(|run| run.stated_cost() == Some(0.25)));
}

#[test]
fn printed_totals_that_run_on_count_once_in_every_agent() {
    let codex = |thread, input| {
        let end = json!({"type": "turn.completed", "usage": tokens(input)});
        [json!({"type": "thread.started", "thread_id": thread}), end]
    };
    let folder = Folder::new();
    folder.lines("a", &codex("t", 1000)).lines("b", &codex("t", 3000));
    folder.lines("copy", &codex("t", 3000)).lines("other", &codex("u", 5000));
    assert_eq!(totals(&folder.runs()), [1010, 2020, 5050]);

    let qwen = |input| {
        let start = json!({"type": "system", "session_id": "s", "qwen_code_version": "0.24.4"});
        [start, json!({"type": "result", "usage": tokens(input)})]
    };
    assert_eq!(
        totals(&Folder::new().lines("a", &qwen(1000)).lines("b", &qwen(3000)).runs()),
        [1010, 2020]
    );
}
