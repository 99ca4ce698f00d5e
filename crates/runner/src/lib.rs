//! Experiments, scheduling and the journal.
