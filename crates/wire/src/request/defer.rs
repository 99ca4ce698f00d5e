//! Keeps tools out of the prompt until a search finds them.

use std::collections::{BTreeMap, HashSet};

use poundwise_trace::Position;
use serde_json::json;

use super::{Request, RequestError, ToolStyle};
use crate::Api;
use crate::json::Json;

impl Request<'_> {
    pub(super) fn defer(
        &mut self,
        names: &[String],
        namespaces: &BTreeMap<String, Vec<String>>,
        add_search: bool,
    ) -> Result<(), RequestError> {
        let search = match self.api {
            Api::Messages => {
                json!({ "type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25" })
            }
            Api::Responses => json!({ "type": "tool_search" }),
            Api::Chat => {
                return Err(RequestError::Unsupported { what: "`tools.defer`", api: self.api });
            }
        };
        let names: HashSet<&str> = names.iter().map(String::as_str).collect();
        let mut displaced_mark = None;
        for (index, tool) in self.prompt.setup.tools.iter().enumerate() {
            if names.contains(tool.name.as_str())
                && matches!(self.forms[index].style, ToolStyle::Function | ToolStyle::FreeForm)
                && let Some(place) = self.places.get(Position::Tool(index))
                && let Some(node) = self.root.follow(place)
            {
                node.set("defer_loading", json!(true));
                displaced_mark = node.remove("cache_control").or(displaced_mark);
            }
        }
        if add_search && self.root.at("tools").is_null() {
            self.root.set("tools", json!([]));
        }
        let Some(tools) = self.root.at_mut("tools") else { return Ok(()) };
        if add_search {
            tools.push(search);
        }
        // A deferred tool can't carry a mark, so the last visible tool takes it over.
        if let Some(marker) = displaced_mark
            && let Some(last) =
                tools.elements_mut().rfind(|tool| !tool.at("defer_loading").is_true())
        {
            last.set("cache_control", marker);
        }
        if self.api == Api::Responses {
            namespaces.iter().for_each(|(name, members)| group(tools, name, members));
        }
        Ok(())
    }
}

/// Moves the named functions into a namespace, whose description is all that the model sees.
fn group(tools: &mut Json, name: &str, members: &[String]) {
    let moved = tools.extract(|tool| {
        matches!(tool.kind(), "function" | "custom")
            && members.iter().any(|member| member == tool.at("name").str())
    });
    if moved.is_empty() {
        return;
    }
    let description = format!("Tools for {name}.");
    let mut namespace =
        Json::from(json!({ "type": "namespace", "name": name, "description": description }));
    let mut list = Json::from(json!([]));
    moved.into_iter().for_each(|tool| list.push(tool));
    namespace.set("tools", list);
    tools.push(namespace);
}
