//! Live replay: a real model answers each step of a recorded run, as recorded and under a variant.
//!
//! Two live runs of one task part ways at the first call, and that is most of an A/B test's noise.
//! Here the route is held fixed, so what is left is what the variant does to the bill and how the
//! model reacts. Nothing that a log or a reply holds is ever run.
//!
//! [`Plan::new`] reads the logs and says what would be walked, for free. [`Plan::run`] spends.

mod answer;
mod bill;
mod drive;
mod error;
mod estimate;
mod outcome;
mod plan;
mod requests;
mod server;
mod setup;
mod signs;
mod walk;

pub use error::Error;
pub use estimate::Estimate;
pub use outcome::Outcome;
pub use plan::{Job, Plan};
pub use server::ServerChoice;
