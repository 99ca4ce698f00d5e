//! Numbers as people write them: `$0.42`, `1,204.5`, `1 204,5`, `12%`.

use poundwise_results::Unit;

use super::words::is_unknown;
use super::{Column, Table};
use crate::Error;

/// What stands between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

/// Sums of squares of numbers up to this size stay finite.
const MAX_SIZE: f64 = 1e100;

impl Table {
    /// A column's numbers, with NaN for what is unknown.
    pub fn numbers(&self, column: &Column) -> Result<Vec<f64>, Error> {
        self.numbers_in(column, Unit::Count)
    }

    fn numbers_in(&self, column: &Column, unit: Unit) -> Result<Vec<f64>, Error> {
        let mark = column.decimal_mark().or_else(|| self.decimal_mark());
        // With nothing to go by, `1,234` is a count in an English-style file, but seldom a run's cost.
        let is_unsure = mark.is_none() && (self.separator == Some(b';') || unit == Unit::Usd);
        let number = |(row, cell): (usize, &str)| {
            let problem = match read(cell, mark.unwrap_or(Mark::Point)) {
                Some(_) if is_unsure && cell.contains(',') => {
                    "could have a decimal comma or a thousands comma. Save the numbers with a \
                     decimal point and no thousands separators"
                }
                Some(number) => return Ok(number),
                None if is_unknown(cell) => return Ok(f64::NAN),
                None if is_number(cell) => {
                    "has another decimal mark than the rows above. Use the same one throughout"
                }
                None => "is not a number. Correct it, or leave the cell empty if it is unknown",
            };
            Err(self.fault(row, column, problem))
        };
        column.cells().enumerate().map(number).collect()
    }

    /// The numbers of a column that holds a field. None may be negative, and no share above 1.
    pub fn amounts(&self, column: &Column, unit: Unit) -> Result<Vec<f64>, Error> {
        let values = self.numbers_in(column, unit)?;
        for (row, &value) in values.iter().enumerate() {
            if value < 0.0 {
                return Err(self.fault(
                    row,
                    column,
                    "is negative. Leave the cell empty if it is unknown",
                ));
            }
            if unit == Unit::Rate && value > 1.0 {
                return Err(self.fault(row, column, "is above 1. Write a share as 0.94 or 94%"));
            }
        }
        Ok(values)
    }

    /// The mark that every column of numbers agrees on, for columns such as `1,234` that could have either.
    fn decimal_mark(&self) -> Option<Mark> {
        *self.decimal_mark.get_or_init(|| {
            if !self.columns.iter().any(|column| column.text.contains(',')) {
                return None;
            }
            let marks = self
                .columns
                .iter()
                .filter(|column| !column.is_label() && column.is_mostly_numbers());
            marks
                .filter_map(Column::decimal_mark)
                .reduce(|a, b| if a == b { a } else { Mark::Point })
        })
    }
}

impl Column {
    /// Whether most of the first known cells are numbers.
    pub fn is_mostly_numbers(&self) -> bool {
        let sample: Vec<&str> = self.cells().filter(|cell| !is_unknown(cell)).take(100).collect();
        sample.iter().filter(|cell| is_number(cell)).count() * 2 > sample.len()
    }

    /// Whether it holds nothing but zeros and unknowns.
    pub fn is_zeros(&self) -> bool {
        self.cells().all(|cell| is_unknown(cell) || read(cell, Mark::Point) == Some(0.0))
    }

    /// The mark of the first cell that can be read in only one way.
    fn decimal_mark(&self) -> Option<Mark> {
        if !self.text.contains([',', '.']) {
            return None;
        }
        self.cells().find_map(|cell| match (read(cell, Mark::Point), read(cell, Mark::Comma)) {
            (Some(_), None) => Some(Mark::Point),
            (None, Some(_)) => Some(Mark::Comma),
            _ => None,
        })
    }
}

fn is_number(cell: &str) -> bool {
    read(cell, Mark::Point).or_else(|| read(cell, Mark::Comma)).is_some()
}

pub(super) fn read(cell: &str, mark: Mark) -> Option<f64> {
    let plain = cell.parse().ok().filter(|_| mark == Mark::Point);
    plain.or_else(|| read_dressed(cell, mark)).filter(|number: &f64| number.abs() < MAX_SIZE)
}

fn read_dressed(cell: &str, mark: Mark) -> Option<f64> {
    let (sign, size) = cell.strip_prefix(['-', '−']).map_or((1.0, cell), |size| (-1.0, size));
    let (divisor, size) = size.strip_suffix('%').map_or((1.0, size), |size| (100.0, size));
    let dollars = ["US$", "$", "USD"]
        .iter()
        .find_map(|unit| size.strip_prefix(unit).or(size.strip_suffix(unit)));
    let size = dollars.unwrap_or(size).trim();
    let (decimal, thousands) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) =
        size.split_once(decimal).map_or((size, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> =
        whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..]
            .iter()
            .all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    if groups.len() > 1 && !is_grouped {
        return None;
    }
    let digits = fraction
        .map_or_else(|| groups.concat(), |fraction| format!("{}.{fraction}", groups.concat()));
    Some(sign * digits.parse::<f64>().ok()? / divisor)
}
