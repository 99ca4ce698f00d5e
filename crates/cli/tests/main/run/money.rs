//! Keys, budgets and repeats, against a provider that counts what it is asked.

use super::fixture::{RUN, TWO_ARMS};
use super::provider::{Provider, REPLY_USD};
use crate::support::Scratch;

#[test]
fn nothing_is_spent_without_a_key_or_a_budget() {
    let (scratch, provider) = (Scratch::new(), Provider::start(|_| 200));
    scratch.tasks(1).experiment(&[&provider.keys(), "budget_usd = 5", TWO_ARMS]);
    let message = scratch.refusal(&RUN);
    assert!(message.contains("e.toml:2") && message.contains("set ANTHROPIC_API_KEY"), "{message}");

    scratch.experiment(&[&provider.keyless(), TWO_ARMS]);
    assert!(scratch.refusal(&RUN).contains("budget_usd = "));
    scratch.experiment(&[
        &provider.keyless().replace("sonnet", "sonet"),
        "budget_usd = 5",
        TWO_ARMS,
    ]);
    assert!(scratch.refusal(&RUN).contains("has no price"));
    assert!(provider.requests().is_empty() && !scratch.path("out").exists());
}

#[test]
fn a_dry_run_lists_and_prices_the_trials_and_needs_no_key() {
    let (scratch, provider) = (Scratch::new(), Provider::start(|_| 200));
    scratch.tasks(2).experiment(&[&provider.keys(), "repeats = 3", TWO_ARMS]);
    let forecast = scratch.json(&["run", "e.toml", "--no-sandbox", "--dry-run"]);
    assert_eq!(forecast["trials"].as_array().unwrap().len(), 12);
    assert!(forecast["estimated_cost_usd"].as_f64().unwrap() > 1.0);
    assert_eq!(forecast["plan"]["designs"][0]["ship_in_reach"], false);
    assert!(provider.requests().is_empty() && !scratch.path("results").exists());
}

#[test]
fn every_repeat_asks_the_model_again_and_the_key_is_written_nowhere() {
    let (scratch, provider) = (Scratch::new(), Provider::start(|_| 200));
    scratch
        .tasks(1)
        .experiment(&[&provider.keys(), "budget_usd = 20\nrepeats = 3\n[variants.base]"]);
    let output = scratch.command(&RUN).env("ANTHROPIC_API_KEY", "dummy-key-7").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let requests = provider.requests();
    assert!(requests.len() == 3 && requests.iter().all(|request| request.contains("dummy-key-7")));
    assert!((scratch.total("cost_usd") - 3.0 * REPLY_USD).abs() < 1e-9);
    for file in ["journal.jsonl", "run.json", "trials.csv", "traces/t1--base--1.json"] {
        assert!(!scratch.read(&format!("out/{file}")).contains("dummy-key-7"));
    }
}

#[test]
fn the_estimate_goes_by_an_earlier_night_and_guesses_only_for_new_tasks() {
    let (scratch, provider) = (Scratch::new(), Provider::start(|_| 200));
    scratch.tasks(1).experiment(&[&provider.keyless(), "budget_usd = 5\n[variants.base]"]);
    let assert_estimate = |usd: f64| {
        let forecast = scratch.json(&["run", "e.toml", "--no-sandbox", "--dry-run"]);
        assert!(
            (forecast["estimated_cost_usd"].as_f64().unwrap() - usd).abs() < 1e-9,
            "{forecast}"
        );
    };
    let guess = 36.0 * (57_000.0 * 0.3 + 1_000.0 * 3.75 + 350.0 * 15.0) / 1e6;
    assert_estimate(guess);
    scratch.json(&["run", "e.toml", "--no-sandbox", "--out", "results/nightly/first"]);
    assert_estimate(REPLY_USD);
    scratch.tasks(2);
    assert_estimate(REPLY_USD + guess);
}

#[test]
fn the_budget_leaves_trials_unfinished_and_holds_across_a_resume() {
    let (scratch, provider) = (Scratch::new(), Provider::start(|_| 200));
    let experiment = |budget| {
        scratch.experiment(&[
            &provider.keyless(),
            budget,
            "jobs = 4\nrepeats = 12\n[variants.base]",
        ])
    };
    experiment("budget_usd = 1.5").tasks(1);
    assert!(scratch.sweep(3).stderr.contains("raise the budget"));
    let paid = provider.requests().len();
    assert!(paid > 0 && paid as f64 * REPLY_USD <= 1.5);
    assert_eq!(
        scratch.column("outcome").iter().filter(|outcome| *outcome == "unfinished").count(),
        12 - paid
    );

    scratch.sweep(3);
    assert_eq!(provider.requests().len(), paid);
    experiment("budget_usd = 9").sweep(0);
    assert_eq!(provider.requests().len(), 12);
    assert!((scratch.manifest()["spent_usd"].as_f64().unwrap() - 12.0 * REPLY_USD).abs() < 1e-9);
}

