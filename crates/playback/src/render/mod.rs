//! Writes a reply in each API's syntax, whole and as events.

mod chat;
mod messages;
mod responses;

use poundwise_trace::Usage;
use poundwise_wire::{Api, ToolForm, ToolStyle};
use serde_json::{Value, json};

use crate::FaultKind;
use crate::fault::overloaded;
use crate::offer::OfferedTools;
use crate::player::Turn;

/// A reply, ready to be sent.
pub(crate) struct Answer {
    pub api: Api,
    pub native: Value,
    pub streams: bool,
    /// Whether a Chat Completions stream is to end with its usage.
    pub with_usage: bool,
    pub fault: Option<FaultKind>,
}

/// How many characters of text one event carries.
const PIECE: usize = 200;

/// All that a reply is written from.
pub(crate) struct Draft<'a> {
    pub api: Api,
    pub id: String,
    pub offer: OfferedTools<'a>,
    pub turn: Turn,
    pub usage: Usage,
    /// Whether the output limit ended it.
    pub is_cut_off: bool,
    /// How many results the provider cleared from the prompt.
    pub cleared: Option<usize>,
}

impl Draft<'_> {
    /// A tool that a client's search loaded need not have been declared.
    fn form(&self, name: &str) -> ToolForm {
        let undeclared =
            || ToolForm { name: name.to_owned(), namespace: None, style: ToolStyle::Function };
        self.offer.tool(name).map_or_else(undeclared, |(_, form)| form.clone())
    }
}

pub(crate) fn native(draft: &Draft) -> Value {
    match draft.api {
        Api::Messages => messages::native(draft),
        Api::Responses => responses::native(draft),
        Api::Chat => chat::native(draft),
    }
}

/// The answer's events, as far as its fault lets them come.
pub(crate) fn events(answer: &Answer) -> Vec<Value> {
    let mut events = match answer.api {
        Api::Messages => messages::events(&answer.native),
        Api::Responses => responses::events(&answer.native),
        Api::Chat => chat::events(&answer.native, answer.with_usage),
    };
    let is_token =
        |event: &Value| event["type"].as_str().is_none_or(|kind| kind.ends_with("delta"));
    let begun = events.iter().position(is_token).map_or(1, |first| first + 1);
    match answer.fault {
        Some(FaultKind::Cut | FaultKind::Stall) => events.truncate(begun),
        Some(FaultKind::MidStream) => {
            events.truncate(begun);
            events.extend(failure_events(answer));
        }
        Some(FaultKind::Novelty) => {
            events[0]["playback_novelty"] = true.into();
            if answer.api != Api::Chat {
                events.insert(begun, json!({ "type": "playback.novelty" }));
            }
        }
        _ => {}
    }
    if answer.api == Api::Responses {
        (0..).zip(&mut events).for_each(|(number, event)| event["sequence_number"] = json!(number));
    }
    events
}

fn failure_events(answer: &Answer) -> Vec<Value> {
    let error = overloaded(answer.api).body(answer.api)["error"].take();
    match answer.api {
        Api::Messages => vec![json!({ "type": "error", "error": error })],
        Api::Chat => vec![json!({ "error": error })],
        Api::Responses => {
            let failed = json!({ "status": "failed", "error": error, "output": [], "usage": null });
            let response = with(&answer.native, failed);
            vec![
                json!({ "type": "error", "error": error }),
                json!({ "type": "response.failed", "response": response }),
            ]
        }
    }
}

/// An object with some members replaced.
fn with(object: &Value, changes: Value) -> Value {
    let mut changed = object.clone();
    if let (Value::Object(members), Value::Object(changes)) = (&mut changed, changes) {
        members.extend(changes);
    }
    changed
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn pieces(text: &Value) -> Vec<String> {
    let characters: Vec<char> = text.as_str().unwrap_or_default().chars().collect();
    characters.chunks(PIECE).map(String::from_iter).collect()
}

/// OpenAI's usage, whose names differ between its two APIs.
fn openai_usage(usage: &Usage, prompt: &str, output: &str) -> Value {
    let lifetimes = json!({ "ttl_30m_tokens": usage.cache_write_short, "ttl_12h_tokens": usage.cache_write_long });
    json!({
        prompt: usage.prompt(),
        format!("{prompt}_details"): {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write(),
            "cache_write_tokens_details": lifetimes,
        },
        output: usage.output,
        format!("{output}_details"): { "reasoning_tokens": usage.reasoning.unwrap_or(0) },
        "total_tokens": usage.total(),
    })
}
