//! Reports and trends from comparisons.
