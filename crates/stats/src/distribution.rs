//! The normal and Student's t distributions, as plain functions.

use statrs::distribution::{Continuous, ContinuousCDF, Normal, StudentsT};

/// The chance that a standard normal value exceeds `z`.
pub fn normal_tail(z: f64) -> f64 {
    Normal::standard().sf(z)
}

/// The value that a standard normal one exceeds with this chance.
pub fn normal_critical(tail: f64) -> f64 {
    -Normal::standard().inverse_cdf(tail.clamp(1e-300, 1.0 - 1e-16))
}

pub fn normal_density(z: f64) -> f64 {
    Normal::standard().pdf(z)
}

/// The chance that the t statistic of this many units exceeds `t`.
pub fn student_tail(t: f64, units: usize) -> f64 {
    if t.is_finite() { student(units).sf(t) } else { f64::from(t < 0.0 || t.is_nan()) }
}

/// The value that the t statistic of this many units exceeds with this chance.
pub fn student_critical(tail: f64, units: usize) -> f64 {
    -student(units).inverse_cdf(tail)
}

fn student(units: usize) -> StudentsT {
    // Past this many degrees of freedom nothing changes, and the beta function loses precision.
    let freedom = units.saturating_sub(1).clamp(1, 100_000);
    StudentsT::new(0.0, 1.0, freedom as f64).expect("the degrees of freedom are positive")
}

/// Where `is_before` stops being true between two ends. With no such place, the nearer end.
pub fn bisect(mut low: f64, mut high: f64, is_before: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..52 {
        let middle = low.midpoint(high);
        if is_before(middle) { low = middle } else { high = middle }
    }
    low.midpoint(high)
}
