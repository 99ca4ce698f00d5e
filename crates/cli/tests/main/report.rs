//! `poundwise report`.
