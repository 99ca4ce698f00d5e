//! `prompt.replace`: swaps text in the system prompt and the tools' descriptions.

use std::borrow::Cow;

use poundwise_trace::{Edit, Setup};

use crate::Replacement;

pub(super) fn edits(swaps: &[Replacement], setup: &Setup) -> Vec<Edit> {
    if swaps.is_empty() {
        return Vec::new();
    }
    // Agents put billing lines and their name in blocks of their own, around the instructions.
    let instructions = (0..setup.system.len()).max_by_key(|&index| setup.system[index].len());
    let system = setup.system.iter().enumerate().filter_map(|(index, text)| {
        let applies = |swap: &&Replacement| {
            swap.tool.is_none() && (swap.old.is_some() || Some(index) == instructions)
        };
        Some(Edit::System { index, text: swapped(text, swaps.iter().filter(applies))?.into() })
    });
    let descriptions = setup.tools.iter().filter_map(|tool| {
        let applies = |swap: &&Replacement| {
            swap.tool.as_ref().map_or(swap.old.is_some(), |name| *name == tool.name)
        };
        let text = swapped(&tool.description, swaps.iter().filter(applies))?.into();
        Some(Edit::Description { tool: tool.name.clone(), text })
    });
    system.chain(descriptions).collect()
}

fn swapped<'a>(before: &str, swaps: impl Iterator<Item = &'a Replacement>) -> Option<String> {
    let mut text = Cow::from(before);
    for swap in swaps {
        let new = swap.new.as_deref().unwrap_or_default();
        match swap.old.as_deref() {
            None => text = new.to_owned().into(),
            // Where the new text extends the old, a place that already has it is done.
            Some(old) if new.contains(old) => {
                let parts: Vec<String> =
                    text.split(new).map(|part| part.replace(old, new)).collect();
                text = parts.join(new).into();
            }
            Some(old) if text.contains(old) => text = text.replace(old, new).into(),
            Some(_) => {}
        }
    }
    (text != before).then(|| text.into_owned())
}
