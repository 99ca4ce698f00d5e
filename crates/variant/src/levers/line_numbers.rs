//! `view.line_numbers = false`: removes the gutter from file views.
//!
//! Only a tool known to print a gutter is touched, and only if the numbers count up from the line
//! that the call asked for. Shell output, such as `cat -n` or a numbered table, never is.

use poundwise_trace::{ToolCall, shell};

/// What separates the number from the line, for each tool that prints a gutter.
fn separators(tool: &str) -> &'static [&'static str] {
    match tool {
        // Claude Code changed from the arrow to the tab in version 2.1.
        "Read" => &["\t", "→"],
        // The built-in agent, then Copilot CLI.
        "view" => &["\t", ". "],
        _ => &[],
    }
}

pub(super) fn strip(call: &ToolCall, payload: &str) -> Option<String> {
    let first_line = shell::viewed_lines(call).start;
    separators(&call.name).iter().find_map(|separator| without(separator, first_line, payload))
}

fn without(separator: &str, first_line: u64, payload: &str) -> Option<String> {
    let mut expected = None;
    let mut text = String::new();
    for line in payload.split_inclusive('\n') {
        let (number, rest) = split(line, separator)?;
        // Claude Code numbers from 0 when asked for offset 0.
        if expected.map_or(number.max(1) != first_line, |expected| number != expected) {
            return None;
        }
        expected = Some(number.checked_add(1)?);
        text.reserve(payload.len() - text.len());
        text.push_str(rest);
    }
    // A provider refuses an empty result.
    (!text.trim().is_empty()).then_some(text)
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
