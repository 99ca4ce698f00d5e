//! What a finished run leaves, and that `compare` makes the same of it.

use std::os::unix::fs::PermissionsExt;

use super::fixture::{PLAYBACK, RUN, TWO_ARMS};
use crate::support::Scratch;

#[test]
fn init_writes_a_demo_that_runs_with_no_sandbox_installed_and_shows_the_trap() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["init", "demo"]).code, Some(0));
    assert!(scratch.refusal(&["init", "demo"]).contains("already exists"));
    let whole = scratch.json(&["run", "demo/experiment.toml", "--dry-run"]);
    assert!(whole["trials"].as_array().unwrap().len() >= 4);

    let keys = "tasks = ['tasks/fix/backup-rotation']\nsandbox = 'none'";
    let trap = "[variants.base]\n[variants.truncate]\noutput = { compress = 'truncate', keep_bytes = 300 }";
    scratch.write("demo/one.toml", [keys, PLAYBACK, trap].join("\n"));
    let comparison = scratch.json(&["run", "demo/one.toml", "--out", "out"]);
    let refetches = &comparison["comparisons"][0]["metrics"]["refetches"];
    assert!(refetches["candidate"].as_f64() > refetches["baseline"].as_f64(), "{refetches}");
    assert_eq!(
        (&comparison["evidence"], scratch.column("success")),
        (&"playback".into(), vec!["true".to_owned(); 2])
    );
    assert!(scratch.read("out/index.html").contains("<svg"));
    assert_eq!(scratch.path("out").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(scratch.json(&["compare", "out"])["comparisons"], comparison["comparisons"]);
}

#[test]
fn a_matrix_runs_every_combination_task_by_task() {
    let scratch = Scratch::new();
    scratch.tasks(3).experiment(&[
        PLAYBACK,
        "seed = 1\n[matrix]\ncache.ttl = ['default', '1h']\nhistory.mask = ['default', 2]",
    ]);
    let forecast = scratch.json(&["run", "e.toml", "--no-sandbox", "--dry-run"]);
    for block in forecast["trials"].as_array().unwrap().chunks(4) {
        let mut variants: Vec<_> =
            block.iter().map(|trial| trial["variant"].as_str().unwrap()).collect();
        variants.sort_unstable();
        assert_eq!(variants, ["base", "mask=2", "ttl=1h", "ttl=1h+mask=2"]);
        assert!(block.iter().all(|trial| trial["task"] == block[0]["task"]));
    }
}

#[test]
fn shards_share_the_tasks_and_the_budget_and_compare_as_one() {
    let scratch = Scratch::new();
    scratch.tasks(3).experiment(&[PLAYBACK, "budget_usd = 30\nstop_early = true", TWO_ARMS]);
    for (shard, out, budget) in [("1/2", "out", 20.0), ("2/2", "other", 10.0)] {
        scratch.json(&["run", "e.toml", "--no-sandbox", "--shard", shard, "--out", out]);
        let manifest: serde_json::Value =
            serde_json::from_str(&scratch.read(&format!("{out}/run.json"))).unwrap();
        assert_eq!(
            (manifest["budget_usd"].as_f64(), manifest["early_stop"].is_null()),
            (Some(budget), true)
        );
    }
    let together = scratch.json(&["compare", "out", "other"]);
    assert_eq!(
        (&together["comparisons"][0]["tasks"], &together["comparisons"][0]["nights"]),
        (&3.into(), &1.into())
    );
}

#[test]
fn stopping_early_drops_a_futile_variant_and_compare_agrees() {
    let scratch = Scratch::new();
    for number in 0..30 {
        scratch.task(&format!("t{number}"), &[&format!("seq {}; touch answer", 20 * number)]);
    }
    scratch.experiment(&[
        PLAYBACK,
        "stop_early = true\n[variants.base]\n[variants.dear]\nmodel = 'claude-opus-5'",
    ]);
    let live = scratch.json(&RUN);
    assert_eq!(live["comparisons"][0]["early_stop"]["decision"], "futile");
    assert_eq!(scratch.column("outcome"), ["passed"; 12]);
    assert_eq!(scratch.json(&["compare", "out"])["comparisons"], live["comparisons"]);
}
