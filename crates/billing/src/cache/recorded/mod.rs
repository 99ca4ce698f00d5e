//! The cache model applied to a recorded thread.
//!
//! A [`Timeline`] lays the thread's blocks out along its recorded prompt sizes, and notes where
//! the recorded cache read differs from the model's. A [`Walk`] then bills the thread again with
//! blocks resized or added, or with other marks and lifetimes. It keeps those differences, so a
//! walk that changes nothing gives the recorded usage to the token.

mod circumstances;
mod layout;
mod prefix;
#[cfg(test)]
mod tests;
mod walk;

use poundwise_trace::{Thread, Usage};

use crate::{Prices, Regime};
pub(super) use circumstances::Circumstances;
use layout::Step;
pub use prefix::Slot;
use walk::Fact;
pub use walk::Walk;

/// A recorded thread, ready to be billed again under any number of changes.
#[derive(Debug)]
pub struct Timeline<'a> {
    steps: Vec<Step<'a>>,
    facts: Vec<Fact>,
}

impl<'a> Timeline<'a> {
    /// Lays a thread out, in time proportional to its blocks.
    pub fn of(thread: &'a Thread, prices: &Prices) -> Self {
        let steps = layout::steps(thread, prices);
        let facts = walk::observe(&steps);
        Self { steps, facts }
    }

    /// The regime that the first request's usage fits. It is best-effort if the log hides writes.
    pub fn regime(&self) -> Option<Regime> {
        Some(self.steps.first()?.circumstances.rules.regime)
    }

    /// Each request's prompt as the model alone would bill it: from prompt sizes, uncached tails,
    /// times, visible changes and the first request's read.
    pub fn predicted(&self) -> Vec<Usage> {
        walk::predict(&self.steps)
    }
}
