//! Says what each run was an attempt at, and how it ended, where its log does not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use poundwise_metrics::Trial;
use poundwise_present::number::counted;
use poundwise_trace::Labels;

use super::Pattern;
use crate::Error;
use crate::table::{ColumnChoice, Table, composed, rows};

/// What `--pattern`, `--labels` and `--col` say. The default labels nothing.
#[derive(Debug, Clone, Default)]
pub struct Labelling {
    pattern: Option<Pattern>,
    outcomes: Option<Outcomes>,
    pub(super) columns: Vec<ColumnChoice>,
}

/// A table of outcomes, by task or by the name of the log.
#[derive(Debug, Clone)]
struct Outcomes {
    path: PathBuf,
    names_logs: bool,
    rows: BTreeMap<String, Vec<Trial>>,
}

impl Labelling {
    /// Reads the table of outcomes, if there is one. The chosen columns apply to it too.
    pub fn new(
        pattern: Option<Pattern>,
        labels: Option<&Path>,
        columns: Vec<ColumnChoice>,
    ) -> Result<Self, Error> {
        let outcomes = labels.map(|path| Outcomes::read(path, &columns)).transpose()?;
        Ok(Self { pattern, outcomes, columns })
    }

    /// Labels one run. What neither the pattern nor the table covers stays as it is.
    pub fn label(&self, source: &str, labels: &mut Labels) {
        let Labels { suite, task, variant, repeat, success, .. } = labels.clone();
        let mut trial = Trial {
            source: source.to_owned(),
            suite,
            task,
            variant,
            repeat,
            success,
            ..Trial::default()
        };
        if let Some(pattern) = &self.pattern {
            pattern.label(source, &mut trial);
        }
        if let Some(outcomes) = &self.outcomes {
            outcomes.label(&mut trial).ok();
        }
        let outcome = serde_json::to_value(trial.outcome)
            .ok()
            .and_then(|name| name.as_str().map(str::to_owned));
        let Trial { suite, task, variant, repeat, success, .. } = trial;
        *labels = Labels {
            suite,
            task,
            variant,
            repeat,
            success,
            outcome: outcome.or(labels.outcome.take()),
        };
    }

    /// Labels rows, leaves out those that the pattern does not match, and returns warnings.
    pub fn apply(&self, trials: &mut Vec<Trial>) -> Result<Vec<String>, Error> {
        Ok(self.apply_pattern(trials)?.into_iter().chain(self.apply_outcomes(trials)?).collect())
    }

    /// Whether each log's variant comes from its own path, and not from the source that it is in.
    pub(super) fn names_variants(&self) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| pattern.text.contains("{variant}"))
            || self
                .outcomes
                .as_ref()
                .is_some_and(|outcomes| outcomes.names_logs && outcomes.has_variants())
    }

    pub(super) fn apply_pattern(&self, trials: &mut Vec<Trial>) -> Result<Option<String>, Error> {
        let Some(pattern) = &self.pattern else { return Ok(None) };
        let unmatched: Vec<Trial> =
            trials.extract_if(.., |trial| !pattern.label(&trial.source.clone(), trial)).collect();
        let Some(example) = unmatched.first().map(|trial| &trial.source) else { return Ok(None) };
        if trials.is_empty() {
            let text = &pattern.text;
            return Err(Error::Usage(format!(
                "--pattern '{text}' matches no path. It must match the end of one such as {example}"
            )));
        }
        Ok(Some(format!(
            "left out {} that --pattern does not match, such as {example}",
            counted(unmatched.len(), "run")
        )))
    }

    pub(super) fn apply_outcomes(&self, trials: &mut [Trial]) -> Result<Option<String>, Error> {
        let Some(outcomes) = &self.outcomes else { return Ok(None) };
        let variants: BTreeSet<_> = trials.iter().map(|trial| &trial.variant).collect();
        if variants.len() > 1 && !outcomes.names_logs && !outcomes.has_variants() {
            let problem = "no column holds `variant`, so every variant would get the same outcomes. Add one, or name it with --col variant=COLUMN";
            return Err(Error::file(&outcomes.path, problem));
        }
        let mut unmatched = Vec::new();
        for trial in trials.iter_mut() {
            if !outcomes.label(trial)? {
                unmatched.push(describe(trial));
            }
        }
        match unmatched.first() {
            Some(example) if unmatched.len() == trials.len() => Err(Error::file(
                &outcomes.path,
                format!(
                    "no row matches any run, such as {example}. Name tasks and variants as the table does, with --pattern"
                ),
            )),
            example => Ok(example.map(|example| {
                format!(
                    "{} has no row for {}, such as {example}",
                    outcomes.path.display(),
                    counted(unmatched.len(), "run")
                )
            })),
        }
    }
}

