//! `trend`, through the binary.

use std::fmt::Write;

use serde_json::json;

use crate::support::Scratch;

/// How one night differs from the first.
#[derive(Clone, Copy)]
struct Night {
    tokens: f64,
    price: f64,
    tasks: u32,
}

const USUAL: Night = Night { tokens: 1.0, price: 1.0, tasks: 6 };

/// Five usual nights and then five others. Later tasks are dearer, and each night has its own commit.
fn nights(later: Night) -> Scratch {
    let scratch = Scratch::new();
    for (day, night) in [[USUAL; 5], [later; 5]].concat().into_iter().enumerate() {
        let mut csv = String::from(
            "task,variant,success,cost_usd,input_usd,input_tokens,output_usd,output_tokens,",
        );
        csv += "cache_read_usd,cache_read_tokens,cache_write_usd,cache_write_tokens\n";
        for task in 1..=night.tasks {
            let tokens = f64::from(task) * night.tokens * (1000.0 + [0.0, 10.0, -10.0][day % 3]);
            let (input, output) = (tokens * night.price / 1e3, tokens / 1e3);
            writeln!(
                csv,
                "t{task},base,true,{},{input},{tokens},{output},{tokens},0,0,0,0",
                input + output
            )
            .unwrap();
        }
        let info = json!({
            "version": 1,
            "id": day.to_string(),
            "started": format!("2026-05-{:02}T02:00:00Z", day + 1),
            "commit": format!("c{day}"),
            "prices_date": "2026-04-01",
            "prices": {"a-model": [night.price, 0.0, 0.0, 0.0, 1.0]},
        });
        scratch.write(&format!("results/{day}/trials.csv"), csv);
        scratch.write(&format!("results/{day}/run.json"), info.to_string());
    }
    scratch
}

#[test]
fn trend_flags_a_lasting_rise_with_its_commits() {
    let scratch = nights(Night { tokens: 1.2, ..USUAL });
    let trend = scratch.json(&["trend", "results", "--out", "results/trend"]);
    let shifts = trend["series"][0]["shifts"].as_array().unwrap();
    assert_eq!((shifts.len(), &shifts[0]["commits"]), (1, &json!("c4..c5")));
    assert!((shifts[0]["change"].as_f64().unwrap() - 0.2).abs() < 0.01);
    assert!(scratch.read("results/trend/trend.svg").contains("around 2026-05-06"));
    assert!(scratch.read("results/trend/trend.html").contains("Regression in base"));
    assert_eq!(scratch.json(&["trend", "results", "results/3"]), trend);
}

#[test]
fn trend_tells_new_prices_and_new_tasks_from_a_regression() {
    let trend = nights(Night { price: 2.0, tasks: 9, ..USUAL }).json(&["trend"]);
    assert_eq!(trend["series"][0]["shifts"], json!([]));
    let changes = &trend["series"][0]["changes"];
    assert_eq!(changes[0]["description"], "the task set changed: 3 tasks added");
    assert_eq!(changes[1]["description"], "the price table changed, moving the bill by +50.0%");

    let trend = nights(Night { tokens: 1.2, price: 0.5, tasks: 4 }).json(&["trend"]);
    assert!((trend["series"][0]["shifts"][0]["change"].as_f64().unwrap() - 0.2).abs() < 0.01);
}

#[test]
fn trend_names_a_folder_with_no_runs() {
    assert!(Scratch::new().refusal(&["trend", "nowhere"]).contains("no run folder in nowhere"));
}
