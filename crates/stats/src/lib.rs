//! Intervals, tests and sample sizes for paired experiments.
