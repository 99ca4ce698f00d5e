//! Selective compression, on what the real tools print.

use poundwise_billing::tokens;
use poundwise_variant::{expand_hits, saved_original};
use regex::Regex;
use serde_json::json;

use crate::support::{call, captured, rewrite, shell};

const SELECTIVE: &str = "output.compress = 'selective'";
const TOOLS: [&str; 13] = [
    "cargo", "pytest", "unittest", "pip", "uv", "npm", "jest", "vitest", "tsc", "eslint", "go",
    "make", "maven",
];

#[test]
fn passing_runs_lose_at_least_half_their_tokens() {
    let removed = TOOLS.map(|tool| {
        let (command, output) = captured(&format!("{tool}-pass"));
        let shown = rewrite(SELECTIVE, &shell(&command), &output)
            .map_or(output.as_str().into(), |new| new.text);
        let (before, after) = (tokens::count(&output), tokens::count(&shown));
        println!(
            "| {tool} | `{command}` | {before} | {after} | {}% |",
            (100.0 - 100.0 * after as f64 / before as f64).round()
        );
        (tool, after * 2 <= before)
    });
    assert_eq!(removed, TOOLS.map(|tool| (tool, true)));
}

#[test]
fn failures_warnings_and_summaries_survive() {
    let must_stay = Regex::new(concat!(
        r"(?i)planted|\b(error|failed|failure|panic|warn|deprecated|traceback|expected|received|want)\b|",
        r"test result|\d+ (passed|packages|problems)|^Ran |^OK|^Tests?:|^ok |BUILD |Successfully|^Built ",
    )).unwrap();
    let passes = Regex::new(r"✓|^(DEBUG|TRACE|npm (verbose|http|silly|info)|Collecting|cc )|::test_planted$|Time elapsed.* - in |Running Planted").unwrap();
    let shortened_warning = Regex::new(r"^8 \| |warnings\.warn\(|^ +\d+:\d+ +warning ").unwrap();
    let mut lost = Vec::new();
    let colour = Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for name in TOOLS.iter().flat_map(|tool| [format!("{tool}-pass"), format!("{tool}-fail")]) {
        let (command, output) = captured(&name);
        let new = rewrite(SELECTIVE, &shell(&command), &output)
            .unwrap_or_else(|| panic!("{name} stayed"));
        let original = new.original.unwrap();
        assert_eq!(
            (saved_original(&new.text), &*original.text),
            (Some(original.path.as_str()), output.as_str())
        );
        for line in colour.replace_all(&output, "").lines() {
            let matters = must_stay.is_match(line)
                && !passes.is_match(line)
                && !shortened_warning.is_match(line);
            if matters && !new.text.contains(line.trim_end()) {
                lost.push(format!("{name}: {line}"));
            }
        }
    }
    assert_eq!(lost, [""; 0]);
}

#[test]
fn a_failure_report_keeps_lines_that_look_routine() {
    let (command, output) = captured("cargo-fail");
    let shown = rewrite(SELECTIVE, &shell(&command), &output).unwrap().text;
    assert!(shown.contains("test echo ... ok") && shown.contains("--> src/lib.rs:8:"), "{shown}");
    let (command, output) = captured("go-fail");
    let shown = rewrite(SELECTIVE, &shell(&command), &output).unwrap().text;
    assert!(shown.contains("total is 2") && !shown.contains("checked"), "{shown}");
}

#[test]
fn every_eslint_place_stays_under_its_file() {
    let (command, output) = captured("eslint-fail");
    let shown = rewrite(SELECTIVE, &shell(&command), &output).unwrap().text;
    let place = Regex::new(r"\b\d+:\d+\b").unwrap();
    let places = |text: &str| -> Vec<Vec<String>> {
        let sorted = |file| {
            let mut all: Vec<String> =
                place.find_iter(file).map(|found| found.as_str().into()).collect();
            all.sort();
            all
        };
        text.split("/home/user/shop/").map(sorted).collect()
    };
    assert_eq!(places(&shown), places(&output));
}

