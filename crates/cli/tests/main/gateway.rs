//! `poundwise gateway`.
