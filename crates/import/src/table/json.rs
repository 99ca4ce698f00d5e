//! Tables in JSON and JSON Lines. A row's nested fields become columns such as `usage.cost`, and
//! the keys and names on the way to it become columns too.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use poundwise_present::shell::quote;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::layout::{self, MAX_NESTING, Members, Place, Step, Text, is_container, items};
use super::{ColumnChoice, Table, choice, names};
use crate::Error;

/// An object with more members than this is keyed by something, and stays one cell.
const MAX_FIELDS: usize = 64;

/// Past this many columns, nested objects stay one cell each.
const MAX_FLATTENED: usize = 500;

/// Whether a file is meant as JSON. A title such as `[Draft] Results` above a CSV is not.
pub(super) fn is_json(path: &Path, text: &str) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let start = text.trim_start();
    ["json", "jsonl", "ndjson"].iter().any(|name| extension == *name)
        || start.strip_prefix('[').unwrap_or(start).trim_start().starts_with(['{', ']'])
}

pub(super) fn read(text: &str, chosen: &[ColumnChoice], table: &mut Table) -> Result<(), Error> {
    let lines = || text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let Some((first, _)) = lines().next() else { return Ok(()) };
    let mut rows = Rows { table, around: Vec::new(), line: None, keys: 0 };
    if lines().nth(1).is_some() && serde_json::from_str::<Members>(first).is_ok() {
        let sample = lines().take(1_000).filter_map(|(line, _)| serde_json::from_str(line).ok());
        let steps = rows.steps(&sample.collect::<Vec<_>>(), chosen, true)?;
        return lines().try_for_each(|(line, number)| {
            rows.line = Some(number);
            rows.object(line, &steps, 0)
        });
    }
    let document: &RawValue = rows.parse(text)?;
    let Members(members) = Members::of(document);
    // Terminal-Bench lists its tasks by outcome too, beside the runs themselves.
    let lists_runs = |(_, value): &(Cow<str>, &RawValue)| {
        items(value).first().is_some_and(|item| names_a_runs_fields(&Members::of(item).0))
    };
    if members.iter().any(|(name, _)| name == "resolved_ids") && !members.iter().any(lists_runs) {
        return rows.add_swe_bench_report(&members);
    }
    if members.iter().all(|(_, value)| value.get().starts_with('{'))
        && names_a_runs_fields(&members)
        && choice::rows(chosen).is_none()
    {
        return Err(rows.table.error(
            "it is laid out column by column. Save one object per row, as pandas does with \
             orient=\"records\"",
        ));
    }
    let steps = rows.steps(&[document], chosen, false)?;
    rows.value(document, &steps, 0)
}

fn names_a_runs_fields(members: &[(Cow<str>, &RawValue)]) -> bool {
    members.iter().filter(|(name, _)| names::is_decisive(name)).nth(1).is_some()
}

struct Rows<'a> {
    table: &'a mut Table,
    /// The keys and names that lead to the row at hand, each with its column.
    around: Vec<(String, String)>,
    /// The line at hand, in JSON Lines.
    line: Option<usize>,
    /// How many levels of keys there are.
    keys: usize,
}

