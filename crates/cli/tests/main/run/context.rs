//! The levers that act on a conversation's size and on its cache's age, live and in replay.

use super::fixture::PLAYBACK;
use crate::support::Scratch;

const VARIANTS: [(&str, &str); 7] = [
    ("compact", "history.compact_at = 14000"),
    ("compact-cold", "history.compact_at = 9000\nhistory.compact_when = 'cold'"),
    ("clear", "history.clear = { above = 12000, keep = 2 }"),
    ("clear-cold", "history.clear = { when = 'cold', keep = 2 }"),
    ("alive", "cache.keep_alive = '1h'"),
    ("drop", "tools.drop = ['create', 'sub*']"),
    ("lines", "view.max_lines = 40"),
];

/// A task of 13 steps, most with about 2,000 tokens of output, and a pause of 40 minutes.
pub fn long_task(scratch: &Scratch, name: &str) {
    let step = |number: u32| {
        let call = match number {
            3 => "tool = 'view', path = 'rows.txt'".into(),
            12 => "tool = 'shell', command = 'touch answer'".into(),
            _ => format!("tool = 'shell', command = 'seq -f \"entry %g of log {number}\" 250'"),
        };
        let idle = if number == 8 { 2400 } else { 0 };
        format!(
            "[[steps]]\nthink = 'Step {number}.'\nidle_seconds = {idle}\ncalls = [{{ {call} }}]\n"
        )
    };
    let rows = String::from_iter((1..300).map(|number| format!("row {number}\n")));
    let script = String::from_iter((1..=12).map(step)) + "[[steps]]\nsay = 'Done.'\n";
    scratch.task(name, &[]).write(&format!("suite/{name}/environment/repo/rows.txt"), rows);
    scratch.write(&format!("suite/{name}/playback.toml"), script);
}

fn assert_replay_agrees_with_a_live_run(model: &str) {
    let scratch = Scratch::new();
    long_task(&scratch, "long");
    let variants = VARIANTS.map(|(name, keys)| format!("[variants.{name}]\n{keys}")).join("\n");
    scratch.experiment(&[model, "baseline = 'base'\n[variants.base]", &variants]).sweep(0);
    assert_eq!(scratch.column("outcome"), ["passed"; 8]);
    let mut traces = std::fs::read_dir(scratch.path("out/traces")).unwrap();
    let base = traces.find_map(|entry| {
        let path = entry.unwrap().path().into_os_string().into_string().unwrap();
        path.contains("--base--").then_some(path)
    });
    let [names, costs, triggered] =
        ["variant", "cost_usd", "triggered"].map(|it| scratch.column(it));
    let gaps = VARIANTS.map(|(name, keys)| {
        let row = names.iter().position(|own| own == name).unwrap();
        assert_eq!(triggered[row], "true", "{name}");
        scratch.write("lever.toml", keys);
        let replay = scratch.json(&["replay", base.as_ref().unwrap(), "--variant", "lever.toml"]);
        let replayed = replay["comparisons"][0]["metrics"]["cost_usd"]["candidate"].as_f64();
        (name, replayed.unwrap() / costs[row].parse::<f64>().unwrap() - 1.0)
    });
    assert!(gaps.iter().all(|(_, gap)| gap.abs() < 0.02), "{gaps:?}");
}

#[test]
fn replay_agrees_with_a_live_run_on_claude() {
    assert_replay_agrees_with_a_live_run(PLAYBACK);
}

#[test]
fn replay_agrees_with_a_live_run_on_gpt() {
    assert_replay_agrees_with_a_live_run("model = 'playback/gpt-5.6-sol'");
}

#[test]
fn replay_agrees_with_a_live_run_where_thinking_is_bound_to_the_past() {
    assert_replay_agrees_with_a_live_run("model = 'playback/claude-opus-5-5'");
}

#[test]
fn text_that_the_provider_has_cleared_is_fetched_again_as_replay_predicts() {
    let scratch = Scratch::new();
    long_task(&scratch, "long");
    let script = std::fs::read_to_string(scratch.path("suite/long/playback.toml")).unwrap();
    let rows = std::fs::read_to_string(scratch.path("suite/long/environment/repo/rows.txt"));
    scratch.write("suite/long/environment/repo/rows.txt", rows.unwrap() + "hidden_name\n");
    scratch.write(
        "suite/long/playback.toml",
        script.replace("touch answer", "touch answer hidden_name"),
    );
    let clear = VARIANTS[2].1;
    scratch
        .experiment(&[
            "model = 'playback/claude-opus-5-5'\n[variants.base]\n[variants.clear]",
            clear,
        ])
        .sweep(0);
    let [names, requests] = ["variant", "requests"].map(|it| scratch.column(it));
    let count = |name| &requests[names.iter().position(|own| own == name).unwrap()];
    assert_eq!([count("base"), count("clear")], ["13", "14"]);
    scratch.write("lever.toml", clear);
    let replay =
        scratch.json(&["replay", "out/traces/long--base--1.json", "--variant", "lever.toml"]);
    assert_eq!(replay["comparisons"][0]["metrics"]["requests"]["candidate"], 14.0);
}
