//! `view.line_numbers = false`: removes the gutter from file views.
//!
//! Only a tool known or said to print a gutter is touched, and only if the numbers count up from the line
//! that the call asked for. Shell output, such as `cat -n` or a numbered table, never is.

use poundwise_trace::{ToolCall, ToolDef, ToolKind, shell};

use crate::{Changes, Class, Definition, Mode, Payload, Shortened};

pub(super) const LEVER: Definition = Definition {
    key: "view.line_numbers",
    is_set: |variant| variant.view.line_numbers.is_some(),
    class: Class::SameInformation,
    changes: Changes::NewResults(|variant, payload| {
        let strips =
            variant.view.line_numbers == Some(false) && payload.call.kind == ToolKind::Read;
        let is_declared = variant.tools.kinds.read.matches(&payload.call.name);
        Ok(strips
            .then(|| strip(payload, is_declared))
            .flatten()
            .map(|text| Shortened { text, saved_as: None }))
    }),
    modes: Mode::ALL,
    check: |_, _| Ok(()),
    obstacle: |_, _| None,
    lack: |variant, log| {
        let was_rewritten = || log.main.results().values().any(|each| each.before_lever.is_some());
        let problem = "the run was recorded with rewritten results, which replay can't undo";
        log.lacks_messages()
            .or((variant.view.line_numbers == Some(true) && was_rewritten()).then_some(problem))
    },
    setting: |_, _| None,
};

/// The editor tool of Anthropic's API, OpenHands and Inspect opens a view with this line.
const EDITOR_HEADER: &str = "Here's the result of running `cat -n` on ";

/// `is_declared` is whether the user named the tool in `tools.kinds.read`.
fn strip(
    &Payload { text: payload, call, tool: offered, .. }: &Payload,
    is_declared: bool,
) -> Option<String> {
    let first_line = shell::viewed_lines(call).start;
    if let Some(rest) = payload.strip_prefix(EDITOR_HEADER) {
        let (path, numbered) = rest.split_once('\n')?;
        return Some(format!("{path}\n{}", without("\t", first_line, numbered)?));
    }
    let separators = separators(call, offered, payload, is_declared);
    separators.iter().find_map(|separator| without(separator, first_line, payload))
}

/// What may separate the number from the line.
fn separators(
    call: &ToolCall,
    offered: Option<&ToolDef>,
    payload: &str,
    is_declared: bool,
) -> &'static [&'static str] {
    let copilots = offered.filter(|tool| tool.schema.contains("view_range"));
    let is_copilot = copilots.is_some() || call.arguments.get("view_range").is_some();
    // Older versions of Copilot CLI number even the empty piece after a file's last line break, so
    // text that ends in one is a numbered list. Newer versions print no gutter.
    let may_be_dotted =
        !payload.ends_with('\n') && copilots.is_none_or(ToolDef::promises_line_numbers);
    // A table's own first column is not padded as `cat -n` pads its numbers.
    let has_gutter = is_declared
        || offered.is_some_and(ToolDef::promises_line_numbers)
        || payload.starts_with("   ");
    match (call.name.as_str(), is_copilot, may_be_dotted) {
        // Claude Code changed from the arrow to the tab in version 2.1.
        ("Read", ..) => &["\t", "→"],
        ("view", true, true) => &[". "],
        ("view", false, true) => &["\t", ". "],
        ("view", false, false) => &["\t"],
        // opencode's gutter. pi's tool has the same name and none, but keeps a file's last line break.
        ("read", ..) if !has_gutter && !payload.ends_with('\n') => &[": ", "| "],
        _ if has_gutter => &["\t", "→", " | ", "| ", "|", ": ", ". "],
        _ => &[],
    }
}

/// The lines without their numbers. A last line in brackets is the tool's note that the file goes on.
fn without(separator: &str, first_line: u64, payload: &str) -> Option<String> {
    let mut expected = None;
    let mut text = String::with_capacity(payload.len());
    let last_line = payload.rfind('\n').map_or(0, |end| end + 1);
    let has_note = last_line > 0 && payload[last_line..].starts_with('[') && payload.ends_with(']');
    let (numbered, note) = payload.split_at(if has_note { last_line } else { payload.len() });
    let mut unread = numbered;
    while !unread.is_empty() {
        let end = memchr::memchr(b'\n', unread.as_bytes()).map_or(unread.len(), |end| end + 1);
        let (number, rest) = split(&unread[..end], separator)?;
        unread = &unread[end..];
        // Claude Code numbers from 0 when asked for offset 0.
        if expected.map_or(number.max(1) != first_line, |expected| number != expected) {
            return None;
        }
        expected = Some(number.checked_add(1)?);
        text.push_str(rest);
    }
    // A provider refuses an empty result.
    (!text.trim().is_empty()).then(|| text + note)
}

fn split<'a>(line: &'a str, separator: &str) -> Option<(u64, &'a str)> {
    let line = line.trim_start_matches(' ');
    let (digits, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    // Agents trim their output, which takes the blank after the last line's number with it.
    let rest = rest.strip_prefix(separator).or_else(|| {
        rest.strip_prefix(separator.trim_end()).filter(|rest| matches!(*rest, "" | "\n"))
    })?;
    Some((digits.parse().ok()?, rest))
}
