//! Turns a table into trial rows.

use std::borrow::Cow;

use poundwise_results::{COLUMNS, Columns, Trial};
use poundwise_trace::Outcome;
use rayon::prelude::*;
use serde_json::Value;

use super::words::{self, is_unknown};
use super::{Column, ColumnChoice, Table, faults, tokens};
use crate::Error;

/// Fewer rows than this are not worth handing to another thread.
const ROWS_PER_THREAD: usize = 4_096;

/// The table's rows, and what the user should be warned of.
pub(crate) fn trials(
    table: &Table,
    chosen: &[ColumnChoice],
) -> Result<(Vec<Trial>, Vec<String>), Error> {
    let blank = Trial { source: table.path.display().to_string(), ..Trial::default() };
    let mut rows = Rows {
        table,
        chosen,
        trials: rayon::iter::repeat_n(blank, table.len()).collect(),
        asked: vec![],
        used: vec![],
        warnings: table.warnings.clone(),
    };
    rows.names()?;
    rows.grades()?;
    rows.amounts()?;
    rows.details()?;
    rows.further_columns();
    // Poundwise's own rows have been judged already.
    if table.field(COLUMNS.evidence.name, chosen)?.is_none() {
        rows.warnings.extend(faults::mark(table, &mut rows.trials));
    }
    rows.trials.iter_mut().for_each(Trial::imply_caveats);
    Ok((rows.trials, rows.warnings))
}

struct Rows<'a> {
    table: &'a Table,
    chosen: &'a [ColumnChoice],
    trials: Vec<Trial>,
    /// The fields that were looked for, and the columns that were found for them.
    asked: Vec<&'a str>,
    used: Vec<&'a str>,
    warnings: Vec<String>,
}

