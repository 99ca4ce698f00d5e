//! The data behind the table of tasks and the run viewer, packed for the page's scripts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use poundwise_compare::{has_result, passed};
use poundwise_metrics::{Outcome, Trial};
use poundwise_present::text::printable;
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::detail::Step;
use crate::{Detail, Experiment, words};

/// The size that a page keeps within by leaving out steps, so that it can be sent by mail. The
/// tasks whose cost differs most between runs get the room first.
const PAGE_BYTES: usize = 4_400_000;
const PAGE_BYTES_WITH_TRANSCRIPTS: usize = 50_000_000;

/// Steps get this much however large the rest of the page is.
const LEAST_ROOM: usize = 500_000;

/// About what a run's figures take, without its steps.
const RUN_BYTES: usize = 50;

/// A column's title, the scripts' name for its format, and its value.
type Column = (&'static str, &'static str, fn(&Trial) -> Option<f64>);

const COST: Column = ("Cost", "usd", |trial| trial.cost_usd);
const TOKENS: Column = ("Tokens", "count", |trial| trial.total_tokens);
const OTHER_COLUMNS: [Column; 3] = [
    ("Success", "success", |trial| passed(trial).map(f64::from)),
    ("Requests", "count", |trial| trial.requests),
    ("Refetches", "count", |trial| trial.refetches),
];

/// A trial, with its variant's place in the page's list.
type Run<'a> = (usize, &'a Trial, Option<&'a Detail>);

struct Task<'a> {
    name: String,
    runs: Vec<Run<'a>>,
}

/// Writes each distinct text once. Number zero is no text.
#[derive(Default)]
struct Words<'a> {
    texts: Vec<&'a str>,
    numbers: FxHashMap<&'a str, usize>,
    bytes: usize,
}

/// The data as JSON that is safe inside a script element, or `None` if no task is paired.
pub(super) fn json(
    experiments: &[Experiment],
    transcripts: bool,
    plot_bytes: usize,
) -> Option<String> {
    let candidates =
        || experiments.iter().flat_map(|experiment| &experiment.comparison.comparisons);
    candidates()
        .flat_map(|each| each.known_metrics())
        .find(|(_, metric)| !metric.pairs.is_empty())?;
    let (mut variants, mut pairs, mut tasks) = (Vec::new(), Vec::new(), Vec::new());
    for experiment in experiments {
        let (first, names) = (variants.len(), experiment.variants());
        pairs.extend((1..names.len()).map(|place| [first, first + place]));
        let named = names.iter().map(|name| words::name_in(experiments, experiment, name));
        variants.extend(named.map(|name| printable(&name).into_owned()));
        tasks.extend(tasks_of(experiment, first));
    }
    let cost =
        if candidates().all(|each| each.judged_on == "total_tokens") { TOKENS } else { COST };
    let known =
        |(_, _, get): &Column| tasks.iter().flat_map(|t| &t.runs).any(|run| get(run.1).is_some());
    let columns: Vec<Column> =
        [cost].into_iter().chain(OTHER_COLUMNS.into_iter().filter(known)).collect();
    let mut words = Words::default();
    let rows: usize = tasks.iter().map(|task| task.name.len() + task.runs.len() * RUN_BYTES).sum();
    let page = if transcripts { PAGE_BYTES_WITH_TRANSCRIPTS } else { PAGE_BYTES };
    let packed =
        pack(&tasks, &columns, &mut words, page.saturating_sub(plot_bytes + rows).max(LEAST_ROOM));
    let head = json!({
        "variants": variants,
        "pairs": pairs,
        "columns": Vec::from_iter(columns.iter().map(|c| json!({ "title": c.0, "format": c.1 }))),
        "words": Vec::from_iter([""].iter().chain(&words.texts).map(|text| readable(text))),
        "notes": notes(transcripts),
    });
    let head = head.to_string();
    Some(format!("{{\"tasks\":[{packed}],{}", &head[1..]).replace('<', "\\u003c"))
}

fn notes(transcripts: bool) -> serde_json::Value {
    json!({
        "none": "These runs came without traces, so only their totals are known.",
        "dropped": "The steps of this task were left out to keep the page small. A report on fewer runs has them.",
        "steps": if transcripts {
            "Sizes are of what the model was shown. Very long texts are cut short."
        } else {
            "Sizes are of what the model was shown. Prompts, arguments and output are left out; --transcripts includes them."
        },
    })
}

