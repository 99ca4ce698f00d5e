//! Reduces a run to one [`Trial`] row: tokens, cost, success and refetches.

pub mod evidence;
pub mod refetch;
mod trial;

pub use trial::{Outcome, Trial};
