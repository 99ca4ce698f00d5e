//! `poundwise metrics`.
