//! `poundwise probe`.
