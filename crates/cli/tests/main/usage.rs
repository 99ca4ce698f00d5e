//! What every command has in common.

use crate::support::Scratch;

#[test]
fn completions_name_the_commands() {
    assert!(Scratch::new().run(&["completions", "bash"]).stdout.contains("replay"));
}

#[test]
fn a_mistyped_command_is_refused_with_a_suggestion() {
    assert!(Scratch::new().refusal(&["compar"]).contains("compare"));
}
