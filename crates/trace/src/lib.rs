//! The provider-neutral record of an agent run, and readers of agent logs.
//!
//! Every run, whether live, replayed or imported, becomes a [`Trace`]: threads of requests, each
//! with its billed [`Usage`] and the blocks it added to the conversation. A lever sees one request
//! as a [`Prompt`] and answers with [`Edit`]s.
//!
//! ```
//! use poundwise_trace::Usage;
//!
//! let usage = Usage { input: 10, cache_read: 900, output: 40, ..Usage::default() };
//! assert_eq!((usage.prompt(), usage.total()), (910, 950));
//! ```

mod block;
mod prompt;
mod run;
pub mod shell;
mod usage;

pub use block::{Block, Text, ToolCall, ToolDef, ToolKind, ToolResult};
pub use prompt::{Edit, Lifetime, Mark, Message, Original, Position, Prompt, Provider, Role};
pub use run::{Evidence, Labels, ModelUsage, Request, Setup, Thread, Trace};
pub use usage::Usage;
