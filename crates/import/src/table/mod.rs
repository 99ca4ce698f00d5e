//! Tables as people save them: CSV with any usual separator, Excel, JSON and JSON Lines.
//!
//! Each is first read as columns of text, and then brought to one row for each run.

mod choice;
mod delimited;
mod faults;
mod fused;
mod json;
mod layout;
pub(crate) mod names;
mod non_runs;
pub(crate) mod numbers;
mod roles;
pub(crate) mod rows;
mod tokens;
mod wide;
pub(crate) mod words;
mod workbook;

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use poundwise_present::text::{from_csv_cell, shorten};
use poundwise_trace::read::with_finite_numbers;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

pub use self::choice::{BadChoice, ColumnChoice};
use crate::Error;

const MAX_BYTES: u64 = 1 << 30;
const MAX_COLUMNS: usize = 2_000;

/// Rows of JSON may each bring new keys, so its cells are not bounded by its size.
const MAX_CELLS: usize = 200_000_000;

/// Cells as text, column by column.
#[derive(Default)]
pub(crate) struct Table {
    pub path: PathBuf,
    pub columns: Vec<Column>,
    /// What was left out or passed over.
    pub warnings: Vec<String>,
    /// Each row's number as an editor or spreadsheet shows it.
    row_numbers: Vec<u32>,
    /// The separator, or `None` for JSON.
    separator: Option<u8>,
    decimal_mark: OnceLock<Option<numbers::Mark>>,
    /// The columns that the table's shape gives to fields.
    implied: Vec<ColumnChoice>,
    /// Options under which its runs would pair, where they don't as it is.
    offers: Vec<String>,
    /// The column of each spelling of a name, while cells are set by name.
    places: FxHashMap<String, usize>,
}

/// One column's cells, end to end in one string.
pub(crate) struct Column {
    pub name: String,
    /// The name in lower case, with underscores between its words.
    pub key: String,
    /// Whether it holds keys or names from around the rows, and not the rows' own cells.
    is_level: bool,
    text: String,
    ends: Vec<u32>,
}

impl Table {
    /// Reads a file. The chosen columns help to tell the header from title rows.
    pub fn read(path: &Path, chosen: &[ColumnChoice]) -> Result<Self, Error> {
        let unreadable = |source| Error::Read { path: path.to_owned(), source };
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let mut bytes = Vec::new();
        if size <= MAX_BYTES {
            bytes.reserve(size as usize + 1);
            file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        }
        if size.max(bytes.len() as u64) > MAX_BYTES {
            return Err(Error::file(
                path,
                "it is over 1 GiB, the limit for a table. Export fewer columns",
            ));
        }
        Self::parse(path, &bytes, chosen)
    }

    fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    pub fn parse(path: &Path, bytes: &[u8], chosen: &[ColumnChoice]) -> Result<Self, Error> {
        let mut table = Self::new(path);
        match bytes {
            [b'P', b'K', 3, 4, ..] => workbook::read(bytes, chosen, &mut table)?,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(table
                    .error("it is an .xls workbook, or has a password. Save it as plain .xlsx"));
            }
            _ => table.read_text(bytes, chosen)?,
        }
        table.columns.retain(|column| !column.key.is_empty());
        table.reshape(chosen)?;
        if table.row_numbers.is_empty() || table.columns.is_empty() {
            return Err(Error::file(
                path,
                "it has no rows. Give a table with a header and one row per run, or agent logs",
            ));
        }
        Ok(table)
    }

    fn read_text(&mut self, bytes: &[u8], chosen: &[ColumnChoice]) -> Result<(), Error> {
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        if is_damaged || text.contains('\0') {
            let line =
                text.lines().position(|line| line.contains(['\u{fffd}', '\0'])).unwrap_or(0) + 1;
            return Err(
                self.error(format!("line {line} is not UTF-8 text. Save the table as CSV UTF-8"))
            );
        }
        match json::is_json(&self.path, &text) {
            true => json::read(&with_finite_numbers(text), chosen, self),
            false => delimited::read(&text, chosen, self),
        }
    }

    /// Leaves one row for each run, and columns for its names.
    fn reshape(&mut self, chosen: &[ColumnChoice]) -> Result<(), Error> {
        let warning = self.drop_totals(chosen).or_else(|| self.drop_other_records(chosen));
        self.warnings.extend(warning);
        if self.len() == 0 {
            return Ok(());
        }
        self.stack(chosen)?;
        for choice in
            chosen.iter().filter(|choice| choice.field.contains('{') || choice.column.contains('+'))
        {
            self.apply(choice)?;
        }
        self.merge_repeated_tests(chosen);
        self.name_levels(chosen)?;
        self.warnings.extend(self.passed_over(chosen));
        Ok(())
    }

    fn imply(&mut self, field: &str, column: &str) {
        self.implied.push(ColumnChoice::new(field, column));
    }

    fn error(&self, problem: impl Into<String>) -> Error {
        Error::file(&self.path, problem)
    }

    pub fn len(&self) -> usize {
        self.row_numbers.len()
    }

    /// An error that names a cell, then its fault and the fix.
    pub fn fault(&self, row: usize, column: &Column, problem: impl Display) -> Error {
        let cell = match column.cell(row) {
            "" => "the empty cell".to_owned(),
            text => format!("`{}`", shorten(text, 60)),
        };
        let place = format!("row {}, column `{}`", self.row_numbers[row], column.name);
        Error::file(&self.path, format!("{place}: {cell} {problem}"))
    }

    /// A cell that names something, as its writer meant it. Only an empty one is `None`.
    pub fn name<'a>(&self, column: &'a Column, row: usize) -> Option<Cow<'a, str>> {
        let cell = column.cell(row);
        let text = if self.separator.is_some() { from_csv_cell(cell) } else { cell };
        (!text.is_empty()).then(|| composed(text))
    }

    /// A cell that must name something.
    pub fn required_name<'a>(
        &self,
        column: &'a Column,
        row: usize,
        field: &str,
    ) -> Result<Cow<'a, str>, Error> {
        let fault = || {
            self.fault(row, column, format!("must name the {field}. Fill it in, or delete the row"))
        };
        self.name(column, row).ok_or_else(fault)
    }

    fn add_column(&mut self, name: &str) -> Result<(), Error> {
        if self.columns.len() == MAX_COLUMNS {
            return Err(self.error(format!(
                "it has over {MAX_COLUMNS} columns, the limit for a table. Give one row per run"
            )));
        }
        let name = composed(from_csv_cell(name.trim()));
        self.columns.push(Column::of(&name, std::iter::repeat_n("", self.len())));
        Ok(())
    }

    /// Sets a cell of the row that is being read. Names that differ only in case or punctuation are
    /// one column.
    fn set(&mut self, name: &str, cell: &str) -> Result<(), Error> {
        self.column_to_set(name).map(|column| column.set(cell))
    }

    fn set_level(&mut self, name: &str, cell: &str) -> Result<(), Error> {
        let column = self.column_to_set(name)?;
        column.is_level = true;
        column.set(cell);
        Ok(())
    }

    fn column_to_set(&mut self, name: &str) -> Result<&mut Column, Error> {
        if let Some(&place) = self.places.get(name) {
            return Ok(&mut self.columns[place]);
        }
        let (key, count) = (names::key(name), self.columns.len());
        let place = self.columns.iter().position(|column| column.key == key).unwrap_or(count);
        if place == count {
            self.add_column(name)?;
        }
        self.places.insert(name.to_owned(), place);
        Ok(&mut self.columns[place])
    }

    /// Ends the row whose cells have been set. The others stay empty.
    fn end_row(&mut self, number: usize) -> Result<(), Error> {
        for column in &mut self.columns {
            column.ends.push(column.text.len() as u32);
        }
        self.row_numbers.push(number as u32);
        // A name around the rows is written once, but copied to each of them.
        let is_too_long = self.columns.iter().any(|column| column.text.len() as u64 > MAX_BYTES);
        if is_too_long || self.len() * self.columns.len() >= MAX_CELLS {
            return Err(self.error(format!(
                "row {number}: the table has over {MAX_CELLS} cells or 1 GiB of text, the limit. Export fewer columns"
            )));
        }
        Ok(())
    }
}

impl Column {
    fn of(name: &str, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut text = String::new();
        let mut ends = Vec::new();
        for cell in cells {
            text.push_str(cell.as_ref());
            ends.push(text.len() as u32);
        }
        Self { name: name.to_owned(), key: names::key(name), is_level: false, text, ends }
    }

    pub fn cell(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[row] as usize]
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.cell(row))
    }

    /// Sets this column's cell in the row that is being read.
    fn set(&mut self, cell: &str) {
        self.text.truncate(self.ends.last().map_or(0, |&end| end as usize));
        self.text.push_str(cell.trim());
    }
}

/// Text with each accent joined to its letter, since macOS stores them apart in file names.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

#[cfg(test)]
mod tests;
