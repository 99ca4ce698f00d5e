//! Rows that are no runs: the totals that a spreadsheet's owner adds, and a harness's other records.

use poundwise_present::number::counted;

use super::words::{self, is_unknown};
use super::{Column, ColumnChoice, Table};

const WORDS: [&str; 7] = ["total", "totals", "subtotal", "grand total", "sum", "mean", "average"];

/// Keys that sum up their neighbours.
const SUMMARIES: [&str; 9] =
    ["summary", "total", "totals", "overall", "aggregate", "meta", "metadata", "delta", "stats"];

/// Columns that tell one kind of record from another.
const KINDS: [&str; 5] = ["event", "type", "kind", "record", "record_type"];

impl Table {
    /// Drops JSON's records that name no task or no variant, and those of a kind that has no grade
    /// or cost where other kinds do. Returns a warning if there were any.
    pub(super) fn drop_other_records(&mut self, chosen: &[ColumnChoice]) -> Option<String> {
        let field = |name: &str| {
            self.field(name, chosen).ok().flatten().filter(|column| !column.text.is_empty())
        };
        if self.separator.is_some() || field("evidence").is_some() {
            return None;
        }
        let names = [field("task").or_else(|| field("user")), field("variant")];
        let figure = ["success", "cost_usd", "total_tokens"].into_iter().find_map(field);
        let kind = self.columns.iter().find(|column| KINDS.contains(&&*column.key)).zip(figure);
        let mut kinds_of_runs = rustc_hash::FxHashSet::default();
        if let Some((kind, figure)) = kind {
            let known = kind.cells().zip(figure.cells()).filter(|(_, figure)| !is_unknown(figure));
            kinds_of_runs.extend(known.map(|(kind, _)| kind));
        }
        let is_ending = |kind: &str| kind.contains("error") || words::outcome(kind).is_some();
        let levels: Vec<&Column> = self.columns.iter().filter(|column| column.is_level).collect();
        let is_other = |&row: &usize| {
            names.iter().flatten().any(|column| column.cell(row).is_empty())
                || kind.is_some_and(|(kind, _)| {
                    !kinds_of_runs.contains(kind.cell(row)) && !is_ending(kind.cell(row))
                })
                || levels.iter().any(|level| SUMMARIES.contains(&level.cell(row)))
                    && figure.is_none_or(|figure| words::grade(figure.cell(row)).is_none())
        };
        let others = (0..self.len()).filter(is_other).collect();
        self.leave_out(others, |rows| {
            format!(
                "{} that {} no run",
                counted(rows, "record"),
                if rows == 1 { "is" } else { "are" }
            )
        })
    }

    /// Drops such rows, and returns a warning if there were any.
    ///
    /// A task may be called `sum`, so the word must be capitalised or its row must lack a name.
    pub(super) fn drop_totals(&mut self, chosen: &[ColumnChoice]) -> Option<String> {
        let field = |name: &str| self.field(name, chosen).ok().flatten();
        // Neither JSON nor the CSV that Poundwise writes has totals, whatever its tasks are called.
        if self.separator.is_none() || field("evidence").is_some() {
            return None;
        }
        let unit = field("task").or_else(|| field("user")).or(self.columns.first())?;
        let variant = field("variant");
        let is_word = |cell: &str| {
            WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell.trim_end_matches(':')))
        };
        let is_total = |&row: &usize| {
            if unit.cell(row).is_empty()
                || variant.is_some_and(|column| column.cell(row).is_empty())
            {
                return self.columns.iter().any(|column| is_word(column.cell(row)));
            }
            unit.cell(row).starts_with(char::is_uppercase) && is_word(unit.cell(row))
        };
        let totals = (0..self.len()).filter(is_total).collect();
        self.leave_out(totals, |rows| format!("{} of totals or means", counted(rows, "row")))
    }

    fn leave_out(&mut self, rows: Vec<usize>, what: impl Fn(usize) -> String) -> Option<String> {
        let first = self.row_numbers[*rows.first()?];
        let kept: Vec<usize> =
            (0..self.len()).filter(|row| rows.binary_search(row).is_err()).collect();
        self.row_numbers = kept.iter().map(|&row| self.row_numbers[row]).collect();
        for column in &mut self.columns {
            let cells = Column::of(&column.name, kept.iter().map(|&row| column.cell(row)));
            *column = Column { is_level: column.is_level, ..cells };
        }
        let path = self.path.display();
        Some(format!("{path}: left out {}, the first being row {first}", what(rows.len())))
    }
}
