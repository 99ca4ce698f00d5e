//! Fetches again the hidden text that a step needs.

use std::path::Path;

use poundwise_metrics::prediction;
use poundwise_trace::{Block, Prompt, Text, ToolKind, ToolResult};
use poundwise_variant::saved_original;

use super::{CurrentStep, OffScript, Turn};
use crate::mapping::Invocation;
use crate::progress::Purpose;
use crate::script::Call;

impl CurrentStep<'_> {
    /// Views the originals that hold such text. A result that the provider cleared has none, so its
    /// call is made again. A step gets one such turn.
    pub(super) fn refetch(
        &self,
        seen: &Prompt,
        originals: Option<&Path>,
    ) -> Option<Result<Turn, OffScript>> {
        if self.next_tag(Purpose::Refetch).number > 0 {
            return None;
        }
        let original = |result: &ToolResult| {
            let saved = || {
                let name = Path::new(saved_original(&result.text)?).file_name()?;
                std::fs::read_to_string(originals?.join(name)).ok().map(Text::from)
            };
            result.before_lever.clone().or_else(saved)
        };
        let calls: Vec<_> = self.step.calls.iter().map(Call::builtin).collect();
        let losses = prediction::missing_for(seen, &calls, original);
        let is_lost = |id: &str| losses.iter().any(|loss| loss.result == id);
        let paths = seen.blocks().filter_map(|block| match block {
            Block::Result(result) if is_lost(&result.call_id) => saved_original(&result.text),
            _ => None,
        });
        let view = |path: &str| Call::View { path: path.into(), start_line: None, end_line: None };
        let views = Vec::from_iter(paths.map(view));
        if !views.is_empty() {
            return Some(self.call(Purpose::Refetch, &views, Turn::default()));
        }
        let repeats = seen.blocks().filter_map(|block| match block {
            Block::Call(call) if is_lost(&call.id) && can_repeat(call.kind) => {
                Some(Invocation { name: call.name.clone(), arguments: (*call.arguments).clone() })
            }
            _ => None,
        });
        let calls = self.tagged(Purpose::Refetch, repeats);
        (!calls.is_empty()).then(|| Ok(Turn { calls, ..Turn::default() }))
    }
}

fn can_repeat(kind: ToolKind) -> bool {
    matches!(kind, ToolKind::Read | ToolKind::Search | ToolKind::Shell | ToolKind::Mcp)
}
