//! Rows as JSON, as CSV and as a table.

use std::collections::BTreeSet;
use std::io::{self, Write};

use poundwise_present::number::{self, count, counted, or_unknown, usd};
use poundwise_present::{Document, Table, text};
use serde::Serialize;
use serde_json::Value;

use crate::Trial;

/// Writes an array with one row a line. What is unknown is null.
pub fn write_json(mut out: impl Write, trials: &[Trial]) -> io::Result<()> {
    out.write_all(b"[")?;
    for (index, trial) in trials.iter().enumerate() {
        out.write_all(if index == 0 { b"\n  " } else { b",\n  " })?;
        trial.serialize(&mut serde_json::Serializer::with_formatter(&mut out, PlainNumbers))?;
    }
    out.write_all(b"\n]\n")
}

/// Writes every column of any row. What is unknown is empty, and no text can run as a formula.
pub fn write_csv(out: impl Write, trials: &[Trial]) -> io::Result<()> {
    let Value::Object(fixed) = serde_json::to_value(Trial::default())? else { return Ok(()) };
    let extra: BTreeSet<_> = trials.iter().flat_map(|trial| trial.extra.keys()).collect();
    let columns: Vec<_> =
        fixed.keys().chain(extra.into_iter().filter(|name| !fixed.contains_key(*name))).collect();
    let mut writer = csv::Writer::from_writer(out);
    writer
        .write_record(columns.iter().map(|name| text::to_csv_cell(name).into_owned()))
        .map_err(io_error)?;
    for trial in trials {
        let row = serde_json::to_value(trial)?;
        writer.write_record(columns.iter().map(|name| cell(&row[name]))).map_err(io_error)?;
    }
    writer.flush()
}

/// Keeps the kind of the error, so that a closed pipe is still known as one.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(words) => text::to_csv_cell(words).into_owned(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

/// Prints `3.0` as `3`.
struct PlainNumbers;

impl serde_json::ser::Formatter for PlainNumbers {
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        write!(out, "{value}")
    }
}

/// The main columns, with their totals.
pub fn document(trials: &[Trial]) -> Document {
    type Column = (&'static str, fn(&Trial) -> Option<f64>, fn(f64) -> String);
    let all: [Column; 7] = [
        ("Requests", |trial| trial.requests, count),
        ("Input", |trial| trial.input_tokens, count),
        ("Cache read", |trial| trial.cache_read_tokens, count),
        ("Cache write", |trial| trial.cache_write_tokens, count),
        ("Output", |trial| trial.output_tokens, count),
        ("Refetches", |trial| trial.refetches, count),
        ("Cost", |trial| trial.cost_usd, usd),
    ];
    let is_shown = |(name, get, _): &&Column| {
        *name != "Refetches" || trials.iter().any(|trial| get(trial).is_some())
    };
    let columns: Vec<_> = all.iter().filter(is_shown).collect();
    let mut table =
        Table::new(["Run", "Model"].into_iter().chain(columns.iter().map(|column| column.0)))
            .numeric_from(2);
    let shared = shared_folder(trials.iter().map(|trial| &*trial.source));
    for trial in trials {
        let name =
            format!("{}{}", &trial.source[shared.len()..], if trial.estimated { " *" } else { "" });
        let model = trial.model.as_deref().unwrap_or(number::UNKNOWN).to_owned();
        table.row(
            [name, model]
                .into_iter()
                .chain(columns.iter().map(|(_, get, show)| or_unknown(get(trial), show))),
        );
    }
    if trials.len() > 1 {
        let totals =
            columns.iter().map(|(_, get, show)| or_unknown(trials.iter().map(get).sum(), show));
        table.row(["Total".to_owned(), String::new()].into_iter().chain(totals));
    }
    let mut document = Document::default();
    if !shared.is_empty() {
        document.paragraph(format!("{} in {shared}", counted(trials.len(), "run")));
    }
    document.table(table).list(notes(trials));
    document
}

fn notes(trials: &[Trial]) -> Vec<String> {
    let mut notes = Vec::new();
    let costs: Vec<_> = trials.iter().filter_map(|trial| trial.cost_usd).collect();
    if !costs.is_empty() && costs.len() < trials.len() {
        notes.push(format!(
            "Known cost: {} for {}.",
            usd(costs.iter().sum()),
            counted(costs.len(), "run")
        ));
    }
    if trials.iter().any(|trial| trial.estimated) {
        notes.push(
            "Runs marked * are estimates: their logs lack some or all of the usage per request."
                .into(),
        );
    }
    if trials.iter().any(|trial| trial.evidence == poundwise_trace::Evidence::Playback) {
        notes.push("Playback runs show mechanics, never how a real model reacts.".into());
    }
    notes
}

/// The folder that all sources are in, with its last separator.
pub(crate) fn shared_folder<'a>(sources: impl Iterator<Item = &'a str> + Clone) -> &'a str {
    let first = sources.clone().next().unwrap_or("");
    let mut folders = first.rmatch_indices(std::path::is_separator).map(|(end, _)| &first[..=end]);
    folders.find(|folder| sources.clone().all(|source| source.starts_with(folder))).unwrap_or("")
}
