//! `poundwise tasks`.