/// Tool output keeps its lines and tabs. Other control characters are spelt out.
fn readable(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn tasks_of<'a>(experiment: &Experiment<'a>, first_variant: usize) -> Vec<Task<'a>> {
    let name_of = |trial: &'a Trial| trial.task.as_deref().unwrap_or(&trial.source);
    let runs = experiment.runs();
    let mut suites: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (place, trial, _) in &runs {
        suites.entry((name_of(trial), *place)).or_default().extend(&trial.suite);
    }
    let in_two_suites: BTreeSet<&str> =
        suites.iter().filter(|(_, suites)| suites.len() > 1).map(|((name, _), _)| *name).collect();
    let mut tasks: BTreeMap<String, Vec<Run>> = BTreeMap::new();
    for (place, trial, detail) in runs {
        let name = name_of(trial);
        let suite = trial.suite.as_ref().filter(|_| in_two_suites.contains(name));
        let name = suite.map_or_else(|| name.to_owned(), |suite| format!("{suite}/{name}"));
        tasks.entry(name).or_default().push((first_variant + place, trial, detail));
    }
    let task = |(name, mut runs): (String, Vec<Run<'a>>)| {
        runs.sort_by_key(|(place, trial, _)| (*place, trial.repeat));
        Task { name, runs }
    };
    tasks.into_iter().map(task).collect()
}

/// The tasks as the items of a JSON array.
fn pack<'a>(tasks: &[Task<'a>], columns: &[Column], words: &mut Words<'a>, room: usize) -> String {
    let spread = |task: &Task| {
        let costs = || task.runs.iter().filter_map(|run| columns[0].2(run.1));
        costs().fold(0.0, f64::max) - costs().fold(f64::MAX, f64::min)
    };
    let mut order: Vec<(f64, &Task)> = tasks.iter().map(|task| (spread(task), task)).collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut used = 0;
    let packed = order.into_iter().map(|(_, task)| {
        let mut contents = FxHashMap::default();
        let runs = task.runs.iter().map(|&(variant, trial, detail)| {
            let steps = match detail {
                Some(detail) if used + words.bytes < room => {
                    pack_steps(&detail.steps, &mut contents, words)
                }
                Some(_) => "0".to_owned(),
                None => "null".to_owned(),
            };
            used += steps.len();
            let values = has_result(trial)
                .then(|| Vec::from_iter(columns.iter().map(|c| c.2(trial).map(rounded))));
            let outcome = words.number(outcome_of(trial));
            format!("[{variant},{},{outcome},{},{steps}]", json!(trial.repeat), json!(values))
        });
        let runs = runs.collect::<Vec<_>>().join(",");
        format!("{{\"name\":{},\"runs\":[{runs}]}}", json!(printable(&task.name)))
    });
    packed.collect::<Vec<_>>().join(",")
}

/// Steps in the order of `unpackStep` in runs.js, without their trailing zeros.
fn pack_steps<'a>(
    steps: &'a [Step],
    contents: &mut FxHashMap<u64, usize>,
    words: &mut Words<'a>,
) -> String {
    let mut packed = String::new();
    for step in steps {
        let [call, reply] = [step.call, step.reply].map(|hash| {
            let next = contents.len() + 1;
            *contents.entry(hash).or_insert(next)
        });
        let lever =
            step.bytes_before_lever.map_or(0, |before| if before > step.bytes { 2 } else { 4 });
        let fields = [
            words.number(Some(&step.title)),
            call,
            reply,
            step.bytes,
            usize::from(step.failed) | lever,
            words.number(step.refetch),
            words.number(step.miss),
            step.bytes_before_lever.unwrap_or(0),
            words.number(step.asked.as_deref()),
            words.number(step.answered.as_deref()),
        ];
        let end = fields.iter().rposition(|field| *field != 0).map_or(0, |last| last + 1);
        let _ = write!(packed, "{:?},", &fields[..end]);
    }
    format!("[{}]", packed.trim_end_matches(',').replace(' ', ""))
}

/// Six significant digits are more than the page shows.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

fn outcome_of(trial: &Trial) -> Option<&'static str> {
    match trial.outcome {
        Some(Outcome::Timeout) => Some("timed out"),
        Some(Outcome::Limit) => Some("reached a limit"),
        Some(Outcome::InfraError) => Some("infrastructure error"),
        Some(Outcome::Unfinished) => Some("unfinished"),
        _ => passed(trial).map(|passed| if passed { "passed" } else { "failed" }),
    }
}

impl<'a> Words<'a> {
    fn number(&mut self, text: Option<&'a str>) -> usize {
        let Some(text) = text.filter(|text| !text.is_empty()) else { return 0 };
        *self.numbers.entry(text).or_insert_with(|| {
            self.bytes += text.len();
            self.texts.push(text);
            self.texts.len()
        })
    }
}
