//! The same twelve runs, in the shapes that people and harnesses save them in.

use std::io::Write;

use poundwise_import::{ColumnChoice, Labelling, Loaded};
use serde_json::{Map, Value, json};

/// A run's task, variant, grade and cost.
type Run = (String, String, bool, f64);

fn runs(variants: [&str; 2]) -> Vec<Run> {
    let run = |task: u32, place: usize| {
        let cost = f64::from(task + 1) / [1.0, 2.0][place];
        (format!("app__bug-{task}"), variants[place].to_owned(), task as usize != place, cost)
    };
    (0..6).flat_map(|task| [run(task, 0), run(task, 1)]).collect()
}

/// Reads a file with options as they are typed.
fn load(name: &str, content: impl AsRef<[u8]>, options: &str) -> Result<Loaded, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    let words = shlex::split(options).unwrap();
    let choice = |pair: &[String]| match &*pair[0] {
        "--rows" => ColumnChoice::rows(&pair[1]),
        _ => pair[1].parse().unwrap(),
    };
    let labelling = Labelling::new(None, None, words.chunks(2).map(choice).collect()).unwrap();
    poundwise_import::load(&[path], &labelling, &mut |_| unreachable!("a table is no log"))
        .map_err(|error| error.to_string())
}

/// Checks that a file gives the runs, and returns its warnings.
#[track_caller]
fn gives(expected: &[Run], name: &str, content: impl AsRef<[u8]>, options: &str) -> String {
    let loaded = load(name, content, options).unwrap();
    let run = |trial: poundwise_results::Trial| {
        let passed = trial.passed().unwrap();
        (trial.task.unwrap(), trial.variant.unwrap(), passed, trial.cost_usd.unwrap())
    };
    let (mut found, mut expected) =
        (Vec::from_iter(loaded.trials.into_iter().map(run)), expected.to_vec());
    for runs in [&mut found, &mut expected] {
        runs.sort_by(|a, b| a.partial_cmp(b).unwrap());
    }
    assert_eq!(found, expected);
    loaded.warnings.join("\n")
}

/// Checks that the message for a file shows an option, and that the option gives the runs.
#[track_caller]
fn needs(option: &str, expected: &[Run], name: &str, content: impl AsRef<[u8]>) {
    let message =
        load(name, &content, "").map_or_else(|error| error, |all| all.warnings.join("\n"));
    assert!(message.contains(option), "{message}");
    gives(expected, name, content, option);
}

/// Runs within objects, under the keys that `place` gives each.
fn keyed(runs: &[Run], place: impl Fn(&Run) -> (Vec<String>, Value)) -> Value {
    let mut all = Value::Object(Map::new());
    for (keys, row) in runs.iter().map(place) {
        *keys.iter().fold(&mut all, |inner, key| &mut inner[key]) = row;
    }
    all
}

fn figures((.., passed, cost): &Run) -> Value {
    json!({"resolved": passed, "usage": {"cost": cost, "id": 7}})
}

fn rows_of(runs: &[Run], variant: &str) -> Vec<Value> {
    let own = runs.iter().filter(|run| run.1 == variant);
    own.map(|(task, _, passed, cost)| json!({"id": task, "pass": passed, "cost": cost})).collect()
}

fn lines(header: &str, rows: impl Iterator<Item = String>) -> String {
    std::iter::once(header.to_owned()).chain(rows).collect::<Vec<_>>().join("\n")
}

