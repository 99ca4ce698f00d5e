//! The data behind the table of tasks and the run viewer, packed for the page's scripts.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use poundwise_compare::{Candidate, names_in_two_suites};
use poundwise_present::path::shared_folder;
use poundwise_present::text::printable;
use poundwise_results::Trial;
use poundwise_trace::Outcome;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::detail::Step;
use crate::experiment::{Run, candidates};
use crate::rank::largest_first;
use crate::{Experiment, words};

/// The size that a page keeps within by leaving out steps, so that it can be sent by mail. The
/// tasks whose cost differs most between runs get the room first.
const PAGE_BYTES: usize = 4_400_000;
const PAGE_BYTES_WITH_TRANSCRIPTS: usize = 50_000_000;

/// Steps get this much however large the rest of the page is.
const LEAST_ROOM: usize = 500_000;

/// About what a run's figures take, without its steps.
const RUN_BYTES: usize = 50;

/// A step's flags, which runs.js also has.
const FAILED: usize = 1;
const COMPRESSED: usize = 2;
const REWRITTEN: usize = 4;
const PREDICTED: usize = 8;

#[derive(Clone, Copy)]
struct Column {
    title: &'static str,
    /// The scripts' name for its format.
    format: &'static str,
    value: fn(&Trial) -> Option<f64>,
}

const COST: Column = Column { title: "Cost", format: "usd", value: |trial| trial.cost_usd };
const TOKENS: Column = Column { title: "Tokens", format: "count", value: |t| t.total_tokens };
const OTHER_COLUMNS: [Column; 3] = [
    Column { title: "Success", format: "success", value: |trial| trial.passed().map(f64::from) },
    Column { title: "Requests", format: "count", value: |trial| trial.requests },
    Column { title: "Refetches", format: "count", value: |trial| trial.refetches },
];

struct Task<'a> {
    name: String,
    /// Their variants are numbered across all the page's experiments.
    runs: Vec<Run<'a>>,
}

/// Writes tasks as JSON, and numbers each distinct text so that it is written only once.
struct Packer<'a> {
    json: String,
    columns: &'a [Column],
    /// The bytes left for steps and their texts.
    room: usize,
    /// Number zero is no text.
    texts: Vec<&'a str>,
    numbers: FxHashMap<&'a str, usize>,
}

/// The data as JSON that is safe inside a script element, or `None` if no task is paired.
pub(super) fn json(
    experiments: &[Experiment],
    transcripts: bool,
    plot_bytes: usize,
) -> Option<String> {
    let mut metrics = candidates(experiments).flat_map(|each| each.metrics.values().flatten());
    metrics.find(|metric| !metric.pairs.is_empty())?;
    let (mut variants, mut pairs, mut tasks) = (Vec::new(), Vec::new(), Vec::new());
    for experiment in experiments {
        let (first, names) = (variants.len(), experiment.variants());
        pairs.extend((1..names.len()).map(|place| [first, first + place]));
        let named = names.iter().map(|name| words::name_in(experiments, experiment, name));
        variants.extend(named.map(|name| printable(&name).into_owned()));
        tasks.extend(tasks_of(experiment, first));
    }
    let columns = columns(experiments, &tasks);
    let rows: usize = tasks.iter().map(|task| task.name.len() + task.runs.len() * RUN_BYTES).sum();
    let page = if transcripts { PAGE_BYTES_WITH_TRANSCRIPTS } else { PAGE_BYTES };
    let mut packer = Packer {
        json: String::new(),
        columns: &columns,
        room: page.saturating_sub(plot_bytes + rows).max(LEAST_ROOM),
        texts: vec![""],
        numbers: FxHashMap::from_iter([("", 0)]),
    };
    let described = columns.iter().map(|c| json!({ "title": c.title, "format": c.format }));
    let head = [
        ("variants", variants.into()),
        ("pairs", json!(pairs)),
        ("columns", described.collect()),
        ("transcripts", transcripts.into()),
    ];
    packer.json.push('{');
    for (key, value) in head {
        let _ = write!(packer.json, "\"{key}\":{},", inert(value));
    }
    packer.json.push_str("\"tasks\":");
    packer.list(largest_first(&tasks, |task| task.spread(columns[0])), Packer::task);
    packer.json.push_str(",\"words\":");
    let texts = std::mem::take(&mut packer.texts);
    packer.list(texts, |packer, text| packer.json += &inert(readable(text).into()));
    Some(packer.json + "}")
}

/// What stands for cost, then each other column that some run has.
fn columns(experiments: &[Experiment], tasks: &[Task]) -> Vec<Column> {
    let cost = if candidates(experiments).all(Candidate::is_in_tokens) { TOKENS } else { COST };
    let runs = || tasks.iter().flat_map(|task| &task.runs);
    let is_known = |column: &Column| runs().any(|run| (column.value)(run.trial).is_some());
    [cost].into_iter().chain(OTHER_COLUMNS.into_iter().filter(is_known)).collect()
}

/// A name that one variant has in two suites is two tasks, as it is in the comparison.
fn tasks_of<'a>(experiment: &Experiment<'a>, first_variant: usize) -> Vec<Task<'a>> {
    let mut runs = experiment.runs();
    runs.sort_by_key(|run| (run.variant, run.trial.repeat));
    let in_two_suites = names_in_two_suites(runs.iter().map(|run| run.trial));
    // A replay's tasks are absolute paths. A page is forwarded, and need not say where they were.
    let folder =
        shared_folder(runs.iter().map(Run::task).filter(|name| Path::new(name).has_root()));
    let mut tasks: BTreeMap<String, Vec<Run>> = BTreeMap::new();
    for run in runs {
        let own = run.task().strip_prefix(folder).unwrap_or(run.task());
        let name = match &run.trial.suite {
            Some(suite) if in_two_suites.contains(run.task()) => format!("{suite}/{own}"),
            _ => own.to_owned(),
        };
        tasks.entry(name).or_default().push(Run { variant: first_variant + run.variant, ..run });
    }
    tasks.into_iter().map(|(name, runs)| Task { name: with_day(name, &runs), runs }).collect()
}

