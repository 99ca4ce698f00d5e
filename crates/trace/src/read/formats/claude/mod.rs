//! Claude Code's session logs and its `stream-json` output, which wrap the same API messages.

mod attachment;
mod conversation;
mod message;
pub(super) mod session;
pub(super) mod stream;

const AGENT: &str = "claude-code";
