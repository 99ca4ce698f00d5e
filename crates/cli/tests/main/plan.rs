//! `poundwise plan`.