#[test]
fn only_commands_known_to_be_noisy_are_touched() {
    let (_, output) = captured("cargo-pass");
    let is_touched = |command: &str| rewrite(SELECTIVE, &shell(command), &output).is_some();
    for command in [
        "cargo +nightly test --workspace",
        "cd app && RUST_LOG=debug timeout 60 cargo test 2>&1 | tail -n 100",
        "bash -lc 'env CI=1 nice -n 5 ~/.cargo/bin/cargo test'",
        "cargo build; cargo test | tee log.txt",
        "cat > t.rs <<'EOF'\nfn main() {}\nEOF\ncargo test",
        "make -j 4 test",
    ] {
        assert!(is_touched(command), "{command}");
    }
    for command in [
        "cat test.log",
        "git diff",
        "git show HEAD",
        "./test.sh",
        "python report.py",
        "cargo run",
        "cargo test -- --list",
        "cargo test && git diff",
        "cargo test; cat src/lib.rs",
        "cargo test | grep ok",
        "cargo test | cat - src/lib.rs",
        "echo cargo test",
        "echo $(cargo test)",
        "for x in a b; do cargo test; done",
        "make print-config",
        "make -n test",
        "npm run dev",
        "cargo test 'unclosed",
        "cat /poundwise/originals/0123456789ab.txt",
    ] {
        assert!(!is_touched(command), "{command}");
    }
    assert_eq!(rewrite(SELECTIVE, &call("view", json!({"path": "cargo test"})), &output), None);
}

#[test]
fn small_output_and_small_savings_are_left_alone() {
    let passes = |count| "test some::name ... ok\n".repeat(count);
    assert_eq!(rewrite(SELECTIVE, &shell("cargo test"), &passes(60)), None);
    let prose: String =
        (0..200).map(|line| format!("something unusual, number {line}\n")).collect();
    assert_eq!(rewrite(SELECTIVE, &shell("cargo test"), &(prose + &passes(20))), None);
}

#[test]
fn hits_and_file_lists_expand_to_the_same_bytes() {
    let each = |line: fn(usize) -> String| (0..60).map(line).collect::<String>();
    for (command, output) in [
        ("rg -n total", each(|n| format!("src/shop/my-orders-{}.rs:{n}:  total: {n}\n", n / 9))),
        ("grep -r total . | head", each(|n| format!("./src/shop/café {}.rs:{n} total\r\n", n / 9))),
        (
            "git grep -n -C1 total",
            each(|n| format!("src/shop/a.rs-{n}-a: b\nsrc/shop/a.rs:{n}:total\n--\n")),
        ),
        (
            "find . -type f",
            each(|n| format!("./src/shop/part{}/file{n}.rs\n", n / 9)) + "(truncated)",
        ),
    ] {
        let new = rewrite(SELECTIVE, &shell(command), &output).expect(command);
        assert!(new.original.is_none() && new.text.len() * 4 < output.len() * 3, "{}", new.text);
        assert_eq!(expand_hits(&new.text), output);
    }
}

#[test]
fn envelopes_keep_their_bytes() {
    let (command, output) = captured("pytest-pass");
    let header = "Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 0\nOutput:\n";
    let shown = rewrite(SELECTIVE, &shell(&command), &format!("{header}{output}")).unwrap().text;
    assert!(shown.starts_with(header));
    let wrapped = json!({"returncode": 0, "output": output}).to_string();
    let shown = rewrite(SELECTIVE, &shell(&command), &wrapped).unwrap().text;
    let shown: serde_json::Value = serde_json::from_str(&shown).unwrap();
    assert!(shown["output"].as_str().unwrap().contains("72 passed"));
    assert_eq!(rewrite(SELECTIVE, &shell(&command), &json!({"stdout": output}).to_string()), None);
}