/// A session that has only its log for a name is easier to place by its day.
fn with_day(name: String, runs: &[Run]) -> String {
    let sessions = runs.iter().filter(|run| run.trial.task.is_none());
    match sessions.filter_map(|run| run.trial.started).min() {
        Some(started) => format!("{} {name}", words::day(started)),
        None => name,
    }
}

impl Task<'_> {
    /// How far apart its dearest and cheapest runs are.
    fn spread(&self, cost: Column) -> f64 {
        let costs = || self.runs.iter().filter_map(|run| (cost.value)(run.trial));
        costs().fold(0.0, f64::max) - costs().fold(f64::MAX, f64::min)
    }
}

impl<'a> Packer<'a> {
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut pack: impl FnMut(&mut Self, T)) {
        self.json.push('[');
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.json.push(',');
            }
            pack(self, item);
        }
        self.json.push(']');
    }

    fn task(&mut self, task: &Task<'a>) {
        let _ = write!(self.json, "{{\"name\":{},", inert(printable(&task.name).into()));
        if let Some(title) = task.runs.iter().find_map(|run| run.detail?.title.as_ref()) {
            let _ = write!(self.json, "\"title\":{},", inert(printable(title).into()));
        }
        self.json.push_str("\"runs\":");
        let mut contents = FxHashMap::default();
        // The runs of several nights share their numbers, so their times tell them apart.
        let key = |run: &Run| (run.variant, run.trial.repeat);
        let is_dated = task.runs.windows(2).any(|runs| key(&runs[0]) == key(&runs[1]));
        self.list(&task.runs, |packer, run| packer.run(run, is_dated, &mut contents));
        self.json.push('}');
    }

    /// In the order of `unpackRun` in common.js. Steps are 0 if they were left out for lack of
    /// room, and null if there is no trace. `contents` numbers the hashes of one task's runs.
    fn run(&mut self, run: &Run<'a>, is_dated: bool, contents: &mut FxHashMap<u64, usize>) {
        let Run { variant, trial, detail } = *run;
        let values = self.columns.iter().map(|column| (column.value)(trial).map(rounded));
        let values: Value = if trial.has_result() { values.collect() } else { Value::Null };
        let (repeat, outcome) = (Value::from(trial.repeat), self.number(outcome_of(trial)));
        let _ = write!(self.json, "[{variant},{repeat},{outcome},{values},");
        let start = self.json.len();
        match detail {
            Some(_) if self.room == 0 => self.json.push('0'),
            Some(detail) => self.list(&detail.steps, |packer, step| packer.step(step, contents)),
            None => self.json.push_str("null"),
        }
        self.room = self.room.saturating_sub(self.json.len() - start);
        if let Some(started) = trial.started.filter(|_| is_dated) {
            let _ = write!(self.json, ",{}", started.as_second());
        }
        self.json.push(']');
    }

    /// In the order of `unpackStep` in runs.js, without trailing zeros.
    fn step(&mut self, step: &'a Step, contents: &mut FxHashMap<u64, usize>) {
        let [call, reply] = [step.call, step.reply].map(|hash| {
            let next = contents.len() + 1;
            *contents.entry(hash).or_insert(next)
        });
        let lever = match step.bytes_before_lever {
            Some(before) if before > step.bytes => COMPRESSED,
            Some(_) => REWRITTEN,
            None => 0,
        };
        let transcript = step.transcript.as_deref();
        let fields = [
            self.number(&step.title),
            call,
            reply,
            step.bytes,
            lever | (FAILED * usize::from(step.failed)) | (PREDICTED * usize::from(step.predicted)),
            self.number(step.refetch.map_or("", |kind| kind.description())),
            self.number(step.miss.map_or("", |cause| cause.describe())),
            step.bytes_before_lever.unwrap_or(0),
            step.fetches_again.map_or(0, |place| place + 1),
            self.number(transcript.map_or("", |words| &words.asked)),
            self.number(transcript.map_or("", |words| &words.answered)),
            self.number(transcript.map_or("", |words| &words.cut)),
        ];
        let end = fields.iter().rposition(|field| *field != 0).map_or(0, |last| last + 1);
        self.list(&fields[..end], |packer, field| _ = write!(packer.json, "{field}"));
    }

    fn number(&mut self, text: &'a str) -> usize {
        *self.numbers.entry(text).or_insert_with(|| {
            self.room = self.room.saturating_sub(text.len());
            self.texts.push(text);
            self.texts.len() - 1
        })
    }
}

/// JSON that can't close the script element around it.
fn inert(value: Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// Tool output keeps its lines and tabs. Other control characters are spelt out.
fn readable(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Six significant digits are more than the page shows.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

fn outcome_of(trial: &Trial) -> &'static str {
    match trial.outcome {
        Some(Outcome::Timeout) => "timed out",
        Some(Outcome::Limit) => "reached a limit",
        Some(Outcome::InfraError) => "infrastructure error",
        Some(Outcome::Unfinished) => "unfinished",
        _ => trial.passed().map_or("", |passed| if passed { "passed" } else { "failed" }),
    }
}
