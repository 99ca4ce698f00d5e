use poundwise_results::Trial;
use poundwise_trace::Outcome;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::numbers::{Mark, read};
use super::*;

const CLEAN: &str =
    "task,variant,success,cost_usd,total_tokens\nt1,base,true,0.42,1204\nt1,lean,false,1.5,980\n";

fn parse(bytes: impl AsRef<[u8]>, chosen: &[&str]) -> Result<Vec<Trial>, String> {
    let chosen: Vec<ColumnChoice> = chosen.iter().map(|choice| choice.parse().unwrap()).collect();
    let table = Table::parse(Path::new("t.csv"), bytes.as_ref(), &chosen);
    table.and_then(|table| Ok(rows::trials(&table, &chosen)?.0)).map_err(|error| error.to_string())
}

#[test]
fn an_endless_line_is_refused_before_it_is_copied() {
    let error = parse(format!("{CLEAN}{}", "a".repeat(17 << 20)), &[]).unwrap_err();
    assert!(error.contains("line 4 is over 16 MiB"), "{error}");
}

#[test]
fn tables_as_people_save_them_give_the_clean_rows() {
    let clean = parse(CLEAN, &[]).unwrap();
    assert_eq!((clean[0].cost_usd, clean[1].success), (Some(0.42), Some(false)));
    let saved = [
        "\u{feff}Task;Arm;Resolved;Cost (USD);Tokens\r\nt1;base;WAHR;0,42;1.204\r\nt1;lean;FALSCH;1,5;980\r\n;;;;\r\n",
        "sep=;\nResults, May\n\ninstanceId;CONDITION;solved;cost;tokens\nt1;base;yes;0,42 $;1 204\n\nt1;lean;No;1,50 $;980",
        "task\tvariant\tsuccess\tcost\ttokens\t\nt1\tbase\t1.0\t$0.42\t1,204\t\nt1\tlean\t0.0\t$1.50\t980\t\n",
        "task, variant, success, cost, tokens\nt1, \"base\", pass, 0.42, 1204\nt1, lean, FAIL, 1.5, 980\nTotal,,1,1.92,2184\n",
        r#"[{"task":"t1","arm":"base","success":true,"cost":0.42,"tokens":"1,204"},
            {"Task":"t1","tokens":980,"arm":"l\u0065an","success":0,"cost":15e-1}]"#,
        "{\"task\":\"t1\",\"arm\":\"base\",\"success\":1,\"cost\":0.42,\"tokens\":1204}\r\n\r\n\
         {\"task\":\"t1\",\"arm\":\"lean\",\"success\":0,\"cost\":1.5,\"tokens\":980}",
    ];
    for text in saved {
        assert_eq!(parse(text, &[]).as_ref(), Ok(&clean), "{text}");
    }
    let utf16: Vec<u8> =
        "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse(utf16, &[]), Ok(clean));
}

