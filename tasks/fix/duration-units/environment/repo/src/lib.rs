//! Lengths of time as people write them in config files.

mod parse;
mod unit;

pub use parse::{parse, ParseError};

/// Writes milliseconds in the shortest form that `parse` reads back.
pub fn display(mut millis: u64) -> String {
    if millis == 0 {
        return "0s".to_owned();
    }
    let mut text = String::new();
    for unit in unit::UNITS {
        if millis >= unit.millis {
            text += &(millis / unit.millis).to_string();
            text += unit.suffix;
            millis %= unit.millis;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_one_unit() {
        assert_eq!(parse("45s"), Ok(45_000));
    }

    #[test]
    fn reads_several_units() {
        assert_eq!(parse("1h30m"), Ok(5_400_000));
    }

    #[test]
    fn allows_spaces_between_parts() {
        assert_eq!(parse(" 2d 1s "), Ok(172_801_000));
    }

    #[test]
    fn reads_milliseconds() {
        assert_eq!(parse("250ms"), Ok(250));
    }

    #[test]
    fn needs_a_unit() {
        assert_eq!(parse("10"), Err(ParseError::UnknownUnit));
    }

    #[test]
    fn wants_the_largest_unit_first() {
        assert_eq!(parse("5s1m"), Err(ParseError::OutOfOrder));
    }

    #[test]
    fn writes_only_the_units_it_needs() {
        assert_eq!(display(3_600_250), "1h250ms");
    }
}
