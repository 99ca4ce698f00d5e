//! Works out from the user's commands which toolchains and which image mined tasks need.

use super::Options;

/// A language's commands, the programs that they need, and a public image that has them.
const LANGUAGES: [(&[&str], &[&str], &str); 4] = [
    (&["python", "python3", "pip", "pip3", "pytest"], &["python3"], "python:3.12-slim"),
    (&["cargo", "rustc"], &["cargo", "rustc", "cc"], "rust:1-slim"),
    (&["node", "npm", "npx"], &["node", "npm"], "node:22-slim"),
    (&["go"], &["go"], "golang:1"),
];

pub(super) struct Stack {
    pub toolchains: Vec<String>,
    pub image: String,
}

impl Stack {
    pub fn of(options: &Options) -> Self {
        let commands = [&options.test_command].into_iter().chain(&options.setup);
        let words: Vec<_> =
            commands.flat_map(|line| line.split([' ', '\t', '\n', ';', '&', '|', '('])).collect();
        let used: Vec<_> = LANGUAGES
            .iter()
            .filter(|(names, ..)| names.iter().any(|name| words.contains(name)))
            .collect();
        let mut toolchains = options.toolchains.clone();
        toolchains.extend(
            used.iter().flat_map(|(_, programs, _)| programs.iter().map(|name| (*name).to_owned())),
        );
        let usual = used.first().map_or("debian:12-slim", |(.., image)| image);
        Self { toolchains, image: options.image.clone().unwrap_or_else(|| usual.to_owned()) }
    }
}
