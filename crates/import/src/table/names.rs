//! Which column holds which field.

use poundwise_present::text::{listed, suggestion};
use poundwise_results::Columns;

use super::{Column, ColumnChoice, Table};
use crate::Error;

/// A field, the other names that mean it, and names that mean it only when none of those is there.
type Names = (&'static str, &'static [&'static str], &'static [&'static str]);

#[rustfmt::skip]
const FIELDS: &[Names] = &[
    ("task",
     &["instance_id", "instance", "task_id", "task_name", "problem", "problem_id", "test_case", "sample_id", "case"],
     &["key", "id", "name", "test"]),
    ("variant",
     &["arm", "condition", "treatment", "variation", "variant_name", "variant_id", "arm_name"],
     &["group", "config", "configuration", "experiment", "strategy", "bucket", "cohort", "harness"]),
    ("success",
     &["resolved", "solved", "passed", "pass", "correct", "succeeded", "is_resolved", "is_success", "task_success"],
     &["reward"]),
    ("cost_usd",
     &["cost", "total_cost", "total_cost_usd", "billed_usd", "usd", "cost_dollars", "instance_cost", "spend", "spend_usd"],
     &[]),
    ("outcome", &[], &["result", "verdict"]),
    ("status", &["exit_status"], &[]),
    ("suite", &["benchmark", "dataset"], &[]),
    ("repeat", &["run", "rep", "attempt", "epoch", "replicate", "trial"], &[]),
    ("model", &["model_name", "model_id"], &[]),
    ("source", &["log", "log_file", "file", "path"], &[]),
    ("started", &["started_at", "timestamp"], &[]),
    ("user", &["user_id", "userid", "uid", "account_id", "device_id", "machine_id"], &[]),
    ("total_tokens", &["tokens"], &["tokens_total", "token_usage_total"]),
    ("input_tokens", &["prompt_tokens"], &["tokens_input", "tokens_in", "token_usage_prompt", "total_input_tokens"]),
    ("uncached_input_tokens", &["uncached_input", "uncached_tokens", "fresh_input_tokens"], &[]),
    ("requests", &["steps", "turns", "turn_count", "num_turns", "api_calls", "llm_calls"], &[]),
    ("output_tokens", &["completion_tokens"], &["tokens_output", "tokens_out", "token_usage_completion", "total_output_tokens"]),
    ("cache_read_tokens", &["cache_read", "cache_read_input_tokens"],
     &["cached_tokens", "cached_input_tokens", "tokens_cache_read", "tokens_cached"]),
    ("cache_write_tokens", &["cache_write", "cache_creation_input_tokens"],
     &["cache_creation_tokens", "cache_creation", "tokens_cache_write", "tokens_cache_creation"]),
    ("duration_s", &["wall_clock_seconds", "duration_seconds", "wall_time_s", "elapsed_s", "seconds"], &[]),
    ("first_token_ms", &["ttft_ms"], &[]),
];

/// The fields that a verdict rests on. Doubt about one of these is an error.
pub(super) const DECISIVE: [&str; 5] = ["task", "variant", "success", "cost_usd", "user"];

/// Names for a task that count only where a table has no other.
const LAST_RESORTS: [&str; 6] =
    ["test_idx", "case_id", "test_id", "question_id", "scenario", "scenario_id"];

/// How surely a column's name means a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rank {
    Usual,
    Weak,
    /// It ends in a name of the field's, as `usage.cost` does.
    Nested,
}

pub(super) fn fields() -> impl Iterator<Item = &'static str> {
    FIELDS.iter().map(|names| names.0).chain(Columns::ALL.iter().map(|column| column.name))
}

/// The field that goes by this name, as its own or as a usual one.
pub fn field_named(name: &str) -> Option<&'static str> {
    let name = key(name);
    fields().find(|&field| field == name || other_names(field).0.contains(&name.as_str()))
}

/// Whether this is a name for one of the fields that a verdict rests on.
pub(super) fn is_decisive(name: &str) -> bool {
    field_named(name).is_some_and(|field| DECISIVE.contains(&field))
}

