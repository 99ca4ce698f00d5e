use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::ToolCall;

/// Each pipeline as `program arguments | program arguments > file`.
fn outline(text: &str) -> Vec<String> {
    let command = |command: &Command| {
        let writes = command.writes.iter().map(|path| format!("> {path}"));
        let words =
            [command.program.clone()].into_iter().chain(command.arguments.clone()).chain(writes);
        words.collect::<Vec<_>>().join(" ")
    };
    let script = Script::parse(text).unwrap();
    script
        .pipelines()
        .map(|pipeline| pipeline.iter().map(command).collect::<Vec<_>>().join(" | "))
        .collect()
}

#[test]
fn pipes_and_redirections_belong_to_the_nearest_command() {
    assert_eq!(
        outline("cd a && go test ./... 2>&1 | tail -5"),
        ["cd a", "go test ./... | tail -5"]
    );
    assert_eq!(outline("a; b >out.txt 2>/dev/null -x || c"), ["a", "b -x > out.txt", "c"]);
    assert_eq!(outline("cat <<'E' > f.py\nrm x\nE\nls"), ["cat > f.py", "ls"]);
    assert_eq!(outline(r#"rg "a|b" 'c d'e # rm"#), ["rg a|b c de"]);
}

#[test]
fn wrappers_are_seen_through() {
    for text in [
        "A=1 sudo -u me env B=2 timeout -s KILL 5 /bin/pytest -x",
        "uv run --with six python3.12 -u -m pytest -x",
        "bash -lc 'nice -n 5 pytest -x'",
    ] {
        assert_eq!(outline(text), ["pytest -x"], "{text}");
    }
    assert_eq!(outline("env | python run.py -m x"), ["env | python run.py -m x"]);
}

#[test]
fn commands_in_loops_and_substitutions_are_found_and_flagged() {
    for text in
        ["echo \"$(rm x)\"", "for f in a; do rm x; done", "(ls; rm x) | head", "A=`rm x` ls"]
    {
        let script = Script::parse(text).unwrap();
        assert!(
            script.is_intricate && script.commands.iter().any(|command| command.program == "rm"),
            "{text}"
        );
    }
    assert!(Script::parse("serve &").unwrap().has_background);
}

#[test]
fn invalid_and_oversized_commands_are_refused() {
    for text in [
        "echo 'a".to_owned(),
        "a ".repeat(20_000),
        format!("{}a{}", "$(".repeat(500), ")".repeat(500)),
    ] {
        assert_eq!(Script::parse(&text), None);
    }
}

#[test]
fn each_agents_line_ranges_are_understood() {
    let lines = |arguments| viewed_lines(&ToolCall::new("1", "view", arguments));
    assert_eq!(lines(json!({"offset": "10", "limit": 5})), 10..15);
    assert_eq!(lines(json!({"start_line": 10, "end_line": 14})), 10..15);
    assert_eq!(lines(json!({"view_range": [10, -1]})), 10..u64::MAX);
    assert_eq!(lines(json!({})), 1..u64::MAX);
}

#[test]
fn only_saved_output_counts_as_an_original() {
    assert!(is_saved_original("/poundwise/originals/0123456789ab.txt"));
    assert!(is_saved_original("/home/a/.claude/projects/p/s/tool-results/b1.txt"));
    assert!(!is_saved_original("photos/originals/holiday-notes.txt"));
    assert!(!is_saved_original("src/tool-results/index.ts"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_command_line_panics(text in "(env|timeout|bash -c|python -m|xargs|-n|é|<<E|E|\\$\\(|[ \n|&;<>()'\"`=\\\\]){0,14}") {
        if let Some(script) = Script::parse(&text) {
            prop_assert_eq!(script.pipelines().flatten().count(), script.commands.len());
        }
    }
}