impl Rows<'_> {
    /// The way to the rows. Lists are entered wherever they are met, so they take no step.
    fn steps(
        &mut self,
        values: &[&RawValue],
        chosen: &[ColumnChoice],
        is_list: bool,
    ) -> Result<Vec<Step>, Error> {
        let places = layout::find(values, chosen, is_list);
        let options = || {
            let option = |place: &Place| format!("--rows {}", quote(place.path()));
            places.iter().map(option).collect::<Vec<_>>().join(" or ")
        };
        let path = match (choice::rows(chosen), &places[..]) {
            (Some(path), _) => path.to_owned(),
            (None, [place]) => place.path(),
            (None, []) => String::new(),
            (None, _) => {
                let problem =
                    format!("it has rows in several places. Say which, with {}", options());
                return Err(self.table.error(problem));
            }
        };
        let steps = layout::steps(&path);
        if !places.is_empty() && !values.iter().any(|value| leads_anywhere(value, &steps)) {
            return Err(self
                .table
                .error(format!("--rows {path} leads to nothing. Try {}", options())));
        }
        self.keys = steps.iter().filter(|step| **step == Step::Keys).count();
        Ok(steps)
    }

    fn value(&mut self, value: &RawValue, steps: &[Step], keys: usize) -> Result<(), Error> {
        match value.get().as_bytes() {
            [b'[', ..] => {
                let mut rows =
                    items(value).into_iter().filter(|item| steps.is_empty() || is_container(item));
                rows.try_for_each(|item| self.object(item.get(), steps, keys))
            }
            [b'{', ..] => self.object(value.get(), steps, keys),
            // A task's bare grade.
            b"true" | b"false" | b"null" if steps.is_empty() && keys > 0 => {
                self.add(&[("success".into(), value)])
            }
            _ => Ok(()),
        }
    }

    fn object(&mut self, json: &str, steps: &[Step], keys: usize) -> Result<(), Error> {
        let Members(members) = serde_json::from_str(json).map_err(|error| {
            let number = self.number();
            self.table.error(format!(
                "row {number} is not a JSON object: {error}, counted within the row"
            ))
        })?;
        let Some((step, rest)) = steps.split_first() else { return self.add(&members) };
        let outside = self.around.len();
        for (name, value) in members.iter().filter(|(_, value)| !is_container(value)) {
            // Only names carry over. An outer cost or count of passes is a sum over the rows.
            if names::names_runs(name) {
                let column = format!("{}{name}", "parent.".repeat(steps.len()));
                self.around.push((column, self.cell(value)?.into()));
            }
        }
        for (name, value) in &members {
            match step {
                Step::Member(wanted) if wanted == name => self.value(value, rest, keys)?,
                Step::Keys => {
                    let column =
                        if self.keys > 1 { format!("key{}", keys + 1) } else { "key".into() };
                    self.around.push((column, name.to_string()));
                    self.value(value, rest, keys + 1)?;
                    self.around.pop();
                }
                _ => {}
            }
        }
        self.around.truncate(outside);
        Ok(())
    }

    fn add(&mut self, members: &[(Cow<str>, &RawValue)]) -> Result<(), Error> {
        let listed = layout::listed_runs(members);
        for run in listed.iter().map(Vec::as_slice).chain(listed.is_empty().then_some(members)) {
            for (column, name) in &self.around {
                self.table.set_level(column, name)?;
            }
            self.set_all(run, "", 0)?;
            self.table.end_row(self.number())?;
        }
        Ok(())
    }

    fn set_all(
        &mut self,
        members: &[(Cow<str>, &RawValue)],
        prefix: &str,
        nesting: usize,
    ) -> Result<(), Error> {
        for (name, value) in members {
            let name = if prefix.is_empty() {
                Cow::from(&**name)
            } else {
                format!("{prefix}.{name}").into()
            };
            let has_room = nesting < MAX_NESTING && self.table.columns.len() < MAX_FLATTENED;
            match Members::of(value).0 {
                inner if has_room && (1..=MAX_FIELDS).contains(&inner.len()) => {
                    self.set_all(&inner, &name, nesting + 1)?;
                }
                _ => {
                    let cell = self.cell(value)?;
                    self.table.set(&name, &cell)?;
                }
            }
        }
        Ok(())
    }

    /// The report lists tasks by outcome. Infrastructure failures are in the other lists too.
    fn add_swe_bench_report(&mut self, report: &[(Cow<str>, &RawValue)]) -> Result<(), Error> {
        let lists = [
            ("infra_failure_ids", "infra_error"),
            ("resolved_ids", "passed"),
            ("unresolved_ids", "failed"),
            ("empty_patch_ids", "failed"),
            ("error_ids", "failed"),
        ];
        let mut seen = BTreeSet::new();
        for (list, outcome) in lists {
            let tasks = report.iter().find(|(name, _)| name == list);
            let tasks: Vec<String> =
                tasks.map_or(Ok(vec![]), |(_, tasks)| self.parse(tasks.get()))?;
            for task in tasks.into_iter().filter(|task| seen.insert(task.clone())) {
                self.table.set_level("key", &task)?;
                self.table.set("success", outcome)?;
                self.table.end_row(self.number())?;
            }
        }
        Ok(())
    }

    fn number(&self) -> usize {
        self.line.unwrap_or(self.table.len() + 1)
    }

    fn cell<'a>(&self, value: &'a RawValue) -> Result<Cow<'a, str>, Error> {
        match value.get() {
            "null" => Ok("".into()),
            quoted if quoted.contains('\\') && quoted.starts_with('"') => {
                self.parse(quoted).map(|Text(text)| text)
            }
            raw => Ok(raw
                .strip_prefix('"')
                .and_then(|raw| raw.strip_suffix('"'))
                .unwrap_or(raw)
                .into()),
        }
    }

    fn parse<'a, T: Deserialize<'a>>(&self, text: &'a str) -> Result<T, Error> {
        serde_json::from_str(text).map_err(|error| {
            self.table.error(format!(
                "it is not valid JSON: {error}. Remove any comment or trailing comma"
            ))
        })
    }
}

fn leads_anywhere(value: &RawValue, steps: &[Step]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    let is_taken = |name: &str| !matches!(step, Step::Member(wanted) if wanted != name);
    let objects = if value.get().starts_with('[') { items(value) } else { vec![value] };
    let mut members = objects.into_iter().flat_map(|object| Members::of(object).0);
    members.any(|(name, value)| is_taken(&name) && leads_anywhere(value, rest))
}