/// The field that a column of this name would hold.
pub(super) fn meaning(name: &str, chosen: &[ColumnChoice]) -> Option<(&'static str, Rank)> {
    let own = key(name);
    let choice = chosen.iter().find(|choice| key(&choice.column) == own);
    let weak = || {
        let field = FIELDS.iter().find(|names| names.2.contains(&&*own)).map(|names| names.0);
        field.or(LAST_RESORTS.contains(&&*own).then_some("task"))
    };
    let usual = choice.and_then(|choice| field_named(&choice.field)).or_else(|| field_named(&own));
    (usual.map(|field| (field, Rank::Usual)))
        .or_else(|| weak().map(|field| (field, Rank::Weak)))
        .or_else(|| Some((endings(name).find_map(|end| nested_field(&end))?, Rank::Nested)))
}

/// The keys of a nested name without its first part, its first two parts, and so on.
fn endings(name: &str) -> impl Iterator<Item = String> {
    name.match_indices('.').map(|(dot, _)| key(&name[dot + 1..]))
}

/// The field that a nested name's ending means. Names such as `id` or `status` mean nothing there.
fn nested_field(ending: &str) -> Option<&'static str> {
    let weak = FIELDS.iter().find(|names| names.0.ends_with("tokens") && names.2.contains(&ending));
    let is_general = |field: &&str| {
        ["status", "source", "outcome", "detail", "evidence", "estimated"].contains(field)
    };
    let reward = (ending == "reward").then_some("success");
    field_named(ending).or(weak.map(|names| names.0)).or(reward).filter(|field| !is_general(field))
}

/// Whether a field of this name, in an object around some runs, says what they are runs of.
pub(super) fn names_runs(name: &str) -> bool {
    let fields = ["task", "variant", "suite", "model", "agent", "repeat", "user"];
    key(name) == "label" || meaning(name, &[]).is_some_and(|(field, _)| fields.contains(&field))
}

/// Where each of a name's words starts.
pub(super) fn word_starts(name: &str) -> impl Iterator<Item = usize> {
    let before = std::iter::once(' ').chain(name.chars());
    name.char_indices().zip(before).filter_map(|((start, letter), previous)| {
        let is_new =
            !previous.is_alphanumeric() || (previous.is_lowercase() && letter.is_uppercase());
        (letter.is_alphanumeric() && is_new).then_some(start)
    })
}

/// A name in lower case with underscores: `Cost (USD)` and `costUsd` are both `cost_usd`.
pub fn key(name: &str) -> String {
    let (mut key, mut starts) = (String::new(), word_starts(name).skip(1).peekable());
    for (place, letter) in name.char_indices().filter(|(_, letter)| letter.is_alphanumeric()) {
        key.extend(starts.next_if_eq(&place).map(|_| '_').into_iter().chain(letter.to_lowercase()));
    }
    key
}

pub(super) fn is_known(name: &str, chosen: &[ColumnChoice]) -> bool {
    meaning(name, chosen).is_some() || chosen.iter().any(|choice| key(&choice.column) == key(name))
}

