//! The Anthropic and OpenAI wire APIs: Messages, Responses (SSE and WebSocket) and Chat
//! Completions.
//!
//! A [`Request`] is a request's JSON, seen as a provider-neutral prompt. Applying edits to it
//! leaves every other byte as it was. A [`ReplyReader`] or an [`Assembler`] turns what comes back
//! into a [`Reply`], and an [`Endpoint`] carries both.
//!
//! ```
//! use poundwise_trace::Edit;
//! use poundwise_wire::{Api, Request};
//!
//! let body = br#"{ "model": "a", "messages": [], "new_field": 1.50 }"#;
//! let mut request = Request::parse(Api::Messages, body)?;
//! request.apply(&[Edit::Model("b".into())])?;
//! assert_eq!(request.body(), br#"{ "model": "b", "messages": [], "new_field": 1.50 }"#);
//! # Ok::<(), poundwise_wire::RequestError>(())
//! ```

pub mod client;
mod clock;
mod failure;
mod json;
pub mod rebuild;
mod reply;
mod request;
pub mod serving;
pub mod sse;
mod transport;

pub use clock::Clock;
pub use failure::{Failure, FailureKind};
pub use poundwise_trace::Api;
pub use reply::{Assembler, Reply, ReplyReader, Stop};
pub use request::{
    Attachments, CLEAR_RESULTS, CONTEXT_EDITING, History, Link, Parts, Request, RequestError,
    ToolForm, ToolStyle,
};
pub use transport::{Endpoint, EndpointError, Socket, http_client};

/// The largest request that we read, in bytes. Anthropic's own limit is 32 MB.
const MAX_REQUEST_BYTES: usize = 64 << 20;

/// The largest event or unstreamed reply that we read, in bytes.
const MAX_REPLY_BYTES: usize = 64 << 20;