#[test]
fn a_fault_names_its_row_and_column() {
    let faults = [
        (
            "task,arm,cost\r\n\r\nt1,a,1\r\nt2,a,#DIV/0!\r\n",
            "row 4, column `cost`: `#DIV/0!` is not a number",
        ),
        ("task,arm,cost\nt1,a,-1\n", "row 2, column `cost`: `-1` is negative"),
        ("task,arm,cost\nt1,a,inf\n", "row 2, column `cost`: `inf` is not a number"),
        ("task,arm,cost\nt1,a,0,42\n", "row 2 runs past the last column, `cost`"),
        ("task,arm,cost\nt1,a\n", "row 2 ends before column `cost`"),
        (
            "task,arm,cost\nt1,,1\nt2,a,1\n",
            "row 2, column `arm`: the empty cell must name the variant",
        ),
        ("task\tarm\tcost\nt1\ta\t1,204\n", "`1,204` could have a decimal comma"),
        ("task;arm;cost\nt1;a;1,204\n", "row 2, column `cost`: `1,204` could have a decimal comma"),
        (
            "task;arm;cost\nt1;a;0,5\nt2;a;0.5\n",
            "row 3, column `cost`: `0.5` has another decimal mark",
        ),
        ("task,arm,reward\nt1,a,0.5\n", "row 2, column `reward`: `0.5` is not a grade"),
        (
            "task,arm,cost,billed_usd\nt1,a,1,2\n",
            "the columns `cost`, `billed_usd` could each be `cost_usd`",
        ),
        ("task,arm,cost,cost\nt1,a,1,2\n", "two columns are named `cost`. Rename one"),
        ("task,arm,cost\n", "it has no rows"),
        (r#"{"task":{"0":"t1"},"cost":{"0":1}}"#, "it is laid out column by column"),
        ("task,arm,note\nt1,a,\"oops\nt2,a,\n", "row 2, column `note`: a quote is not closed"),
        (
            "task,arm,note\nt1,a,\"oops\nt2,a,\"again\nt3,a,\n",
            "row 2, column `note`: a quote is not closed",
        ),
    ];
    for (text, expected) in faults {
        let message = parse(text, &[]).unwrap_err();
        assert!(message.starts_with("t.csv: ") && message.contains(expected), "{message}");
    }
    assert!(parse(b"task,arm\ncaf\xe9,a\n", &[]).unwrap_err().contains("line 2 is not UTF-8"));
    assert!(parse(CLEAN, &["task=tsak"]).unwrap_err().contains("Did you mean `task`?"));
}

#[test]
fn unknown_is_never_zero_and_none_can_name_a_variant() {
    let rows =
        parse("task,arm,success,cost,status\nt1,none,N/A,,success\nt2,none,0,NaN,timeout\n", &[])
            .unwrap();
    assert_eq!((rows[0].variant.as_deref(), rows[0].passed()), (Some("none"), None));
    assert_eq!(
        (rows[0].cost_usd, rows[1].cost_usd, rows[1].outcome),
        (None, None, Some(Outcome::Timeout))
    );
}

#[test]
fn numbers_that_python_writes_but_json_lacks_are_unknown() {
    let rows = [r#"{"task":"NaN","cost":NaN}"#, r#"{"task":"b","cost":1,"gain":-Infinity}"#];
    for text in [rows.join("\n"), format!("[{}]", rows.join(","))] {
        let rows = parse(text, &[]).unwrap();
        assert_eq!(
            (rows[0].task_name(), rows[0].cost_usd, rows[1].cost_usd),
            ("NaN", None, Some(1.0))
        );
    }
}

#[test]
fn means_under_each_variant_are_no_tasks_but_a_task_may_be_called_sum() {
    let rows =
        parse("arm,task,success\na,sum,1\na,Average,0.5\nb,sum,0\nb,Average,0.5\n", &[]).unwrap();
    assert_eq!(rows.iter().map(|row| row.success).collect::<Vec<_>>(), [Some(true), Some(false)]);
}

#[test]
fn objects_keyed_by_task_and_swe_bench_reports_are_tables() {
    let grades = |text| {
        parse(text, &[])
            .unwrap()
            .into_iter()
            .map(|row| (row.task.unwrap(), row.success))
            .collect::<Vec<_>>()
    };
    let expected = [("a".to_owned(), Some(true)), ("b".to_owned(), Some(false))];
    assert_eq!(grades(r#"{"a": {"resolved": true}, "b": {"resolved": false}}"#), expected);
    assert_eq!(
        grades(r#"{"run": 1, "rows": [{"id": "a", "pass": 1}, {"id": "b", "pass": 0}]}"#),
        expected
    );
    let report = grades(
        r#"{"resolved_ids": ["a"], "unresolved_ids": ["b", "c"], "infra_failure_ids": ["c"]}"#,
    );
    assert_eq!((&report[0], &report[1..]), (&("c".to_owned(), None), &expected[..]));
}

#[test]
fn runs_beside_lists_of_their_tasks_keep_their_tokens() {
    let results = r#"{"resolved_ids": ["a"], "unresolved_ids": ["b"], "results": [
        {"task_id": "a", "is_resolved": true, "total_input_tokens": 90, "total_output_tokens": 9},
        {"task_id": "b", "is_resolved": false, "total_input_tokens": 50, "total_output_tokens": 5}]}"#;
    let rows = parse(results, &[]).unwrap().into_iter().map(|row| (row.success, row.total_tokens));
    assert_eq!(Vec::from_iter(rows), [(Some(true), Some(99.0)), (Some(false), Some(55.0))]);
}

#[test]
fn a_list_of_calls_or_steps_is_no_count() {
    let run =
        r#"[{"task": "a", "pass": 1, "tool_calls": [{"name": "ls"}], "steps": [], "turns": 3}]"#;
    let rows = parse(run, &[]).unwrap();
    assert_eq!((rows[0].tool_calls, rows[0].requests), (None, Some(3.0)));
    assert!(parse(r#"[{"task": "a", "pass": 1, "cost": [{"usd": 1}]}]"#, &[]).is_err());
}

#[test]
fn our_own_csv_guards_formulas_and_reads_back_unchanged() {
    let trial = Trial {
        source: "traces/a.json".into(),
        task: Some("=HYPERLINK(\"x\"),\n;".into()),
        variant: Some("-lean".into()),
        repeat: Some(2),
        success: Some(false),
        outcome: Some(Outcome::Limit),
        cost_usd: Some(0.1 + 0.2),
        triggered: Some(true),
        output_undercounted: Some(true),
        attempts: Some(1),
        caveats: vec![poundwise_results::Caveat::OutputUndercounted],
        extra: [("@note".to_owned(), "'+1".into())].into(),
        ..Trial::default()
    };
    let mut csv = Vec::new();
    poundwise_results::write_csv(&mut csv, std::slice::from_ref(&trial)).unwrap();
    assert!(String::from_utf8_lossy(&csv).contains("\"'=HYPERLINK"));
    assert_eq!(parse(csv, &[]), Ok(vec![trial]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_text_panics_or_gives_a_cost_that_is_not_one(
        start in r#"(task,arm,cost\n|task;cost\r\n|\[\{"task":1,"cost":|\{"a":\{"cost":)?"#,
        rest in r##"([,;\t\r\n "#$%'.:{}\[\]é0-2e-]|a,b,|Total|null){0,24}"##,
    ) {
        for trial in parse(start + &rest, &[]).unwrap_or_default() {
            prop_assert!(trial.cost_usd.is_none_or(|cost| cost >= 0.0 && cost.is_finite()));
        }
    }

    #[test]
    fn dollars_read_back_with_either_decimal_mark(cents in 0_u64..100_000_000_000) {
        let amount = (cents + 100) as f64 / 100.0;
        let english = poundwise_present::number::usd(amount);
        let german = english.replace(',', "_").replace('.', ",").replace('_', ".");
        prop_assert_eq!([read(&english, Mark::Point), read(&german, Mark::Comma)], [Some(amount); 2]);
    }
}
