//! `poundwise compare` on tables, logs, run folders and online exports.

use serde_json::{Value, json};

use crate::support::Scratch;

/// One arm's rows as `task,success,cost`, each with a prefix.
fn rows(prefix: &str, tasks: std::ops::Range<usize>, scale: f64) -> String {
    tasks.map(|task| format!("{prefix}t{task},true,{}\n", (1 + task % 4) as f64 * scale)).collect()
}

fn table(tasks: std::ops::Range<usize>, scale: f64) -> String {
    format!(
        "variant,task,success,cost_usd\n{}{}",
        rows("base,", tasks.clone(), 1.0),
        rows("lean,", tasks, scale)
    )
}

fn first(comparison: &Value) -> &Value {
    &comparison["comparisons"][0]
}

fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() < 1e-9, "{value} is not {expected}");
}

#[test]
fn a_table_gives_the_documented_json_and_gates_ci() {
    let scratch = Scratch::new();
    let comparison = scratch.write("runs.csv", table(0..80, 0.75)).json(&["compare", "runs.csv"]);
    assert_eq!([&comparison["evidence"], &comparison["baseline"]], ["measured", "base"]);
    let result = first(&comparison);
    assert_eq!(
        [&result["candidate"], &result["tasks"], &result["verdict"]],
        [&json!("lean"), &json!(80), &json!("ship")]
    );
    assert_near(&result["metrics"]["cost_usd"]["baseline"], 2.5);
    assert_near(&result["metrics"]["cost_usd"]["change"], -0.25);
    assert_eq!(result["metrics"].get("total_tokens"), Some(&Value::Null));

    let gated = |baseline| {
        scratch.run(&[
            "compare",
            "runs.csv",
            "--baseline",
            baseline,
            "--fail-on",
            "reject,trade-off",
        ])
    };
    assert_eq!([gated("base").code, gated("lean").code], [Some(0), Some(1)]);
    assert!(gated("lean").stdout.lines().all(|line| line.chars().count() <= 100));

    let printed = |flags: &[&str]| scratch.run(&[&["compare", "runs.csv"], flags].concat()).stdout;
    let brief = printed(&[]);
    assert!(brief.starts_with("Against base") && !brief.contains("Metric"), "{brief}");
    assert!(printed(&["--details"]).contains("Metric"));
    assert!(printed(&["--format", "markdown"]).contains("Metric"));
}

#[test]
fn sources_without_variants_are_one_each_and_the_first_is_the_baseline() {
    let scratch = Scratch::new();
    scratch.write("old.csv", format!("instance_id,resolved,cost\n{}", rows("", 0..8, 1.0)));
    scratch.write("base.csv", format!("instance_id,resolved,cost\n{}", rows("", 0..9, 2.0)));
    let comparison = scratch.json(&["compare", "old.csv", "base.csv"]);
    assert_eq!([&comparison["baseline"], &first(&comparison)["verdict"]], ["old", "reject"]);
    assert_eq!(first(&comparison)["counts"]["candidate"]["unpaired_tasks"], 1);
}

#[test]
fn bad_usage_names_the_fix() {
    let scratch = Scratch::new();
    scratch.write("runs.csv", table(0..8, 0.75));
    let refusals = [
        (["--baseline", "bse"], "Did you mean `base`?"),
        (["--margin", "5"], "0.05 tolerates"),
        (["--col", "cost_usd=bill"], "The columns are `variant`, `task`"),
        (["--by", "suite"], "can't be grouped by it"),
        (["--fail-on", "rejected"], "Did you mean `reject`?"),
        (["--unit", "user"], "--col user=COLUMN"),
    ];
    for ([flag, value], expected) in refusals {
        let message = scratch.refusal(&["compare", "runs.csv", flag, value]);
        assert!(message.contains(expected), "{message}");
    }
    assert!(scratch.refusal(&["compare", "absent.csv"]).contains("absent.csv"));
}

#[test]
fn a_win_among_several_candidates_must_be_clearer() {
    let scratch = Scratch::new();
    scratch.write("runs.csv", table(0..80, 0.75) + &rows("other,", 0..80, 1.5));
    let comparison = scratch.json(&["compare", "runs.csv"]);
    assert_eq!(first(&comparison)["verdict"], "inconclusive");
    let summary = first(&comparison)["summary"].as_str().unwrap();
    let expected = ["Holm", "By that stricter standard, success is undecided: about 16 more tasks"];
    assert!(expected.iter().all(|text| summary.contains(text)), "{summary}");
}

