//! A folder of logs, and lines to fill it with.

use std::fs;
use std::path::PathBuf;

use poundwise_trace::read::{self, Detail};
use poundwise_trace::{Block, Trace, Usage};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("lógs ").unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn bytes(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn lines(&self, name: &str, records: &[Value]) -> &Self {
        self.bytes(name, jsonl(records))
    }

    pub fn document(&self, name: &str, document: &Value) -> &Self {
        self.bytes(name, format!("{document:#}"))
    }

    /// The runs and the warnings. Reading only usage must give the same bill.
    pub fn read(&self, name: &str) -> (Vec<Trace>, Vec<String>) {
        let (traces, warnings) = read::logs(&[self.path(name)], Detail::Full).unwrap();
        let (lean, _) =
            read::map_logs(&[self.path(name)], Detail::Usage, |trace| trace.usage()).unwrap();
        assert_eq!(lean, traces.iter().map(Trace::usage).collect::<Vec<_>>());
        (traces, warnings.iter().map(ToString::to_string).collect())
    }

    pub fn runs(&self) -> Vec<Trace> {
        let (traces, warnings) = self.read("");
        assert_eq!(warnings, [""; 0]);
        traces
    }

    pub fn run(&self) -> Trace {
        let [trace] = self.runs().try_into().unwrap();
        trace
    }

    pub fn error(&self, name: &str) -> String {
        read::logs(&[self.path(name)], Detail::Full).unwrap_err().to_string()
    }
}

pub fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// Input, cache read, short write, long write and output.
pub fn buckets(usage: Usage) -> [u64; 5] {
    [usage.input, usage.cache_read, usage.cache_write_short, usage.cache_write_long, usage.output]
}

/// Blocks as short strings.
pub fn outline<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Vec<String> {
    let line = |block: &Block| match block {
        Block::User { text } => format!("user {text}"),
        Block::Assistant { text } => format!("said {text}"),
        Block::Thinking { text } => format!("thought {text}"),
        Block::Call(call) => format!("call {}", call.command().as_deref().unwrap_or(&call.name)),
        Block::Result(result) => format!("result {}", result.text),
        Block::Other { name } => name.clone(),
    };
    blocks.into_iter().map(line).collect()
}

pub fn at(second: u32) -> String {
    format!("2026-05-04T10:{:02}:{:02}Z", second / 60, second % 60)
}

/// A record with more fields.
pub fn with(mut record: Value, more: Value) -> Value {
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

/// A user's line in a Claude Code session.
pub fn user(second: u32, content: Value) -> Value {
    let message = json!({"role": "user", "content": content});
    json!({"type": "user", "sessionId": "s", "timestamp": at(second), "message": message})
}

/// One line of a reply in a Claude Code session, with a prompt of 1,000 tokens.
pub fn reply(second: u32, id: &str, output: u64, block: Value) -> Value {
    let usage = json!({
        "input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90,
        "cache_creation": {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 60},
        "output_tokens": output,
    });
    let message =
        json!({"id": id, "model": "claude-sonnet-4-6", "content": [block], "usage": usage});
    json!({"type": "assistant", "sessionId": "s", "timestamp": at(second), "message": message})
}

pub fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}
