//! Codex's rollout files and its `exec --json` output.

pub(super) mod exec;
mod records;
pub(super) mod rollout;

const AGENT: &str = "codex";
