//! `poundwise compare`.
