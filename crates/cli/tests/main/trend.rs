//! `poundwise trend`.
