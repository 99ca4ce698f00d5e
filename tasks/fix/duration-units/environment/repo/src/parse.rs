use crate::unit;

/// Why some text is not a length of time.
#[derive(Debug, PartialEq)]
pub enum ParseError {
    /// There was nothing but spaces.
    Empty,
    /// A part does not start with a number.
    MissingNumber,
    /// A number is not followed by a unit that we know.
    UnknownUnit,
    /// A unit is repeated, or follows a smaller one.
    OutOfOrder,
    /// The total does not fit.
    Overflow,
}

/// Reads a length of time, in milliseconds.
pub fn parse(text: &str) -> Result<u64, ParseError> {
    let mut rest = text.trim();
    if rest.is_empty() {
        return Err(ParseError::Empty);
    }
    let mut total: u64 = 0;
    let mut previous = u64::MAX;
    while !rest.is_empty() {
        let (count, after_number) = take_number(rest)?;
        let (unit, after_unit) = unit::take(after_number).ok_or(ParseError::UnknownUnit)?;
        if unit.millis >= previous {
            return Err(ParseError::OutOfOrder);
        }
        previous = unit.millis;
        total += count * unit.millis;
        rest = after_unit.trim_start();
    }
    Ok(total)
}

fn take_number(text: &str) -> Result<(u64, &str), ParseError> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if digits == 0 {
        return Err(ParseError::MissingNumber);
    }
    let count = text[..digits].parse().map_err(|_| ParseError::Overflow)?;
    Ok((count, &text[digits..]))
}
