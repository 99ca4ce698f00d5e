//! `poundwise run`.
