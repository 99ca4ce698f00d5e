//! A request's JSON, read as a prompt and edited in place.

mod capture;
mod chat;
mod clearing;
mod conversation;
mod cost;
mod defer;
mod edit;
mod effort;
mod history;
mod marks;
mod messages;
mod reading;
mod responses;
mod service;

use std::sync::Arc;

use poundwise_trace::{Block, Prompt};
use serde_json::Value;

pub use capture::Parts;
pub use clearing::{CLEAR_RESULTS, CONTEXT_EDITING};
pub use cost::Attachments;
pub use history::{History, Link};
use reading::{Places, Reading};

use crate::json::{self, Json, Spacing};
use crate::{Api, MAX_REQUEST_BYTES};

/// Why a request can't be read or edited.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// The body is not UTF-8.
    #[error("the request is not UTF-8: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    /// The body is not JSON.
    #[error("the request is not JSON: expected {expected} at byte {offset}")]
    Syntax {
        /// What should have come.
        expected: &'static str,
        /// Where.
        offset: usize,
    },
    /// The body is past one of our limits.
    #[error("the request has more than {0} {1}")]
    Limit(usize, &'static str),
    /// A required field is missing or has the wrong type.
    #[error("{0}: Field required")]
    Missing(&'static str),
    /// The API has no way to say what an edit asks for.
    #[error("{what} is not possible on the {api} API; remove that lever from the variant")]
    Unsupported {
        /// The edit.
        what: &'static str,
        /// The API.
        api: Api,
    },
}

/// How a tool is declared, and so how it must be called.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolForm {
    /// The name on the wire. A prompt puts an MCP server's namespace before it.
    pub name: String,
    /// The Responses API namespace that holds it.
    pub namespace: Option<String>,
    /// What sort of tool it is.
    pub style: ToolStyle,
}

/// The sorts of tool that a request can offer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolStyle {
    /// Takes JSON arguments.
    Function,
    /// Takes free text.
    FreeForm,
    /// The provider's own tool search.
    ServerSearch,
    /// The Responses API's tool search, answered by the agent.
    ClientSearch,
    /// Any other tool that the provider defines.
    Provider,
}

/// One request to a model.
#[derive(Debug)]
pub struct Request<'a> {
    api: Api,
    /// The space before and after the document.
    margins: (&'a str, &'a str),
    length: usize,
    root: Json<'a>,
    held: Option<Arc<Link>>,
    prompt: Prompt,
    forms: Vec<ToolForm>,
    places: Places,
}

impl<'a> Request<'a> {
    /// Reads a request on its own. Behind `previous_response_id` it holds only the new items.
    pub fn parse(api: Api, body: &'a [u8]) -> Result<Self, RequestError> {
        Self::parse_in(api, body, &mut History::default())
    }

    /// Reads a request that follows those in `history`, which may hold its `previous_response_id`.
    pub fn parse_in(api: Api, body: &'a [u8], history: &mut History) -> Result<Self, RequestError> {
        if body.len() > MAX_REQUEST_BYTES {
            return Err(RequestError::Limit(MAX_REQUEST_BYTES, "bytes"));
        }
        let text = str::from_utf8(body)?;
        let (before, rest) = text.split_at(text.len() - text.trim_ascii_start().len());
        let (document, after) = rest.split_at(rest.trim_ascii_end().len());
        let root = json::parse(document, &mut history.decoded)?;
        if !root.at("model").is_string() {
            return Err(RequestError::Missing("model"));
        }
        if api != Api::Responses && !root.at("messages").is_array() {
            return Err(RequestError::Missing("messages"));
        }
        let held = history.find(root.at("previous_response_id").str());
        let Reading { prompt, forms, places, .. } = read(api, &root, held.as_deref());
        let margins = (before, after);
        Ok(Self { api, margins, length: body.len(), root, held, prompt, forms, places })
    }

    /// The API that the request is written for.
    pub fn api(&self) -> Api {
        self.api
    }

    /// The request as a lever sees it, with any edits so far.
    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    /// Gives up the JSON and keeps the prompt.
    pub fn into_prompt(self) -> Prompt {
        self.prompt
    }

    /// How each of the prompt's tools is declared, in the same order.
    pub fn tool_forms(&self) -> &[ToolForm] {
        &self.forms
    }

    /// A top-level field. A missing one is null.
    pub fn field(&self, key: &str) -> Value {
        self.root.at(key).to_value()
    }

    /// Whether the reply is to be streamed.
    pub fn streams(&self) -> bool {
        self.root.at("stream").is_true()
    }

    /// The response that this request continues.
    pub fn previous_response_id(&self) -> Option<&str> {
        self.root.at("previous_response_id").as_str()
    }

    /// Whether the request continues a stored conversation, or a response that the history given to
    /// it doesn't hold.
    pub fn history_is_missing(&self) -> bool {
        let is_stored = !self.root.at("conversation").is_null();
        is_stored || (self.previous_response_id().is_some() && self.held.is_none())
    }

    /// The request's JSON. Before any edit it equals the bytes that were read.
    pub fn body(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.length + 1024);
        out.extend(self.margins.0.as_bytes());
        self.root.write(&mut out, Spacing::AsRead);
        out.extend(self.margins.1.as_bytes());
        out
    }

    fn read_again(&mut self) {
        let Reading { prompt, forms, places, .. } =
            read(self.api, &self.root, self.held.as_deref());
        (self.prompt, self.forms, self.places) = (prompt, forms, places);
    }
}

fn read(api: Api, root: &Json, held: Option<&Link>) -> Reading {
    let mut reading = Reading::new(api, root.at("model").str());
    match api {
        Api::Messages => messages::read(&mut reading, root),
        Api::Responses => responses::read(&mut reading, root, held),
        Api::Chat => chat::read(&mut reading, root),
    }
    effort::read(&mut reading, api, root);
    reading.prompt.marks.sort_by_key(|mark| mark.at);
    reading
}

/// The blocks of a finished reply, read exactly as they will be when an agent sends them back.
pub(crate) fn reply_blocks(api: Api, native: &Value) -> Vec<Block> {
    let mut reading = Reading::new(api, "");
    match api {
        Api::Messages => messages::message(&mut reading, &native.into(), &[]),
        Api::Responses => responses::items(&mut reading, &(&native["output"]).into()),
        Api::Chat => chat::message(&mut reading, &(&native["choices"][0]["message"]).into(), &[]),
    }
    reading.prompt.messages.into_iter().flat_map(|message| message.blocks).collect()
}
