//! Expands a `[matrix]` of levers into variants.

use std::collections::BTreeMap;
use std::path::Path;

use poundwise_variant::Variant;
use toml::{Table, Value};

/// Each variant multiplies the cost of a run, so more than this is a mistake.
const MOST_CELLS: usize = 256;

/// The level that leaves a key out, since TOML has no null.
const UNSET: &str = "default";

/// A variant, and its place in the matrix if it has one.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    /// In a matrix, the levels that are set, as in `line_numbers=false+compress=selective`.
    pub name: String,
    /// Each axis's level.
    pub levels: BTreeMap<String, String>,
    /// Its keys.
    pub variant: Variant,
}

/// Every combination, starting with the one of each axis's first level. An error is a sentence.
pub fn expand(matrix: &Table) -> Result<Vec<Cell>, String> {
    let mut axes = Vec::new();
    find_axes(matrix, "", &mut axes)?;
    let size = axes.iter().fold(1usize, |size, (_, levels)| size.saturating_mul(levels.len()));
    if size > MOST_CELLS {
        return Err(format!("makes {size} variants, and the limit is {MOST_CELLS}; drop an axis"));
    }
    let mut cells = vec![Cell::default()];
    for (key, levels) in axes {
        let levels = levels.iter().enumerate().map(|(index, value)| level(&key, index, value));
        let levels = levels.collect::<Result<Vec<_>, _>>()?;
        let pairs = levels.iter().flat_map(|level| cells.iter().map(move |cell| join(cell, level)));
        cells = pairs.collect::<Option<_>>().ok_or(format!("sets `{key}` twice; keep one"))?;
    }
    Ok(cells)
}

fn find_axes<'a>(
    table: &'a Table,
    prefix: &str,
    axes: &mut Vec<(String, &'a [Value])>,
) -> Result<(), String> {
    for (key, value) in table {
        let key = format!("{prefix}{key}");
        match value {
            Value::Table(inner) => find_axes(inner, &format!("{key}."), axes)?,
            Value::Array(levels) if !levels.is_empty() => axes.push((key, levels)),
            _ => {
                return Err(format!(
                    "needs a list of values for `{key}`, as in `[\"{UNSET}\", …]`"
                ));
            }
        }
    }
    Ok(())
}

fn level(key: &str, index: usize, value: &Value) -> Result<Cell, String> {
    let label = match value {
        Value::String(text) => text.clone(),
        Value::Array(_) | Value::Table(_) => format!("#{}", index + 1),
        other => other.to_string(),
    };
    let levels = BTreeMap::from([(key.to_owned(), label.clone())]);
    if label == UNSET {
        return Ok(Cell { levels, ..Cell::default() });
    }
    // Under `files` the rest of the key is a file's name, whose dots are its own.
    let (text, short) = match key.split_once('.') {
        Some((table, rest)) => (format!("{table}.{} = {value}", Value::from(rest)), rest),
        None => (format!("{key} = {value}"), key),
    };
    let variant =
        poundwise_variant::from_toml(&text, Path::new("")).map_err(|error| match error {
            poundwise_variant::Error::Syntax { problem, .. } => format!("at `{key}`: {problem}"),
            other => other.to_string(),
        })?;
    Ok(Cell { name: format!("{short}={label}"), levels, variant })
}

/// Two cells as one, unless they give a key different values.
fn join(first: &Cell, second: &Cell) -> Option<Cell> {
    let names = [&first.name, &second.name].map(String::as_str).into_iter();
    Some(Cell {
        name: names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join("+"),
        levels: first.levels.clone().into_iter().chain(second.levels.clone()).collect(),
        variant: first.variant.combined(&second.variant)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(text: &str) -> Result<Vec<Cell>, String> {
        expand(&text.parse().unwrap())
    }

    #[test]
    fn dotted_and_quoted_keys_cross() {
        let text = "view.line_numbers = ['default', false]\n'history.mask' = ['default', 3]";
        let cells = cells(text).unwrap();
        let names: Vec<_> = cells.iter().map(|cell| cell.name.as_str()).collect();
        assert_eq!(names, ["", "line_numbers=false", "mask=3", "line_numbers=false+mask=3"]);
        assert_eq!(cells[0].variant, Variant::default());
        assert_eq!(cells[3].variant.history.mask, Some(3));
        assert_eq!(cells[3].variant.view.line_numbers, Some(false));
        assert_eq!(cells[2].levels["view.line_numbers"], "default");
    }

    #[test]
    fn mistakes_name_the_axis() {
        assert!(cells("view.line_number = [false]").unwrap_err().contains("`line_numbers`"));
        assert!(cells("history.mask = 3").unwrap_err().contains("list of values"));
        let wide: String = (0..70).map(|axis| format!("env.A{axis} = ['1', '2']\n")).collect();
        assert!(cells(&wide).unwrap_err().contains("limit is 256"));
    }
}