#[test]
fn a_change_that_helps_one_group_and_hurts_another_is_flagged() {
    let groups = [("review", 0..10, 0.5), ("fixes", 10..20, 1.5)].map(|(name, tasks, scale)| {
        rows(&format!("{name},base,"), tasks.clone(), 1.0)
            + &rows(&format!("{name},lean,"), tasks, scale)
    });
    let scratch = Scratch::new();
    scratch.write("runs.csv", format!("Dataset,variant,task,success,cost\n{}", groups.concat()));
    let comparison = scratch.json(&["compare", "runs.csv", "--by", "Dataset"]);
    assert_eq!(first(&comparison)["breakdowns"][0]["conflict"], true);
    assert_eq!(first(&comparison)["warnings"][0], "By suite, it helps `review` and hurts `fixes`.");
}

#[test]
fn a_run_that_stopped_early_ships() {
    let order = Vec::from_iter((0..500).map(|task| format!("t{task}")));
    let scratch = Scratch::new();
    scratch
        .write("run/run.json", json!({"early_stop": {"order": order, "repeats": 1}}).to_string());
    let comparison = scratch.write("run/trials.csv", table(0..200, 0.75)).json(&["compare", "run"]);
    assert_eq!(first(&comparison)["verdict"], "ship");
    assert_eq!(
        first(&comparison)["early_stop"],
        json!({"look": 2, "tasks": 200, "decision": "settled"})
    );
}

#[test]
fn logs_take_labels_from_their_paths_and_a_table() {
    let scratch = Scratch::new();
    let mut outcomes = "arm,task,run,solved\n".to_owned();
    let mut by_log = "log,arm,task,run,solved\n".to_owned();
    for (arm, tokens) in [("control", 1000), ("lean", 500)] {
        for (task, run) in (0..6).flat_map(|task| [(task, 1), (task, 2)]) {
            let usage = json!({"input_tokens": tokens, "output_tokens": 0});
            let message = json!({"id": format!("{arm}{task}{run}"), "role": "assistant", "model": "claude-sonnet-4-6", "content": [], "usage": usage});
            let record = json!({"type": "assistant", "sessionId": message["id"], "uuid": message["id"], "message": message});
            scratch.write(&format!("logs/{arm}/t{task}/run{run}/log.jsonl"), format!("{record}\n"));
            let row = format!("{arm},t{task},{run},{}\n", arm == "control" || run == 1);
            let above = [".", r"C:\work\logs"][run - 1];
            by_log += &format!(r"{above}\{arm}\t{task}\run{run}\log.jsonl,{row}");
            outcomes += &row;
        }
    }
    scratch.write("outcomes.csv", outcomes).write("by-log.csv", by_log);
    let labelled = |pattern| ["compare", "logs", "--pattern", pattern, "--labels", "outcomes.csv"];
    let comparison = scratch.json(&labelled("{variant}/{task}/run{repeat}/*"));
    assert_eq!(first(&comparison)["tasks"], 6);
    assert_near(&first(&comparison)["metrics"]["cost_usd"]["change"], -0.5);
    assert_near(&first(&comparison)["metrics"]["success"]["change"], -0.5);
    assert_eq!(scratch.json(&["compare", "logs", "--labels", "by-log.csv"]), comparison);
    assert!(
        scratch
            .refusal(&labelled("{variant}/{task}/*/*"))
            .contains("2 rows with different outcomes")
    );
    assert!(scratch.refusal(&labelled("{variant}/try{repeat}/*")).contains("matches no path"));
}

#[test]
fn shards_make_one_night_and_copies_add_nothing() {
    let scratch = Scratch::new();
    let folders =
        [("a", 1, 1, 0..40), ("b", 1, 2, 40..80), ("copy", 1, 2, 40..80), ("next/a", 2, 1, 0..40)];
    for (name, day, index, tasks) in folders {
        let run = json!({
            "version": 1, "id": format!("night-{day}"), "started": format!("2026-05-0{day}T01:00:00Z"),
            "baseline": "base", "margin": 0.06, "shard": {"index": index, "count": 2},
        });
        scratch.write(&format!("results/{name}/run.json"), run.to_string());
        scratch.write(&format!("results/{name}/trials.csv"), table(tasks, 0.75));
    }
    let night = scratch.json(&["compare", "results/a", "results/b", "results/copy"]);
    assert_eq!([&night["margin"], &first(&night)["verdict"]], [&json!(0.06), &json!("ship")]);
    assert_eq!(first(&night)["counts"]["candidate"]["trials"], 80);
    let pooled = scratch.json(&["compare", "results"]);
    assert_eq!([&first(&pooled)["nights"], &first(&pooled)["tasks"]], [2, 80]);
    assert!(scratch.run(&["compare", "results/a"]).stderr.contains("only 1 of the run's 2 shards"));
}

