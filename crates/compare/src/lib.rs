//! Verdicts on variants from trial rows.
