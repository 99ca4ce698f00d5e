//! How figures are written, the same way in every output.

/// What stands for a figure that is not known.
pub const UNKNOWN: &str = "n/a";

/// Formats a figure that may not be known.
pub fn or_unknown(value: Option<f64>, format: impl Fn(f64) -> String) -> String {
    value.filter(|value| value.is_finite()).map_or_else(|| UNKNOWN.to_owned(), format)
}

/// A relative change with its sign: `-0.091` is `-9.1%`.
pub fn change(fraction: f64) -> String {
    format!("{}%", signed(fraction * 100.0))
}

/// The size of a relative change, for sentences that give its direction in words: `-0.091` is `9.1%`.
pub fn size(fraction: f64) -> String {
    change(fraction.abs()).trim_start_matches('+').to_owned()
}

/// A difference of rates with its sign: `0.02` is `+2.0 pts`.
pub fn points(difference: f64) -> String {
    format!("{} pts", signed(difference * 100.0))
}

/// A share: `0.86` is `86.0%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// Dollars, with more decimals for small sums: `$1,204.50`, `$0.642`, `$0.0031`.
pub fn usd(amount: f64) -> String {
    let decimals = match amount.abs() {
        size if size >= 0.9995 || size == 0.0 => 2,
        size if size >= 0.09995 => 3,
        size if size >= 0.001 => 4,
        _ => 6,
    };
    grouped(amount, "$", decimals)
}

/// A count or a mean of counts: `1,204`, `12.5`, `0.25`, `0.0004`.
pub fn count(amount: f64) -> String {
    let decimals = match amount.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        size if size >= 10.0 => 1,
        // One event in thousands of tasks must not read as none.
        0.00005..0.005 => 4,
        _ => 2,
    };
    grouped(amount, "", decimals)
}

/// A count with its noun, which must take a plain `s` in the plural: `1 task`, `1,200 tasks`.
pub fn counted(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(amount as f64), if amount == 1 { "" } else { "s" })
}

/// A sign, and one decimal or as many as it takes to show a digit. What six don't show is rounding error.
fn signed(value: f64) -> String {
    let mut texts = (1..=6).map(|decimals| format!("{value:+.decimals$}"));
    texts.find(|text| !is_zero(text)).unwrap_or_else(|| "0.0".to_owned())
}

fn is_zero(digits: &str) -> bool {
    digits.trim_start_matches(['+', '-', '0', '.']).is_empty()
}

/// Commas between the thousands, and a minus only before digits that are not all zero.
fn grouped(amount: f64, currency: &str, decimals: usize) -> String {
    let mut digits = format!("{:.decimals$}", amount.abs());
    let whole = digits.find('.').unwrap_or(digits.len());
    for place in (1..whole).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    let is_negative = amount < 0.0 && !is_zero(&digits);
    format!("{}{currency}{digits}", if is_negative { "-" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_write_them() {
        assert_eq!([usd(1204.5), usd(0.642), usd(-0.0031)], ["$1,204.50", "$0.642", "-$0.0031"]);
        assert_eq!([count(1234567.0), count(999.0), count(0.25)], ["1,234,567", "999", "0.25"]);
        assert_eq!([change(0.13), change(-0.0003), change(-0.0)], ["+13.0%", "-0.03%", "0.0%"]);
        assert_eq!([usd(0.9999), usd(0.099_99)], ["$1.00", "$0.100"]);
        assert_eq!(or_unknown(Some(f64::NAN), usd), "n/a");
    }

    #[test]
    fn a_tiny_change_keeps_its_sign_and_rounding_error_has_none() {
        assert_eq!([change(-0.00002), points(4e-7)], ["-0.002%", "+0.00004 pts"]);
        assert_eq!([size(-0.0003), size(0.0), change(0.3 - 0.1 - 0.2)], ["0.03%", "0.0%", "0.0%"]);
    }

    #[test]
    fn a_rare_event_is_not_zero_and_zero_has_no_sign() {
        assert_eq!(
            [count(2.0 / 5000.0), count(-1e-15), usd(-1e-15)],
            ["0.0004", "0.00", "$0.000000"]
        );
    }
}
