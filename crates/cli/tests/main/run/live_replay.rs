//! `replay --live`, with playback behind a second gateway as the provider.

use serde_json::Value;

use super::context::long_task;
use super::fixture::PLAYBACK;
use crate::support::Scratch;

fn recorded() -> Scratch {
    let scratch = Scratch::new();
    long_task(&scratch, "long");
    scratch.experiment(&[PLAYBACK, "repeats = 3\n[variants.base]"]).sweep(0);
    scratch.write("cut.toml", "output = { compress = 'truncate', keep_bytes = 1000 }");
    scratch
}

/// A dry run, a start that the budget cuts short, its resumption, and one with nothing left to do.
const REPLAYS: &str = r#"
replay() {
    "$0" replay out --variant cut.toml --live --out live --size 320 --format json "$@" \
        --base-url "$ANTHROPIC_BASE_URL" --api-key-env ANTHROPIC_API_KEY
}
replay --dry-run >dry.json
replay --budget-usd 0.8 >cut.json
echo $? >code
cp live/trials.csv cut.csv
replay --budget-usd 50 >whole.json && replay --budget-usd 50 >again.json"#;

#[test]
fn it_keeps_to_its_budget_resumes_and_never_says_ship() {
    let scratch = recorded();
    let provider = ["gateway", "--playback", "suite/long", "--out", "provider", "--", "sh", "-c"];
    let ran = scratch.run(&[&provider[..], &[REPLAYS, env!("CARGO_BIN_EXE_poundwise")]].concat());
    assert_eq!((ran.code, scratch.read("code").trim()), (Some(0), "3"), "{ran:?}");
    let [dry, cut, whole, again] = ["dry", "cut", "whole", "again"]
        .map(|name| serde_json::from_str::<Value>(&scratch.read(&format!("{name}.json"))).unwrap());
    assert_eq!(dry["requests"], 3 * 2 * 13);
    let begun = scratch.read("cut.csv");
    let [controls, variants] =
        [",as-recorded,1,claude", ",cut,1,claude"].map(|it| begun.matches(it).count());
    assert_eq!(controls, variants, "nothing is paid for in one arm alone");
    let billed = scratch.json(&["metrics", "provider"])[0]["cost_usd"].as_f64().unwrap();
    let [cut, spent, again] = [&cut, &whole, &again].map(|it| it["spent_usd"].as_f64().unwrap());
    assert!(
        cut <= 0.8 && (spent - billed).abs() < 1e-5 && spent == again,
        "{cut} {spent} {billed}"
    );
    let candidate = &whole["comparisons"][0];
    assert!(candidate["metrics"]["cost_usd"]["change"].as_f64().unwrap() < -0.3, "{candidate}");
    assert_ne!(candidate["verdict"], "ship");
    let compared = scratch.json(&["compare", "live"]);
    assert_eq!(compared["comparisons"][0]["metrics"]["cost_usd"], candidate["metrics"]["cost_usd"]);
}

#[test]
fn it_refuses_before_it_spends() {
    let scratch = recorded();
    scratch.write("other.toml", "model = 'claude-haiku-4-5'");
    let refusal = |more: &[&str]| {
        scratch
            .refusal(&[&["replay", "out", "--live", "--variant"], more].concat())
            .replace('\n', " ")
    };
    assert!(refusal(&["cut.toml"]).contains("needs a limit"));
    assert!(refusal(&["other.toml", "--dry-run"]).contains("changes the model"));
    assert!(refusal(&["cut.toml", "--budget-usd", "1"]).contains("no other server"));
}

#[test]
fn it_compacts_as_the_free_replay_predicts() {
    let scratch = recorded();
    // The arms share this provider, so one's pause would expire the other's cache.
    let script = "suite/long/playback.toml";
    scratch.write(script, scratch.read(script).replace("2400", "0"));
    scratch.write("compact.toml", "history.compact_at = 14000");
    let replay = r#""$0" replay out --variant compact.toml --live --budget-usd 50 --out live \
        --size 320 --format json --base-url "$ANTHROPIC_BASE_URL" --api-key-env ANTHROPIC_API_KEY"#;
    let provider = ["gateway", "--playback", "suite/long", "--out", "provider", "--", "sh", "-c"];
    let live = scratch.json(&[&provider[..], &[replay, env!("CARGO_BIN_EXE_poundwise")]].concat());
    let candidate = &live["comparisons"][0];
    let [walked, predicted] = [&candidate["metrics"]["cost_usd"], &candidate["replayed"]["cost"]]
        .map(|cost| cost["change"].as_f64().unwrap());
    assert!((walked - predicted).abs() < 0.02 && predicted.abs() > 0.04, "{walked} {predicted}");
}
