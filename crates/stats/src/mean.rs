//! Means, and t intervals for them and for products of them.

use crate::distribution::{student_critical, student_tail};
use crate::{ALPHA, Estimate, MIN_UNITS};

/// The mean, or `None` of nothing. Values are added in order of size, so their order can't matter.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = values.into_iter();
    let first = values.next()?;
    let Some(second) = values.next() else { return Some(first) };
    let mut values: Vec<f64> = [first, second].into_iter().chain(values).collect();
    values.sort_unstable_by(f64::total_cmp);
    Some(values.iter().sum::<f64>() / values.len() as f64)
}

/// The sample variance, or `None` of fewer than two values.
pub fn variance(values: &[f64]) -> Option<f64> {
    let count = values.len() as f64;
    let centre = values.iter().sum::<f64>() / count;
    let squares = values.iter().map(|value| (value - centre).powi(2)).sum::<f64>();
    (values.len() > 1).then(|| squares / (count - 1.0))
}

/// The mean with Student's t interval.
pub fn interval(values: &[f64]) -> Option<Estimate> {
    let error = variance(values).map_or(0.0, |variance| (variance / values.len() as f64).sqrt());
    Some(student(mean(values.iter().copied())?, error, values.len()))
}

/// The relative change `(b̄/ā) ÷ (d̄/c̄) − 1` from rows of `[a, b, c, d]`, with a jackknife interval
/// on its logarithm (Tukey 1958). It is `None` unless all four means are positive.
pub fn ratio_of_ratios(rows: &[[f64; 4]]) -> Option<Estimate> {
    let totals: [f64; 4] = std::array::from_fn(|column| rows.iter().map(|row| row[column]).sum());
    if totals.iter().any(|&total| total <= 0.0) {
        return None;
    }
    let log_of = |[a, b, c, d]: [f64; 4]| ((b * c) / (a * d)).ln();
    let without = |row: &[f64; 4]| log_of(std::array::from_fn(|at| totals[at] - row[at]));
    let left_out: Vec<f64> = rows.iter().map(without).collect();
    let count = rows.len() as f64;
    let error =
        variance(&left_out).map_or(f64::NAN, |spread| (spread / count).sqrt() * (count - 1.0));
    Some(student(log_of(totals), error, rows.len()).map(f64::exp_m1))
}

pub(crate) fn student(centre: f64, error: f64, units: usize) -> Estimate {
    if units < MIN_UNITS || !error.is_finite() {
        return Estimate::unbounded(centre);
    }
    let reach = student_critical(ALPHA, units) * error;
    Estimate::new(centre, centre - reach, centre + reach, student_tail(centre.abs() / error, units))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_t_interval_matches_students_sleep_data() {
        let estimate = interval(&[1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]).unwrap();
        assert!((estimate.low.unwrap() - 0.700_114).abs() < 1e-5, "{estimate:?}");
        assert!((estimate.p.unwrap() - 0.002_833).abs() < 1e-6, "{estimate:?}");
    }

    #[test]
    fn a_ratio_that_rests_on_one_row_has_no_bounds() {
        let mut rows = [[1.0, 2.0, 1.0, 0.0]; 8];
        assert_eq!(ratio_of_ratios(&rows), None);
        rows[0][3] = 1.0;
        let estimate = ratio_of_ratios(&rows).unwrap();
        assert!((estimate.change - 15.0).abs() < 1e-9 && estimate.high.is_none());
    }
}
