//! `poundwise gateway`.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use poundwise_wire::{Api, Endpoint};

use crate::support::Scratch;

const SCRIPT: &str = "steps = [{ say = \"Done.\" }]";
const REQUEST: &str = r#"{"model": "claude-sonnet-4-6", "max_tokens": 1000,
    "messages": [{"role": "user", "content": "Hello."}]}"#;

/// Runs the gateway around a shell that hands its address and token to the test, which sends one
/// request as the agent. It gives whether that was answered, the exit code and the messages.
fn one_request(scratch: &Scratch, options: &[&str]) -> (bool, Option<i32>, String) {
    let shell = ["--", "sh", "-c", "echo $ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY; cat; exit 7"];
    scratch.write("task/playback.toml", SCRIPT);
    let mut command =
        scratch.command(&[&["gateway", "--playback", "task"], options, &shell].concat());
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (url, token) = line.split_once(' ').unwrap();
    let endpoint = Endpoint::new(url, Some(token)).unwrap();
    let reply =
        tokio::runtime::Runtime::new().unwrap().block_on(endpoint.send(Api::Messages, REQUEST));
    let output = child.wait_with_output().unwrap();
    (reply.end.is_ok(), output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_wrapped_command_keeps_its_exit_code_and_leaves_a_trace() {
    let scratch = Scratch::new();
    let (answered, code, messages) = one_request(&scratch, &["--variant", "no-line-numbers"]);
    assert_eq!((answered, code), (true, Some(7)));
    assert!(messages.contains("`view.line_numbers` never changed a request"), "{messages}");
    let row = &scratch.json(&["metrics", "results/gateway"])[0];
    assert_eq!((&row["requests"], &row["variant"]), (&1.into(), &"no-line-numbers".into()));
    assert_eq!(scratch.read("results/gateway/.gitignore"), "*\n");
}

#[test]
fn a_budget_that_cannot_cover_a_request_ends_with_code_3() {
    let (answered, code, messages) = one_request(&Scratch::new(), &["--budget-usd", "0.01"]);
    assert_eq!((answered, code), (false, Some(3)));
    assert!(messages.contains("the budget can't cover"), "{messages}");
}

#[test]
fn the_command_never_sees_a_key_that_the_gateway_holds() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&["gateway", "--", "env"]);
    // No request is made, so nothing needs to listen there.
    command.envs([
        ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9"),
        ("OPENAI_BASE_URL", "http://127.0.0.1:9"),
    ]);
    let output = command.env("ANTHROPIC_API_KEY", "sk-real").output().unwrap();
    let environment = String::from_utf8(output.stdout).unwrap();
    assert!(environment.contains("ANTHROPIC_API_KEY=pw-") && !environment.contains("sk-real"));
    assert!(!environment.contains("OPENAI_API_KEY"));
    assert!(String::from_utf8(output.stderr).unwrap().contains("nothing was recorded"));
}

#[test]
fn bad_input_is_refused_before_the_command_runs() {
    let scratch = Scratch::new();
    scratch
        .write("playback.toml", SCRIPT)
        .write("files.toml", "files.\"AGENTS.md\" = \"playback.toml\"");
    let cases: [(&[&str], &str); 5] = [
        (&["--playback", ".", "--variant", "inline-background"], "background.delivery"),
        (&["--playback", ".", "--variant", "files.toml"], "`files`"),
        (&["--playback", "missing"], "missing"),
        (&["--base-url", "localhost:8080"], "--base-url"),
        (&["--base-url", "http://127.0.0.1:9", "--api-key-env", "MY_KEY"], "$MY_KEY is not set"),
    ];
    for (options, expected) in cases {
        let message = scratch.refusal(&[&["gateway"], options, &["--", "touch", "ran"]].concat());
        assert!(message.contains(expected), "{message}");
    }
    assert!(!scratch.path("ran").exists());
}
