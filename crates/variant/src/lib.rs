//! Harness variants and their levers.