#[test]
fn keys_and_outer_names_give_the_task_and_the_variant() {
    let all = runs(["old", "new"]);
    let [old, new] = ["old", "new"].map(|variant| rows_of(&all, variant));
    let by_variant = keyed(&all, |run| (vec![run.1.clone(), run.0.clone()], figures(run)));
    let by_task = keyed(&all, |run| (vec![run.0.clone(), run.1.clone()], figures(run)));
    let tasks = by_task.as_object().unwrap().iter();
    let column = |cell: fn(&Run) -> Value| Value::from_iter(all.iter().map(cell));
    let shapes = [
        json!({"old": old, "new": new}),
        json!({"config": {"seed": 1}, "report": {"data": by_variant}, "summary": {"cost": 31.5}}),
        json!([{"arm": "old", "cost": 21, "runs": old}, {"arm": "new", "cost": 10.5, "runs": new}]),
        json!({"boards": [{"name": "lite", "entries": [
            {"name": "old", "resolved": 83.3, "cost": 21, "details": by_variant["old"]},
            {"name": "new", "resolved": 83.3, "cost": 10.5, "details": by_variant["new"]},
        ]}]}),
        tasks.clone().map(|(task, arms)| json!({"task": task, "results": arms})).collect(),
        tasks
            .map(|(task, arms)| json!({"task": task, "old": arms["old"], "new": arms["new"]}))
            .collect(),
        keyed(&all, |run| (vec![run.1.clone(), "run1".into(), run.0.clone()], figures(run))),
        keyed(&all, |run| (vec![format!("{}/{}/1", run.1, run.0)], figures(run))),
        keyed(&all, |run| {
            (
                vec![run.1.clone(), run.0.clone()],
                json!({"n": 1, "costs": [run.3], "passed": [run.2]}),
            )
        }),
        json!({"task": column(|run| json!(run.0)), "arm": column(|run| json!(run.1)), "pass": column(|run| json!(run.2)), "cost": column(|run| json!(run.3))}),
        by_variant,
        by_task.clone(),
    ];
    for shape in shapes {
        gives(&all, "results.json", format!("{shape:#}"), "");
    }
}

#[test]
fn an_ambiguous_shape_shows_the_option_that_works() {
    let all = runs(["old", "new"]);
    let few = &all[..6];
    let square = keyed(few, |run| (vec![run.0.clone(), run.1.clone()], figures(run)));
    needs("--col variant=key2", few, "results.json", square.to_string());

    let rows = |runs: &[Run]| -> Value {
        runs.iter()
            .map(|run| json!({"task": run.0, "arm": run.1, "pass": run.2, "cost": run.3}))
            .collect()
    };
    let two = json!({"final": {"rows": rows(&all)}, "draft": rows(few)});
    needs("--rows final.rows", &all, "results.json", two.to_string());
    let twice = json!({"final": rows(&all), "draft": rows(few)}).to_string();
    assert!(load("results.json", &twice, "").unwrap_err().contains("--col repeat=key"));
    gives(&all, "results.json", twice, "--rows final");

    let long = |header, cell: fn(&Run) -> String| {
        lines(header, all.iter().map(|run| format!("{},{},{}", cell(run), run.2, run.3)))
    };
    let odd = long("task,flavour,pass,cost", |run| format!("{},{}", run.0, run.1));
    needs("--col variant=flavour", &all, "runs.csv", odd);
    let kata = long("id,kata,arm,pass,cost", |run| format!("{0}/{1}-1,{0},{1}", run.0, run.1));
    needs("--col task=kata", &all, "runs.csv", kata);
    let fused = long("task,pass,cost", |run| format!("{}__{}__run-1", run.0, run.1));
    needs("--col '{task}__{variant}__run-{repeat}=task'", &all, "runs.csv", fused);

    let costs = "task,old,new\na,1.5,2\nb,3,4\n";
    let warning = &load("costs.csv", costs, "").unwrap().warnings[0];
    assert!(warning.contains("--col 'cost_usd={variant}'"), "{warning}");
    let trials = load("costs.csv", costs, "--col 'cost_usd={variant}'").unwrap().trials;
    assert_eq!((trials[1].variant.as_deref(), trials[1].cost_usd), (Some("new"), Some(2.0)));
}

#[test]
fn a_cell_that_fuses_the_names_is_split() {
    let all = runs(["baseline", "bash_only"]);
    let cells: [fn(&Run) -> String; 3] = [
        |run| format!("{}__{}__r2", run.1, run.0),
        |run| format!("{}::{}", run.0, run.1),
        |run| format!("{}/{}/trial_2", run.1, run.0),
    ];
    for cell in cells {
        let rows = all.iter().map(|run| format!("{},{},{}", cell(run), run.2, run.3));
        let table = lines("run_id,pass,cost", rows);
        gives(&all, "runs.csv", &table, "");
        gives(&all, "runs.csv", table + "\nTotal,,31.5", "");
    }
}

