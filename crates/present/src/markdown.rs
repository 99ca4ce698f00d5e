//! Renders a document as GitHub-flavoured Markdown.

use crate::document::{Document, Part, Table};
use crate::text::{printable, printable_lines};

impl Document {
    /// The document as Markdown.
    pub fn to_markdown(&self) -> String {
        self.parts.iter().map(render).collect::<Vec<_>>().join("\n")
    }
}

fn render(part: &Part) -> String {
    match part {
        Part::Heading(text) => format!("### {}\n", escape(text)),
        Part::Paragraph(text) => format!("{}\n", escape_block(text)),
        Part::Finding(_, text) => format!("**{}**\n", escape(text)),
        Part::List(items) => items.iter().map(|i| format!("- {}\n", escape_block(i))).collect(),
        Part::Table(table) => render_table(table),
        Part::Code { language, text } => {
            let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            format!("{fence}{language}\n{}\n{fence}\n", printable_lines(text.trim_end()))
        }
    }
}

fn render_table(table: &Table) -> String {
    let line = |cells: &Vec<String>| {
        format!("| {} |\n", cells.iter().map(|c| escape(c)).collect::<Vec<_>>().join(" | "))
    };
    let rule: String = table.numeric.iter().map(|&n| if n { "--:|" } else { "---|" }).collect();
    format!("{}|{rule}\n{}", line(&table.header), table.rows.iter().map(line).collect::<String>())
}

fn escape(text: &str) -> String {
    let text = printable(text.trim());
    let mut escaped = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        if "\\`*_[]<>|~&#$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        // No backslash stops GitHub from notifying an @name or linking an address; a word joiner does.
        let (before, after) = text.split_at(index);
        if c == '@' || after.starts_with("://") || (c == '.' && before.ends_with("www")) {
            escaped.push_str("&#8288;");
        }
    }
    escaped
}

/// Also keeps the start of a line from being read as a list item or a rule.
fn escape_block(text: &str) -> String {
    let mut escaped = escape(text);
    let digits = escaped.bytes().take_while(u8::is_ascii_digit).count();
    let markers: &[&str] = if digits == 0 { &["-", "+"] } else { &[". ", ") "] };
    if markers.iter().any(|marker| escaped[digits..].starts_with(marker)) {
        escaped.insert(digits, '\\');
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text() {
        assert_eq!(escape("<b>a|b</b> [x](y)\n# z"), r"\<b\>a\|b\</b\> \[x\](y) \# z");
        assert_eq!(escape("@team http://a"), "@&#8288;team http:&#8288;//a");
        assert_eq!(escape_block("1. one"), r"1\. one");
        assert_eq!(escape_block("1.5 times"), "1.5 times");
    }

    #[test]
    fn code_cannot_close_its_fence() {
        let mut document = Document::default();
        document.code("toml", "a\n```\nb");
        assert_eq!(document.to_markdown(), "````toml\na\n```\nb\n````\n");
    }
}
