//! Variants of an agent's harness, and the levers that carry them out.
//!
//! A [`Variant`] is data: the keys of a variant file. [`Levers`] turns it into edits to one run's
//! requests. The gateway applies those to a request's JSON and replay applies them to a trace, so
//! each lever is written once. A new lever is its file in `levers/`, its key in `keys.rs`, and a
//! line in the list of levers.
//!
//! ```
//! use poundwise_variant::{Lever, Mode, Variant};
//!
//! let variant = Variant::parse("view.line_numbers = false", "lean.toml".as_ref())?;
//! variant.check(Mode::Replay, None)?;
//! assert_eq!(variant.levers(), [Lever::LineNumbers]);
//! assert_eq!(variant, Variant::load("no-line-numbers")?.variant);
//! # Ok::<(), poundwise_variant::Error>(())
//! ```

mod apply;
mod check;
mod combine;
mod error;
mod file;
mod forms;
mod keys;
mod kinds;
mod lever;
mod levers;
pub mod matrix;
mod notice;
mod presets;
mod several;

pub use apply::{Levers, Rewrite};
pub use error::Error;
use error::refuse;
pub use file::{from_toml, read_text};
pub use forms::{Content, Globs, TimeSpan};
pub use keys::*;
use lever::{Changes, Definition, Payload, Shortened};
pub use lever::{Class, Endpoint, Log, Mode, OldResults, PromptState, Refreshes, Setting};
pub use levers::Lever;
pub use levers::breakpoints::Turn;
pub use levers::compact::{Compaction, Compactor};
pub use levers::selective::expand_hits;
pub use notice::{ORIGINALS, saved_original};
pub use presets::{NamedVariant, presets};