impl Table {
    /// The column that holds a field: the one chosen, the one of that name, one of a usual name,
    /// one of a weaker name, or the least nested one that ends in such a name.
    pub fn field(&self, field: &str, chosen: &[ColumnChoice]) -> Result<Option<&Column>, Error> {
        let choices = || chosen.iter().chain(&self.implied);
        if let Some(choice) = choices().rfind(|choice| choice.field == field) {
            let column =
                (!choice.column.is_empty()).then(|| self.column(&choice.column, &choice.option()));
            return column.transpose();
        }
        let (usual, weak) = other_names(field);
        let resorts = if field == "task" { &LAST_RESORTS[..] } else { &[] };
        let is_free = |column: &&Column| !choices().any(|choice| key(&choice.column) == column.key);
        let among =
            |names| self.columns_among(names).filter(is_free).filter(|column| !column.is_level);
        let nested = |depth| {
            let is_end = move |column: &&Column| {
                let first = endings(&column.name)
                    .enumerate()
                    .find_map(|(place, end)| Some((place, nested_field(&end)?)));
                first == Some((depth, field)) && field_named(&column.key).is_none()
            };
            self.columns.iter().filter(is_end).filter(is_free).collect::<Vec<_>>()
        };
        let mut ranks: Vec<Vec<&Column>> = vec![
            self.columns_among(&[field]).collect(),
            among(usual).collect(),
            among(weak).collect(),
        ];
        // An export may fill the column that it doesn't use with zeros.
        if field.ends_with("_tokens") && !ranks.iter().flatten().all(|column| column.is_zeros()) {
            ranks.iter_mut().for_each(|found| found.retain(|column| !column.is_zeros()));
        }
        // promptfoo's `id` is a run's own, so a test's number comes before it.
        ranks.insert(2, among(&resorts[..resorts.len().min(1)]).collect());
        ranks.extend((0..super::layout::MAX_NESTING).map(nested));
        ranks.push(among(resorts).collect());
        for mut found in ranks {
            // `tool_calls` or `steps` may be the things themselves, and not their number.
            found.retain(|column| !(is_count(field) && column.holds_lists()));
            found.dedup_by(|next, first| {
                next.name != first.name && (&next.text, &next.ends) == (&first.text, &first.ends)
            });
            match found[..] {
                [] => {}
                [column] => return Ok(Some(column)),
                [first, second, ..] if DECISIVE.contains(&field) && first.name == second.name => {
                    let problem = format!("two columns are named `{}`. Rename one", first.name);
                    return Err(Error::file(&self.path, problem));
                }
                _ if DECISIVE.contains(&field) => {
                    let names: Vec<&str> =
                        found.iter().map(|column| column.name.as_str()).collect();
                    let problem = format!(
                        "the columns {} could each be `{field}`. Say which, as in {}",
                        listed(&names),
                        ColumnChoice::new(field, &found[0].key).option()
                    );
                    return Err(Error::file(&self.path, problem));
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// Warnings about columns with a usual name that lost to one with the field's own.
    pub(super) fn passed_over(&self, chosen: &[ColumnChoice]) -> Vec<String> {
        let warn = |field: &str| {
            let own = self.columns_among(&[field]).next().map(|column| column.name.clone())?;
            let other = &self.columns_among(other_names(field).0).next()?.name;
            let path = self.path.display();
            Some(format!(
                "{path}: column `{own}` is used, not `{other}`. To change that, give --col {field}={other}"
            ))
        };
        DECISIVE
            .into_iter()
            .filter(|field| chosen.iter().all(|choice| choice.field != *field))
            .filter_map(warn)
            .collect()
    }

    /// The column that an option names.
    pub fn column(&self, name: &str, option: &str) -> Result<&Column, Error> {
        let exact = self.columns.iter().find(|column| column.name == name);
        exact.or(self.columns.iter().find(|column| column.key == key(name))).ok_or_else(|| {
            let names = self.column_names();
            let problem = format!(
                "{option}: there is no such column. {}The columns are {}",
                suggestion(name, &names),
                listed(&names)
            );
            Error::file(&self.path, problem)
        })
    }

    /// The error for a field that no column holds.
    pub fn lacks(&self, field: &str, hint: &str) -> Error {
        let names = listed(&self.column_names());
        let offer = self.offer().map(|offer| format!(". {offer}")).unwrap_or_default();
        self.error(format!(
            "no column holds `{field}`. Name one with --col {field}=COLUMN{hint}. The columns are {names}{offer}"
        ))
    }

    pub(super) fn column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    fn columns_among(&self, keys: &[&str]) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| keys.contains(&column.key.as_str()))
    }
}

fn is_count(field: &str) -> bool {
    !DECISIVE.contains(&field) && Columns::amounts().any(|(name, _)| name == field)
}

fn other_names(field: &str) -> (&'static [&'static str], &'static [&'static str]) {
    FIELDS.iter().find(|names| names.0 == field).map_or((&[], &[]), |names| (names.1, names.2))
}

impl Column {
    fn holds_lists(&self) -> bool {
        self.text.starts_with('[') && self.text.ends_with(']')
    }

    /// Whether the name says that the column identifies or dates a row, so its digits measure nothing.
    pub fn is_label(&self) -> bool {
        const ENDINGS: [&str; 15] = [
            "idx",
            "id",
            "hash",
            "commit",
            "sha",
            "version",
            "date",
            "day",
            "timestamp",
            "at",
            "index",
            "seed",
            "run",
            "number",
            "code",
        ];
        self.key.starts_with("unnamed")
            || self.key.rsplit('_').next().is_some_and(|last| ENDINGS.contains(&last))
    }
}
