//! `poundwise replay`.