#[test]
fn a_column_for_each_variant_gives_a_row_for_each() {
    let all = runs(["baseline", "lean v2"]);
    for header in [
        "task,baseline_pass,baseline_total_cost,lean v2_pass,lean v2_total_cost,delta_cost",
        "Task,Solved (baseline),Cost (baseline),Solved (lean v2),Cost (lean v2),Cost change",
        ",baseline,,lean v2,,\ntask,pass,cost,pass,cost,diff",
    ] {
        let row = |two: &[Run]| {
            format!("{},{},{},{},{},-1", two[0].0, two[0].2, two[0].3, two[1].2, two[1].3)
        };
        gives(&all, "runs.csv", lines(header, all.chunks(2).map(row)), "");
    }
    let grades = load("runs.csv", "task,old,new\na,PASS,FAIL\nb,PASS,\n", "").unwrap().trials;
    assert_eq!(Vec::from_iter(grades.iter().map(|run| run.success)), [true, false, true].map(Some));
    let parts = load("runs.csv", "task,pass,agent_cost,judge_cost\na,1,2,3\n", "").unwrap().trials;
    assert_eq!((parts.len(), parts[0].cost_usd), (1, None));
}

#[test]
fn records_that_are_no_runs_are_left_out_and_counted() {
    let all = runs(["baseline", "lean"]);
    let run = |run: &Run| {
        let steps = json!([{"cost": 0.1}, {"cost": 0.2}]);
        json!({"event": "run", "task": run.0, "arm": run.1, "success": run.2, "costUsd": run.3, "steps_taken": steps})
    };
    let others = [
        json!({"event": "plan", "task": "app__bug-0", "costUsd": 9}),
        json!({"event": "judge", "task": "app__bug-0", "arm": "lean", "costUsd": 9}),
        json!({"event": "summary", "runs": 12}),
    ];
    let text =
        lines(r#"{"seed": 1}"#, all.iter().map(run).chain(others).map(|row| row.to_string()));
    assert!(gives(&all, "runs.jsonl", text, "").contains("left out 4 records"));
}

#[test]
fn promptfoos_providers_are_variants_and_its_repeats_are_one_task() {
    let all = runs(["old", "new"]);
    let result = |(place, run): (usize, &Run)| {
        json!({
            "id": format!("{place:x}"), "testIdx": place / 2, "promptIdx": place % 2,
            "provider": {"id": "openai:gpt-5", "label": run.1}, "prompt": {"label": "p"},
            "vars": {"q": run.0}, "success": run.2, "cost": run.3,
            "response": {"cost": run.3, "tokenUsage": {"total": 17}},
            "gradingResult": {"pass": run.2, "componentResults": [{"pass": true}, {"pass": run.2}]},
        })
    };
    let results: Value = all.iter().chain(&all).enumerate().map(result).collect();
    let text =
        json!({"results": {"prompts": [{"id": "1", "metrics": {"cost": 9}}], "results": results}})
            .to_string();
    let renamed = |run: &Run| (run.0.replace("app__bug-", "test "), run.1.clone(), run.2, run.3);
    gives(&Vec::from_iter(all.iter().chain(&all).map(renamed)), "results.json", &text, "");
    assert_eq!(load("results.json", text, "").unwrap().trials[0].total_tokens, Some(17.0));
}

#[test]
fn a_run_that_its_provider_failed_is_no_failure() {
    let grades = |name, text: String| {
        Vec::from_iter(load(name, text, "").unwrap().trials.iter().map(|trial| trial.passed()))
    };
    let results = [
        json!({"failureReason": 2, "error": "Something never seen"}),
        json!({"failureReason": 0, "response": {"error": "Something never seen"}}),
        json!({"failureReason": 2, "error": "API error: 400 prompt is too long"}),
        json!({"failureReason": 1, "error": "Expected output to contain \"rate limited\""}),
    ];
    let results = results.into_iter().enumerate().map(|(test, mut result)| {
        (result["testIdx"], result["success"]) = (test.into(), false.into());
        result
    });
    let promptfoo = json!({"results": {"results": Value::from_iter(results)}}).to_string();
    assert_eq!(grades("results.json", promptfoo), [None, None, Some(false), Some(false)]);

    let table = "task,resolved,exit_status,error\na,no,RateLimitError,\nb,no,,529 Overloaded\n\
        c,no,Submitted,\"2 tests failed\nconnection refused\"\nd,yes,,Overloaded\n";
    assert_eq!(grades("runs.csv", table.into()), [None, None, Some(false), Some(true)]);
}

#[test]
fn cached_tokens_count_once() {
    let tokens = |header: &str, cells: &str, options| {
        let loaded =
            load("runs.csv", format!("task,output_tokens,{header}\na,5,{cells}"), options).unwrap();
        (loaded.trials[0].input_tokens, loaded.trials[0].total_tokens, loaded.warnings.len())
    };
    let all = "input_tokens,cache_read,cache_write";
    assert_eq!(tokens(all, "1000,900,90", ""), (Some(10.0), Some(1005.0), 1));
    assert_eq!(tokens(all, "10,900,90", ""), (Some(10.0), Some(1005.0), 0));
    let uncached = "--col uncached_input_tokens=input_tokens";
    assert_eq!(tokens(all, "1000,900,90", uncached), (Some(1000.0), Some(1995.0), 0));
    assert_eq!(
        tokens(&format!("{all},tokens"), "1000,900,90,1995", ""),
        (Some(1000.0), Some(1995.0), 0)
    );
    assert_eq!(
        tokens("prompt_tokens,cached_tokens", "1000,900", ""),
        (Some(100.0), Some(1005.0), 1)
    );
    let twice = "input_tokens,cache_write,cache_read_tokens,tokens_cached";
    assert_eq!(tokens(twice, "10,0,0,900", ""), (Some(10.0), Some(915.0), 0));
    assert_eq!(tokens(twice, "10,0,0,0", ""), (Some(10.0), Some(15.0), 0));
}

/// A workbook whose sheets hold these lines of CSV, from their second row on.
fn workbook(sheets: &[(&str, String)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    };
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut names, mut links) = (String::new(), String::new());
    for (id, (name, text)) in sheets.iter().enumerate() {
        let cell = |text: &str| match (text.parse::<f64>(), text.parse::<bool>()) {
            (Ok(number), _) => format!("<c><v>{number}</v></c>"),
            (_, Ok(truth)) => format!("<c t=\"b\"><v>{}</v></c>", u8::from(truth)),
            _ => format!("<c t=\"inlineStr\"><is><t>{text}</t></is></c>"),
        };
        let row = |(line, number): (&str, u32)| {
            format!("<row r=\"{number}\">{}</row>", String::from_iter(line.split(',').map(cell)))
        };
        let rows = String::from_iter(text.lines().zip(2..).map(row));
        add(
            &format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
        names += &format!("<sheet name=\"{name}\" r:id=\"{id}\"/>");
        links += &format!(
            "<Relationship Id=\"{id}\" Type=\"{kind}/worksheet\" Target=\"worksheets/{id}.xml\"/>"
        );
    }
    add(
        "xl/workbook.xml",
        format!("<workbook xmlns:r=\"{kind}\"><sheets>{names}</sheets></workbook>"),
    );
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    let root = format!(
        "<Relationship Id=\"1\" Type=\"{kind}/officeDocument\" Target=\"xl/workbook.xml\"/>"
    );
    add("_rels/.rels", format!("<Relationships>{root}</Relationships>"));
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_is_read_from_the_sheets_that_hold_runs() {
    let all = runs(["old", "new"]);
    let long = lines(
        "Task,Arm,Pass,Cost",
        all.iter().map(|run| format!("{},{},{},{}", run.0, run.1, run.2, run.3)),
    );
    let notes = ("Notes", "Made in May".to_owned());
    gives(&all, "runs.xlsx", workbook(&[notes.clone(), ("Runs", long.clone())]), "");
    let own = |variant| {
        let runs = all.iter().filter(|run| run.1 == variant);
        (variant, lines("Task,Pass,Cost", runs.map(|run| format!("{},{},{}", run.0, run.2, run.3))))
    };
    gives(&all, "runs.xlsx", workbook(&[own("old"), own("new"), notes]), "");
    needs("--rows 'All runs'", &all, "runs.xlsx", workbook(&[own("old"), ("All runs", long)]));
    let faulty = workbook(&[("Runs", "task,cost\na,1\nb,much".into())]);
    assert!(load("runs.xlsx", &faulty, "").unwrap_err().contains("row 4, column `cost`"));
    assert!(load("runs.xlsx", &faulty[..99], "").unwrap_err().contains("Save it again"));
}
