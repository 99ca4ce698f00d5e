//! The provider-neutral record of an agent run, and readers of agent logs.
//!
//! Every run, whether live, replayed or imported, becomes a [`Trace`]: threads of requests, each
//! with its billed [`Usage`] and the blocks it added to the conversation. A lever sees one request
//! as a [`Prompt`] and answers with [`Edit`]s. [`read`] turns logs into traces, and [`shell`]
//! tells what a tool call runs.
//!
//! ```
//! use poundwise_trace::Usage;
//!
//! let usage = Usage { input: 10, cache_read: 900, output: 40, ..Usage::default() };
//! assert_eq!((usage.prompt(), usage.total()), (910, 950));
//! ```

mod api;
mod atif;
mod block;
pub mod capture;
mod count;
mod envelope;
mod fault;
mod file;
mod overlap;
mod prompt;
pub mod read;
mod reported;
mod run;
mod select;
mod service;
pub mod shell;
mod tool;
mod totals;
mod usage;

pub use api::{Api, Provider};
pub use block::{Block, Text, ToolCall, ToolDef, ToolKind, ToolResult};
pub use fault::Fault;
pub(crate) use overlap::{Counts, Overlap};
pub use prompt::{Edit, Lifetime, Mark, Message, Original, Position, Prompt, Role};
pub use reported::ReportedUsage;
pub use run::{
    Evidence, Labels, ModelUsage, Outcome, PREDICTED_CALL, Request, SIDE_CALL, Setup, Thread, Trace,
};
pub use select::{By, Since};
pub use service::Service;
pub use usage::Usage;

/// Property tests run the same cases every time, and leave no files behind.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
