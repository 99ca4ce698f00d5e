//! Flattens tree-sitter's syntax tree of a command line.
//!
//! The grammar nests `a && b 2>&1 | c` as if the pipe took all of `a && b`, so the walk follows the
//! order of the tokens and not the shape of the tree.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use tree_sitter::{Node, Parser};

use super::{Command, Script, wrappers};

const MAX_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 200;
const MOST_RECENT: usize = 256;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits tree-sitter");
        parser
    });
    /// Agents repeat their commands, and a run's are asked about by several metrics and levers.
    static RECENT: RefCell<FxHashMap<String, Option<Script>>> = RefCell::default();
}

pub(super) fn script(text: &str) -> Option<Script> {
    if text.len() > MAX_BYTES {
        return None;
    }
    RECENT.with_borrow_mut(|recent| {
        if recent.len() == MOST_RECENT {
            recent.clear();
        }
        let parsed = recent.entry(text.into()).or_insert_with(|| {
            let mut walk = Walk::default();
            walk.text(text, 0).map(|()| walk.script)
        });
        parsed.clone()
    })
}

#[derive(Default)]
struct Walk {
    script: Script,
    after_pipe: bool,
}

impl Walk {
    fn text(&mut self, text: &str, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        let tree = PARSER.with_borrow_mut(|parser| parser.parse(text, None))?;
        if tree.root_node().has_error() {
            return None;
        }
        self.node(tree.root_node(), text, depth)
    }

    fn node(&mut self, node: Node, text: &str, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        match node.kind() {
            "command" => return self.command(node, text, depth),
            "file_redirect" => {
                if let Some(command) = self.script.commands.last_mut() {
                    redirect(command, node, text);
                }
            }
            "heredoc_body" | "herestring_redirect" => {
                if let Some(command) = self.script.commands.last_mut() {
                    command.input = Some(text.get(node.byte_range())?.into());
                }
            }
            "|" | "|&" => self.after_pipe = true,
            "&" => self.script.has_background = true,
            "for_statement"
            | "c_style_for_statement"
            | "while_statement"
            | "if_statement"
            | "case_statement"
            | "function_definition"
            | "command_substitution"
            | "process_substitution" => self.script.is_intricate = true,
            // What follows a pipe or a redirection would apply to every command in the group.
            "subshell" | "compound_statement" => {
                self.script.is_intricate |= node.parent().is_some_and(|parent| {
                    matches!(parent.kind(), "pipeline" | "redirected_statement")
                });
            }
            _ => {}
        }
        self.children(node, text, depth)
    }

    fn children(&mut self, node: Node, text: &str, depth: usize) -> Option<()> {
        if node.child_count() == 0 {
            return Some(());
        }
        node.children(&mut node.walk()).try_for_each(|child| self.node(child, text, depth + 1))
    }

    fn command(&mut self, node: Node, text: &str, depth: usize) -> Option<()> {
        let mut command =
            Command { is_piped: std::mem::take(&mut self.after_pipe), ..Command::default() };
        let mut words = Vec::new();
        for child in node.children(&mut node.walk()) {
            let written = text.get(child.byte_range())?;
            match child.kind() {
                "variable_assignment" => command.environment.push(unquoted(written)),
                "file_redirect" => redirect(&mut command, child, text),
                "herestring_redirect" => command.input = Some(written.into()),
                _ => words.push(unquoted(written)),
            }
            if written.contains(['(', '`']) {
                let substitution =
                    if child.kind() == "file_redirect" { Self::children } else { Self::node };
                substitution(self, child, text, depth + 1)?;
            }
        }
        self.add(command, words, depth)
    }

    fn add(&mut self, mut command: Command, words: Vec<String>, depth: usize) -> Option<()> {
        wrappers::unwrap(&mut command, words);
        if let Some(inner) = wrappers::inner_script(&command) {
            self.after_pipe = command.is_piped;
            return self.text(inner, depth + MAX_DEPTH / 5);
        }
        self.script.commands.push(command);
        Some(())
    }
}

fn redirect(command: &mut Command, node: Node, text: &str) {
    let written = |node: Node| text.get(node.byte_range()).unwrap_or_default();
    let operator = node.children(&mut node.walk()).find(|child| !child.is_named()).map(written);
    let mut cursor = node.walk();
    let mut words =
        node.children_by_field_name("destination", &mut cursor).map(written).map(unquoted);
    match (operator, words.next()) {
        (Some("<"), file) => command.input = file,
        (Some(">" | ">>" | ">|" | "&>" | "&>>"), Some(file)) if !file.starts_with("/dev/") => {
            command.writes.push(file);
        }
        _ => {}
    }
    // The grammar files the arguments after a redirection under it.
    command.arguments.extend(words);
}

fn unquoted(word: &str) -> String {
    let needs_splitting = word.contains(['"', '\'', '\\']);
    match needs_splitting.then(|| shlex::split(word)).flatten() {
        Some(mut words) if words.len() == 1 => words.remove(0),
        _ => word.into(),
    }
}
