//! Line-number removal, truncation and the history mask.

use poundwise_trace::{Block, Edit};
use poundwise_variant::{Lever, saved_original};
use serde_json::json;

use crate::support::{call, levers, prompt, rewrite, shell};

const PLAIN: &str = "view.line_numbers = false";
const TRUNCATE: &str = "output.compress = 'truncate'";

#[test]
fn each_agents_gutter_is_removed() {
    let reminder = "\n\n<system-reminder>\nMind the gap.\n</system-reminder>\n";
    for (tool, arguments, shown, file) in [
        ("Read", json!({}), "     1→a\r\n     2→\tb".to_owned(), "a\r\n\tb".to_owned()),
        (
            "Read",
            json!({"offset": 9}),
            format!("9\ta\n10\t1\tb{reminder}"),
            format!("a\n1\tb{reminder}"),
        ),
        ("Read", json!({"offset": 0}), "0\ta\n1\tb".into(), "a\nb".into()),
        ("view", json!({"start_line": 2}), "2\ta\n3\t\n".into(), "a\n\n".into()),
        ("view", json!({}), "1\t[a]\n[It goes on.]".into(), "[a]\n[It goes on.]".into()),
        ("view", json!({"view_range": [7, -1]}), "7. 1. a\n8. \n9.".into(), "1. a\n\n".into()),
    ] {
        let new = rewrite(PLAIN, &call(tool, arguments), &shown).expect(&shown);
        assert_eq!((&*new.text, new.original), (file.as_str(), None));
    }
}

#[test]
fn text_that_only_looks_numbered_stays() {
    for (call, text) in [
        (shell("cat table.tsv"), "1\ta\n2\tb\n"),
        (shell("git diff"), "@@ -1 +1 @@\n-1\ta\n+1\tb\n"),
        (call("search", json!({})), "1\ta\n2\tb\n"),
        (call("read_file", json!({})), "1\ta\n2\tb\n"),
        (call("view", json!({})), "1. Wash\n2. Rinse\nThen dry.\n"),
        (call("view", json!({"path": "steps.md"})), "1. Wash\n2. Rinse\n3. Dry\n"),
        (call("Read", json!({})), "1\ta\n3\tb\n"),
        (call("Read", json!({})), "2019\ta\n2020\tb\n"),
        (call("Read", json!({})), "1\t\n2\t"),
    ] {
        assert_eq!(rewrite(PLAIN, &call, text), None, "{text}");
    }
}

#[test]
fn a_view_tool_that_promises_no_gutter_is_left_alone() {
    for text in ["1\tapples\n2\tpears\n", "1. Wash\n2. Dry"] {
        let mut prompt = prompt(&[(call("view", json!({})), text.into())]);
        prompt.setup.tools[0].schema = r#"{"properties": {"view_range": {}}}"#.into();
        assert_eq!(levers(PLAIN).edits(&prompt).unwrap(), []);
    }
}

#[test]
fn the_editor_tools_header_becomes_the_files_name() {
    let view = call("str_replace_editor", json!({"command": "view"}));
    let shown = "Here's the result of running `cat -n` on /a.py:\n     1\tx = 1\n";
    assert_eq!(&*rewrite(PLAIN, &view, shown).unwrap().text, "/a.py:\nx = 1\n");
}

#[test]
fn truncation_keeps_both_ends_and_points_to_the_rest() {
    let output: String = (0..500).map(|line| format!("línea {line}\n")).collect();
    let new = rewrite(TRUNCATE, &shell("./run"), &format!("{output}[exit code 1]")).unwrap();
    assert!(new.text.starts_with("línea 0\n") && new.text.ends_with("línea 499\n[exit code 1]"));
    assert!(new.text.len() < 1100 && !new.text.contains("línea 250"));
    let path = saved_original(&new.text).unwrap();
    assert_eq!(new.original.as_ref().unwrap().text.trim_end(), output.trim_end());
    for opening in [call("view", json!({"path": path})), shell(&format!("sed -n 1,400p {path}"))] {
        assert_eq!(rewrite(TRUNCATE, &opening, &output), None);
    }
}

#[test]
fn the_mask_covers_all_but_the_newest_results() {
    let rounds: Vec<_> =
        (0..4).map(|round| (shell("./run"), format!("round {round}\n").repeat(50))).collect();
    let masked = |prompt| -> Vec<String> {
        let id = |edit| match edit {
            Edit::Result { call_id, original: Some(_), .. } => call_id,
            other => panic!("{other:?}"),
        };
        levers("history.mask = 2").edits(&prompt).unwrap().into_iter().map(id).collect()
    };
    assert_eq!(masked(prompt(&rounds)), ["call-0", "call-1"]);

    let mut parallel = prompt(&rounds);
    let results: Vec<Block> =
        parallel.messages.drain(2..).flat_map(|message| message.blocks).collect();
    parallel
        .messages
        .push(poundwise_trace::Message { role: poundwise_trace::Role::User, blocks: results });
    assert!(masked(parallel).is_empty(), "the model has not seen these yet");

    let json = |round| (shell("./run"), format!("{{\"rows\": {:?}}}", [round; 200]));
    assert_eq!(masked(prompt(&[0, 1, 2].map(json))), ["call-0"]);
}

#[test]
fn the_mask_is_refused_where_history_is_fixed() {
    let rounds = vec![(shell("./run"), "output\n".repeat(50)); 3];
    let (mut chained, mut bound) = (prompt(&rounds), prompt(&rounds));
    chained.held_messages = 2;
    bound.model = "claude-opus-5-5".into();
    for (prompt, cause) in [(chained, "previous_response_id"), (bound, "thinking is bound")] {
        let error = levers("history.mask = 1").edits(&prompt).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn only_levers_that_changed_something_have_triggered() {
    let mut both = levers(&format!("{PLAIN}\n{TRUNCATE}"));
    both.edits(&prompt(&[(call("view", json!({})), "1\tshort".into())])).unwrap();
    assert_eq!(Vec::from_iter(both.triggered()), [&Lever::LineNumbers]);
}
