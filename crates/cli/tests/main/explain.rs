//! `poundwise explain`.
