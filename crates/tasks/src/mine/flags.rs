//! Spots tasks that are sound but unfair: too easy, or not solvable from the instruction.

use std::collections::BTreeSet;

use poundwise_present::text::shorten;

use super::history::{Change, Role};

/// A shorter line of code, such as `return None`, could be in any message by chance.
const TELLING_LENGTH: usize = 12;

/// Gathers the flags of one commit.
pub(super) struct Flags {
    /// Names that the solution and the tests share, and that the agent has not been shown.
    unseen: BTreeSet<String>,
    /// Lines of the solution that the instruction quotes, and that the workspace lacks.
    quoted: Vec<String>,
}

impl Flags {
    pub fn new(instruction: &str, changes: &[Change]) -> Self {
        let added = |wanted: fn(&Change) -> bool| {
            changes
                .iter()
                .filter(move |change| wanted(change))
                .flat_map(|change| &change.added_lines)
        };
        let code = || {
            added(|change| change.role == Role::Code)
                .map(|line| line.trim())
                .filter(|line| !is_comment(line))
        };
        let in_code: BTreeSet<_> = code().flat_map(names).collect();
        let in_tests = added(Change::is_test)
            .filter(|line| !is_comment(line.trim()))
            .flat_map(|line| names(line));
        let unseen = in_tests.filter(|name| in_code.contains(name)).map(str::to_owned).collect();

        let packed = without_spaces(instruction);
        let is_quoted = |line: &&str| {
            let line = without_spaces(
                line.trim_start_matches("return ").trim_end_matches([';', ':', '{', ',']),
            );
            line.len() >= TELLING_LENGTH && line.contains(['=', '(', '[']) && packed.contains(&line)
        };
        let mut flags =
            Self { unseen, quoted: code().filter(is_quoted).map(str::to_owned).collect() };
        flags.learn_names(instruction);
        flags
    }

    /// Takes account of a file that the agent can read.
    pub fn show(&mut self, content: &[u8]) {
        let text = String::from_utf8_lossy(content);
        self.quoted.retain(|line| !text.contains(line));
        self.learn_names(&text);
    }

    fn learn_names(&mut self, text: &str) {
        if !self.unseen.is_empty() {
            names(text).for_each(|name| drop(self.unseen.take(name)));
        }
    }

    pub fn finish(self) -> Vec<String> {
        let quoted = self
            .quoted
            .first()
            .map(|line| format!("the instruction gives the fix away: {}", shorten(line, 80)));
        let names = self.unseen.into_iter().collect::<Vec<_>>().join(", ");
        let unseen = format!(
            "the tests use names that the instruction never gives: {}",
            shorten(&names, 120)
        );
        quoted.into_iter().chain((!names.is_empty()).then_some(unseen)).collect()
    }
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.len() > 2 && !word.starts_with(char::is_numeric))
}

fn is_comment(line: &str) -> bool {
    ["# ", "//", "/*", "* ", ">>>"].iter().any(|mark| line.starts_with(mark))
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(instruction: &str, workspace: &str) -> Vec<String> {
        let change = |role, line: &str| Change {
            path: String::new(),
            role,
            after: None,
            added_lines: vec![line.to_owned()],
        };
        let changes = [
            change(Role::Code, "    total = round_half_even(price)\n"),
            change(Role::TestModule, "assert round_half_even(price) == 2\n"),
        ];
        let mut flags = Flags::new(instruction, &changes);
        flags.show(workspace.as_bytes());
        flags.finish()
    }

    #[test]
    fn a_name_is_flagged_until_the_instruction_or_the_workspace_gives_it() {
        assert_eq!(
            flags("Round fairly", "price"),
            ["the tests use names that the instruction never gives: round_half_even"]
        );
        assert!(flags("Add `round_half_even`", "price").is_empty());
        assert!(flags("Round fairly", "def round_half_even(price):").is_empty());
    }

    #[test]
    fn a_quoted_line_of_the_fix_is_flagged() {
        let found = flags("Use `total=round_half_even( price )`", "price");
        assert_eq!(found, ["the instruction gives the fix away: total = round_half_even(price)"]);
    }
}
