//! Verdicts on rows whose right answer is known.

mod designs;
mod support;
mod verdicts;
