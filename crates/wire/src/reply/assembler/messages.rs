//! The events of an Anthropic Messages stream.

use serde_json::Value;

use super::{Assembler, append, element, member, overwrite};

impl Assembler {
    pub(super) fn messages_event(&mut self, mut event: Value) {
        let mut take = |key| member(&mut event, key).take();
        let (kind, index) = (take("type"), take("index"));
        match kind.as_str().unwrap_or_default() {
            "message_start" => self.native = take("message"),
            "content_block_start" => {
                self.arguments.clear();
                *self.content_block(&index) = take("content_block");
            }
            "content_block_delta" => self.block_delta(&index, take("delta")),
            "content_block_stop" => {
                self.generating = true;
                // Arguments that the output limit cut short stay as they began: empty.
                if let Ok(input) = serde_json::from_str(&std::mem::take(&mut self.arguments)) {
                    *member(self.content_block(&index), "input") = input;
                }
            }
            "message_delta" => {
                overwrite(&mut self.native, take("delta"));
                overwrite(member(&mut self.native, "usage"), take("usage"));
                if let edits @ Value::Object(_) = take("context_management") {
                    *member(&mut self.native, "context_management") = edits;
                }
            }
            "message_stop" => self.ended = true,
            _ => {}
        }
    }

    fn content_block(&mut self, index: &Value) -> &mut Value {
        element(member(&mut self.native, "content"), index)
    }

    fn block_delta(&mut self, index: &Value, delta: Value) {
        self.generating = true;
        let Value::Object(members) = delta else { return };
        for (key, value) in members {
            match (key.as_str(), value) {
                ("type", _) => {}
                ("partial_json", Value::String(piece)) => self.arguments.push_str(&piece),
                ("citation", citation) => {
                    *element(member(self.content_block(index), "citations"), &Value::Null) =
                        citation;
                }
                (_, Value::String(piece)) => {
                    append(member(self.content_block(index), &key), &piece)
                }
                _ => {}
            }
        }
    }
}