#[test]
fn a_replay_is_set_beside_the_live_requests() {
    let scratch = Scratch::new();
    let replay = |requests: u32| {
        json!({"evidence": "replay", "comparisons": [{
            "candidate": "no-line-numbers", "tasks": 20, "best_case": -0.04, "break_even_requests": 1.5,
            "metrics": {
                "cost_usd": {"change": -0.03, "low": -0.04, "high": -0.02, "p": 0.001},
                "requests": {"baseline": requests},
            },
        }]})
    };
    scratch.write("replay/comparison.json", replay(20).to_string());
    scratch.write("longer/comparison.json", replay(100).to_string());
    let live = (0..8).map(|task| format!("t{task},base,20\nt{task},lean,{}\n", 20 + task % 2));
    scratch.write("live.csv", format!("task,variant,requests\n{}", live.collect::<String>()));
    let shown = scratch.run(&["compare", "live.csv", "--replayed", "replay"]).stdout;
    for expected in [
        "replayed, 20 runs",
        "-3.0% (-4.0% to -2.0%)",
        "live, 8 tasks",
        "+2.5% (",
        "stayed below the break-even",
    ] {
        assert!(shown.contains(expected), "{shown}");
    }
    let longer = scratch.run(&["compare", "live.csv", "--replayed", "longer"]).stdout;
    assert!(longer.contains("can't yet tell whether extra requests"), "{longer}");
    scratch.write("played.csv", "task,variant,evidence\nt,base,playback\nt,lean,playback\n");
    let played = scratch.run(&["compare", "played.csv", "--replayed", "replay"]).stdout;
    assert!(played.contains("No real model made") && !shown.contains("No real model"), "{played}");
}

#[test]
fn online_a_paid_candidate_loses_to_a_free_baseline_on_fewer_tokens() {
    let scratch = Scratch::new();
    let rows =
        (0..100).map(|user| format!("a{user},base,0,90{user}\nb{user},lean,1.{user},50{user}\n"));
    scratch.write("users.csv", format!("user,arm,cost,tokens\n{}", rows.collect::<String>()));
    let result = scratch.json(&["compare", "users.csv", "--unit", "user"]);
    assert_eq!([&first(&result)["verdict"], &first(&result)["judged_on"]], ["reject", "cost_usd"]);
}

#[test]
fn an_online_export_gives_tables_per_turn_and_per_user() {
    let scratch = Scratch::new();
    let mut export = "user_id,arm,tokens,ttft_ms,error,retained,success\n".to_owned();
    for (arm, users, scale) in [("control", 600, 10), ("new", 200, 8)] {
        for (user, turn) in (0..users).flat_map(|user| [(user, 0), (user, 1)]) {
            let tokens = (100 + user % 20 + turn) * scale;
            export += &format!(
                "{arm}{user},{arm},{tokens},300,{},{},1\n",
                user % 10 + turn == 0,
                user % 2
            );
        }
    }
    scratch.write("minus.csv", format!("{export}new0,new,-1,300,false,0,1\n"));
    assert!(scratch.refusal(&["compare", "minus.csv", "--unit", "user"]).contains("is negative"));
    scratch.write("turns.csv", export);
    let blocked = scratch.json(&["compare", "turns.csv", "--unit", "user"]);
    assert!(first(&blocked)["reason"].as_str().unwrap().contains("Sample ratio mismatch"));

    let comparison =
        scratch.json(&["compare", "turns.csv", "--unit", "user", "--split", "control=75,new=25"]);
    assert_eq!(first(&comparison)["verdict"], "ship");
    let statistics = first(&comparison)["online"]["statistics"].as_array().unwrap();
    let find = |column: &str, per: &str, statistic: &str| {
        statistics.iter().find(|row| {
            row["column"] == column && row["per"] == per && row["statistic"] == statistic
        })
    };
    assert_near(&find("total_tokens", "turn", "p95").unwrap()["change"], -0.2);
    assert_near(&find("total_tokens", "user", "mean").unwrap()["baseline"], 2200.0);
    assert_near(&find("ttft_ms", "user", "mean").unwrap()["baseline"], 300.0);
    assert_near(&find("error", "turn", "rate").unwrap()["baseline"], 0.05);
    assert_near(&find("error", "user", "rate").unwrap()["baseline"], 0.1);
    assert!(
        find("retained", "turn", "rate").is_none() && find("retained", "user", "rate").is_some()
    );
}

#[test]
fn a_run_folder_named_beside_its_own_table_counts_once() {
    let scratch = Scratch::new();
    scratch.write("run/trials.csv", "task,variant,cost_usd\nt,base,1\nt,lean,2\n");
    let comparison = scratch.json(&["compare", "run/trials.csv", "run"]);
    assert_eq!(comparison["comparisons"][0]["counts"]["baseline"]["trials"], 1);
}
