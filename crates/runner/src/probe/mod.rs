//! Tests of behaviour that a prompt must keep.
