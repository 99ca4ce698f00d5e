//! Applies a lever's edits to a request's JSON.

use poundwise_trace::{Block, Edit, Position, Text};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::reading::is_text;
use super::{Request, RequestError, marks};
use crate::Api;
use crate::json::Json;

impl Request<'_> {
    /// Makes the edits. Their positions refer to the prompt as it is now. An edit of something
    /// that the request doesn't carry, such as a result that the provider holds, is skipped.
    pub fn apply(&mut self, edits: &[Edit]) -> Result<(), RequestError> {
        if edits.is_empty() {
            return Ok(());
        }
        self.replace_results(edits);
        // Marks and deferral move parts, so they come after the edits that need the old places.
        let mut ordered: Vec<&Edit> = edits.iter().collect();
        ordered.sort_by_key(|edit| match edit {
            Edit::Lifetime(_) => 1,
            Edit::Marks(_) => 2,
            Edit::DeferTools { .. } => 3,
            _ => 0,
        });
        let lifetime = edits.iter().rev().find_map(|edit| match edit {
            Edit::Lifetime(lifetime) => Some(*lifetime),
            _ => None,
        });
        for edit in ordered {
            match edit {
                Edit::Result { .. } | Edit::DropTools(_) => {}
                Edit::ClearResults(count) => self.clear_results(*count),
                Edit::System { index, text } => self.replace_system(*index, text),
                Edit::Description { tool, text } => self.replace_description(tool, text),
                Edit::Model(model) => self.root.set("model", model.as_str()),
                Edit::Effort(effort) => self.set_effort(effort),
                Edit::Lifetime(lifetime) => self.set_lifetime(*lifetime)?,
                Edit::Marks(marks) => {
                    let mut marks = marks.clone();
                    for mark in &mut marks {
                        mark.lifetime = lifetime.unwrap_or(mark.lifetime);
                    }
                    self.replace_marks(&marks);
                }
                Edit::DeferTools { names, namespaces, add_search } => {
                    self.defer(names, namespaces, *add_search)?;
                }
            }
        }
        if edits.iter().any(|edit| matches!(edit, Edit::System { text, .. } if text.is_empty())) {
            self.drop_empty_system();
        }
        for edit in edits {
            if let Edit::DropTools(names) = edit {
                self.drop_tools(names);
            }
        }
        self.read_again();
        Ok(())
    }

    fn replace_results(&mut self, edits: &[Edit]) {
        // Small servers reuse call ids. The edits for one id then go to its results in order.
        let mut texts: FxHashMap<&str, SmallVec<[&Text; 1]>> = FxHashMap::default();
        for edit in edits.iter().rev() {
            if let Edit::Result { call_id, text, .. } = edit {
                texts.entry(call_id).or_default().push(text);
            }
        }
        for (block, place) in self.prompt.blocks().zip(&self.places.blocks) {
            if let Block::Result(result) = block
                && !place.is_empty()
                && let Some(text) = texts.get_mut(&*result.call_id).and_then(SmallVec::pop)
                && *text != result.text
                && let Some(node) = self.root.follow(place)
            {
                replace_text(node, text, self.api);
            }
        }
    }

    fn replace_system(&mut self, index: usize, text: &Text) {
        let place = self.places.get(Position::System(index));
        match place.and_then(|place| self.root.follow(place)) {
            Some(node) if node.is_string() => *node = text.clone().into(),
            Some(node) => node.set("text", text.clone()),
            None => {}
        }
    }

    /// Anthropic refuses an empty block. Its mark, if it has one, goes to the block before it.
    fn drop_empty_system(&mut self) {
        let Some(system) = self.root.at_mut("system") else { return };
        let is_empty = |block: &Json| block.at("text").as_str() == Some("");
        let key = marks::marker_key(self.api);
        let mut displaced = None;
        for block in system.elements_mut().rev() {
            if is_empty(block) {
                displaced = block.remove(key).or(displaced);
            } else if let Some(marker) = displaced.take() {
                block.set(key, marker);
            }
        }
        system.extract(is_empty);
    }

    fn replace_description(&mut self, tool: &str, text: &Text) {
        let index = self.prompt.setup.tools.iter().position(|offered| offered.name == tool);
        let place = index.and_then(|index| self.places.get(Position::Tool(index)));
        if let Some(node) = place.and_then(|place| self.root.follow(place)) {
            node.set("description", text.clone());
        }
    }
}

/// Puts `text` in a result's first text part and drops the other text parts. Images stay, and so
/// does a cache mark on any part.
fn replace_text(result: &mut Json, text: &Text, api: Api) {
    let field = if api == Api::Responses { "output" } else { "content" };
    let Some(content) = result.at_mut(field) else { return };
    if content.is_string() {
        *content = text.clone().into();
        return;
    }
    // Anthropic refuses an empty text part, though it takes a result with no parts.
    let mut is_placed = api == Api::Messages && text.is_empty();
    let dropped = content.extract(|part| is_text(part) && std::mem::replace(&mut is_placed, true));
    let key = marks::marker_key(api);
    let mut marker = dropped.into_iter().filter_map(|mut part| part.remove(key)).last();
    if let Some(part) = content.elements_mut().find(|part| is_text(part)) {
        part.set("text", text.clone());
        marker.take().into_iter().for_each(|marker| part.set(key, marker));
    }
    marker.into_iter().for_each(|marker| result.set(key, marker));
}