impl<'a> Rows<'a> {
    fn take(&mut self, field: &'a str) -> Result<Option<&'a Column>, Error> {
        self.asked.push(field);
        let column = self.table.field(field, self.chosen)?;
        self.used.extend(column.map(|column| column.name.as_str()));
        Ok(column)
    }

    /// Visits every row, on all cores. Of several faults, the first row's is reported.
    fn for_each(
        &mut self,
        visit: impl Fn(usize, &mut Trial) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let rows = self.trials.par_iter_mut().enumerate().with_min_len(ROWS_PER_THREAD);
        rows.find_map_first(|(row, trial)| visit(row, trial).err()).map_or(Ok(()), Err)
    }

    /// Sets a field from each known cell. `set` gives `None` for one that it can't read.
    fn fill(
        &mut self,
        field: &'a str,
        fault: &str,
        set: impl Fn(&mut Trial, &str) -> Option<()> + Sync,
    ) -> Result<bool, Error> {
        let Some(column) = self.take(field)? else { return Ok(false) };
        let table = self.table;
        self.for_each(|row, trial| match column.cell(row) {
            cell if is_unknown(cell) => Ok(()),
            cell => set(trial, cell).ok_or_else(|| table.fault(row, column, fault)),
        })?;
        Ok(true)
    }

    fn names(&mut self) -> Result<(), Error> {
        type Set = fn(&mut Trial, String);
        let fields: [(&str, Set); 6] = [
            ("task", |trial, name| trial.task = Some(name)),
            ("variant", |trial, name| trial.variant = Some(name)),
            ("suite", |trial, name| trial.suite = Some(name)),
            ("model", |trial, name| trial.model = Some(name)),
            ("agent", |trial, name| trial.agent = Some(name)),
            ("source", |trial, name| trial.source = name),
        ];
        for (field, set) in fields {
            let Some(column) = self.take(field)? else { continue };
            let is_needed = matches!(field, "task" | "variant") && !column.text.is_empty();
            let table = self.table;
            self.for_each(|row, trial| {
                let name = if is_needed {
                    Some(table.required_name(column, row, field)?)
                } else {
                    table.name(column, row)
                };
                name.into_iter().for_each(|name| set(trial, name.into_owned()));
                Ok(())
            })?;
        }
        Ok(())
    }

    fn grades(&mut self) -> Result<(), Error> {
        const FAULT: &str = "is not a grade. Write true or false, or leave the cell empty if it is \
             unknown. If the column holds scores or shares, --col success= compares it as a number";
        let is_error = |cell: &str| cell.eq_ignore_ascii_case("error").then_some(());
        let has_success = self.fill("success", FAULT, |trial, cell| {
            match words::outcome(cell) {
                Some(grade @ (Outcome::Passed | Outcome::Failed)) => {
                    trial.success = Some(grade == Outcome::Passed)
                }
                Some(ending) => trial.outcome = Some(ending),
                None => return is_error(cell),
            }
            Some(())
        })?;
        self.fill("outcome", FAULT, |trial, cell| {
            let outcome = words::outcome(cell);
            trial.outcome = trial.outcome.or(outcome);
            if !has_success {
                trial.success = trial.passed();
            }
            (outcome.is_some() || has_success).then_some(()).or(is_error(cell))
        })?;
        // A status of `success` often means only that the agent ended normally, so it is no grade.
        self.fill("status", "", |trial, cell| {
            let ending = words::outcome(cell)
                .filter(|ending| !matches!(ending, Outcome::Passed | Outcome::Failed));
            trial.outcome = ending.or(trial.outcome);
            Some(())
        })?;
        Ok(())
    }

    fn amounts(&mut self) -> Result<(), Error> {
        for (name, amount) in Columns::amounts() {
            let Some(column) = self.take(name)? else { continue };
            let values = self.table.amounts(column, amount.unit)?;
            self.for_each(|row, trial| {
                (amount.set)(trial, Some(values[row]).filter(|value| !value.is_nan()));
                Ok(())
            })?;
        }
        let uncached = self.take("uncached_input_tokens")?;
        let uncached = uncached.map(|column| self.table.numbers(column)).transpose()?;
        let warning = tokens::settle(self.table, self.chosen, &mut self.trials, uncached)?;
        self.warnings.extend(warning);
        Ok(())
    }

    fn details(&mut self) -> Result<(), Error> {
        let own = COLUMNS;
        for flag in [own.triggered, own.warm_start, own.output_undercounted, own.estimated] {
            self.fill(flag.name, "is neither true nor false", |trial, cell| {
                (flag.parse)(trial, if words::truth(cell)? { "true" } else { "false" })
            })?;
        }
        let fault = "is not measured, replay or playback. Correct it, or rename the column";
        self.fill(own.evidence.name, fault, |trial, cell| {
            (own.evidence.parse)(trial, &cell.to_lowercase())
        })?;
        // No figure depends on these two, so a cell that can't be read is only unknown.
        self.fill("repeat", "", |trial, cell| {
            trial.repeat = repeat(cell);
            Some(())
        })?;
        self.fill("started", "", |trial, cell| {
            trial.started = cell.parse().ok();
            Some(())
        })?;
        Ok(())
    }

    /// Takes a column that only Poundwise has a use for, if it is written as Poundwise writes it.
    fn take_as_own(&mut self, column: &Column) -> bool {
        let is_free = |own: &&poundwise_results::Column| !self.asked.contains(&own.name);
        let Some(own) = Columns::named(&column.name).filter(is_free) else { return false };
        let table = self.table;
        let set = |row, trial: &mut Trial| {
            table.name(column, row).is_none_or(|cell| (own.parse)(trial, &cell).is_some())
        };
        let mut spare = Trial::default();
        (0..table.len()).all(|row| set(row, &mut spare))
            && self.trials.iter_mut().enumerate().all(|(row, trial)| set(row, trial))
    }

    fn further_columns(&mut self) {
        let used = std::mem::take(&mut self.used);
        for column in self.table.columns.iter().filter(|column| !used.contains(&&*column.name)) {
            if self.take_as_own(column) {
                continue;
            }
            let numbers = (!column.is_label() && column.is_mostly_numbers())
                .then(|| self.table.numbers(column));
            if let Some(Err(error)) = &numbers {
                self.warnings.push(format!("{error}. The column is not compared"));
            }
            // A field's name is taken, even where another column was chosen for the field.
            let is_taken = Columns::named(&column.name).is_some();
            let name =
                if is_taken { format!("{} (column)", column.name) } else { column.name.clone() };
            for (row, trial) in self.trials.iter_mut().enumerate() {
                let value = match &numbers {
                    Some(Ok(numbers)) => Value::from(numbers[row]),
                    _ => self.table.name(column, row).map(Cow::into_owned).into(),
                };
                trial.extra.extend((!value.is_null()).then(|| (name.clone(), value)));
            }
        }
    }
}

/// The number in `3`, `3.0` or `run3`.
pub(crate) fn repeat(text: &str) -> Option<u32> {
    let digits = text.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}
