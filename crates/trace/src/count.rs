//! Token counts as other programs save them: `100`, `100.0` or `"100"`.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, Unexpected, Visitor};

/// Reads a count, for `deserialize_with`.
pub(crate) fn whole<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    source.deserialize_any(Whole)
}

/// Reads a count that may be null.
pub(crate) fn optional<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
    #[derive(serde::Deserialize)]
    struct Count(#[serde(deserialize_with = "whole")] u64);
    Ok(Option::<Count>::deserialize(source)?.map(|count| count.0))
}

struct Whole;

impl Visitor<'_> for Whole {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number of tokens")
    }

    fn visit_u64<E: Error>(self, count: u64) -> Result<u64, E> {
        Ok(count)
    }

    fn visit_f64<E: Error>(self, count: f64) -> Result<u64, E> {
        let is_whole = count.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&count);
        is_whole
            .then_some(count as u64)
            .ok_or_else(|| E::invalid_value(Unexpected::Float(count), &self))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<u64, E> {
        let count =
            text.trim().parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self))?;
        self.visit_f64(count)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_whole_numbers_are_counts() {
        for count in [json!(100), json!(100.0), json!("100"), json!("100.0")] {
            assert_eq!(optional(&count).unwrap(), Some(100));
        }
        assert_eq!(optional(&json!(null)).unwrap(), None);
        for other in [json!(-1), json!(1.5), json!(1e30), json!("many"), json!("NaN")] {
            assert!(whole(&other).unwrap_err().to_string().contains("whole number of tokens"));
        }
    }
}