impl Outcomes {
    fn read(path: &Path, columns: &[ColumnChoice]) -> Result<Self, Error> {
        let table = Table::read(path, columns)?;
        let (trials, _) = rows::trials(&table, columns)?;
        // A `source` column may as well name a data set, so its cells must look like files.
        let names_logs = table.field("source", columns)?.is_some()
            && (trials.iter().all(|row| Path::new(&row.source).extension().is_some())
                || table.field("task", columns)?.is_none());
        if !names_logs && table.field("task", columns)?.is_none() {
            return Err(table.lacks("task", ", or the log's file with --col source=COLUMN"));
        }
        let mut rows: BTreeMap<String, Vec<Trial>> = BTreeMap::new();
        for row in trials {
            let key = if names_logs {
                stem(Path::new(&row.source.replace('\\', "/")))
            } else {
                row.task.clone().unwrap_or_default()
            };
            rows.entry(key).or_default().push(row);
        }
        Ok(Self { path: path.to_owned(), names_logs, rows })
    }

    fn has_variants(&self) -> bool {
        self.rows.values().flatten().any(|row| row.variant.is_some())
    }

    /// Copies the labels of the trial's row, and says whether it has one. Usage stays the log's.
    fn label(&self, trial: &mut Trial) -> Result<bool, Error> {
        let rows = self.rows_for(trial);
        let Some(row) = rows.first() else { return Ok(false) };
        if rows.iter().any(|other| (other.success, other.outcome) != (row.success, row.outcome)) {
            let problem = format!(
                "{} rows with different outcomes match {}. Tell them apart with {{variant}} and {{repeat}} in --pattern, and columns for both",
                rows.len(),
                describe(trial)
            );
            return Err(Error::file(&self.path, problem));
        }
        if row.success.is_some() || row.outcome.is_some() {
            (trial.success, trial.outcome) = (row.success, row.outcome);
        }
        trial.task = row.task.clone().or(trial.task.take());
        trial.suite = row.suite.clone().or(trial.suite.take());
        if self.names_logs {
            trial.variant = row.variant.clone().or(trial.variant.take());
            trial.repeat = row.repeat.or(trial.repeat);
        }
        trial.extra.extend(
            row.extra
                .iter()
                .filter(|(_, value)| value.is_string())
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        Ok(true)
    }

    fn rows_for(&self, trial: &Trial) -> Vec<&Trial> {
        let log = Path::new(&trial.source);
        let by_task =
            trial.task.as_ref().filter(|_| !self.names_logs).and_then(|task| self.rows.get(task));
        let rows = by_task.or_else(|| self.rows.get(&stem(log))).into_iter().flatten();
        let is_same_log = |row: &&Trial| {
            let named = PathBuf::from(row.source.replace('\\', "/").trim_start_matches("./"));
            named.components().count() == 1 || log.ends_with(&named) || named.ends_with(log)
        };
        let is_same_trial = |row: &&Trial| {
            row.variant
                .as_ref()
                .zip(trial.variant.as_ref())
                .is_none_or(|(a, b)| a.to_lowercase() == b.to_lowercase())
                && row.repeat.zip(trial.repeat).is_none_or(|(a, b)| a == b)
                && row.suite.as_ref().zip(trial.suite.as_ref()).is_none_or(|(a, b)| a == b)
        };
        rows.filter(|row| if self.names_logs { is_same_log(row) } else { is_same_trial(row) })
            .collect()
    }
}

fn describe(trial: &Trial) -> String {
    let task = trial.task.clone().unwrap_or_else(|| stem(Path::new(&trial.source)));
    let variant =
        trial.variant.as_ref().map(|variant| format!(" under `{variant}`")).unwrap_or_default();
    format!("task `{task}`{variant} ({})", trial.source)
}

/// A file's or folder's name without the extensions of logs and tables.
pub(super) fn stem(path: &Path) -> String {
    const EXTENSIONS: [&str; 9] =
        ["json", "jsonl", "ndjson", "traj", "txt", "log", "eval", "csv", "tsv"];
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let mut stem = &*name;
    while let Some((rest, extension)) = stem.rsplit_once('.')
        && EXTENSIONS.contains(&extension.to_lowercase().as_str())
    {
        stem = rest;
    }
    composed(stem).into_owned()
}