#[test]
fn what_a_lost_attempt_cost_is_unknown_for_a_model_with_no_price() {
    let scratch = Scratch::new();
    scratch.tasks(1).write("suite/t1/tests/test.sh", "#!/bin/sh\necho no reward\n");
    scratch.experiment(&["model = 'playback/unpriced'\nretries = 0\n[variants.base]"]).sweep(3);
    assert!(scratch.total("lost_tokens") > 0.0);
    assert_eq!(scratch.column("lost_usd"), [""]);
}

#[test]
fn spending_that_is_in_no_row_is_accounted_for() {
    let (scratch, provider) = (Scratch::new(), Provider::start(|_| 200));
    scratch.tasks(1).write("p.toml", "task = 'suite/t1'\nrepeats = 1\nexpect.max_requests = 5");
    scratch
        .experiment(&[&provider.keyless(), "budget_usd = 5\nprobes = ['p.toml']\n[variants.base]"]);
    let said = scratch.sweep(0).stderr;
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains("for $0.306. The rows show $0.153; the rest is probes"), "{said}");
}

#[test]
fn a_refused_key_or_model_stops_the_run_at_once() {
    for (status, fix) in [(401, "check the API key"), (404, "check `model`")] {
        let (scratch, provider) = (Scratch::new(), Provider::start(move |_| status));
        scratch.tasks(3).experiment(&[&provider.keyless(), "budget_usd = 5\njobs = 1", TWO_ARMS]);
        let message = scratch.refusal(&RUN);
        assert!(message.contains(fix), "{message}");
        assert_eq!(provider.requests().len(), 1);
    }
}

#[test]
fn a_rate_limit_delays_a_trial_and_does_not_fail_it() {
    let (scratch, provider) =
        (Scratch::new(), Provider::start(|number| if number <= 4 { 429 } else { 200 }));
    scratch.tasks(1).write("suite/t1/environment/repo/answer", "");
    scratch
        .experiment(&[&provider.keyless(), "budget_usd = 5\nretries = 0\n[variants.base]"])
        .sweep(0);
    assert_eq!(scratch.column("outcome"), ["passed"]);
}

#[test]
fn a_lever_that_changes_nothing_stops_a_paid_sweep_and_says_why() {
    let (scratch, provider) = (Scratch::new(), Provider::start(|_| 200));
    let variants = "[variants.base]\n[variants.short]\ntools.defer = ['no_such_tool']";
    scratch.tasks(6).experiment(&[&provider.keyless(), "budget_usd = 50\njobs = 1", variants]);
    let said = scratch.sweep(2).stderr;
    assert!(said.contains("`tools.defer` changed nothing") && said.contains("no tool"), "{said}");
    assert!(provider.requests().len() <= 6);
    let finished = scratch.run(&[&RUN[..], &["--allow-idle-levers"]].concat());
    assert_eq!((finished.code, provider.requests().len()), (Some(0), 12), "{finished:?}");
}

#[test]
fn an_exported_key_goes_only_to_the_exported_server() {
    let (scratch, proxy, other) =
        (Scratch::new(), Provider::start(|_| 200), Provider::start(|_| 200));
    let run = |keys: &str| {
        scratch.tasks(1).experiment(&[keys, "budget_usd = 5\n[variants.base]"]);
        let variables =
            [("ANTHROPIC_BASE_URL", &*proxy.url()), ("ANTHROPIC_AUTH_TOKEN", "for-the-proxy")];
        scratch.command(&RUN).envs(variables).env("OTHER_KEY", "k").output().unwrap().status.code()
    };
    let model = "model = 'anthropic/claude-sonnet-4-6'";
    assert_eq!(run(&other.keys()), Some(2));
    assert_eq!(run(&format!("{model}\napi_key_env = 'OTHER_KEY'")), Some(2));
    assert_eq!(run(model), Some(0));
    assert!(proxy.requests()[0].contains("authorization: Bearer for-the-proxy"));
    assert_eq!((proxy.requests().len(), other.requests().len()), (1, 0));
}
