//! A wrapped command before it runs: its words, its environment, and the agent that it starts.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The agents whose settings decide where their requests go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Agent {
    ClaudeCode,
    Codex,
    Copilot,
    Gemini,
}

impl Agent {
    /// What traces and experiments call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Copilot => "copilot",
            Self::Gemini => "gemini-cli",
        }
    }
}

/// Their programs and npm packages.
const AGENTS: [(&str, Agent); 6] = [
    ("claude", Agent::ClaudeCode),
    ("claude-code", Agent::ClaudeCode),
    ("codex", Agent::Codex),
    ("copilot", Agent::Copilot),
    ("gemini", Agent::Gemini),
    ("gemini-cli", Agent::Gemini),
];

/// Words that may come before the program that is really run.
const LAUNCHERS: [&str; 11] =
    ["env", "exec", "nice", "nohup", "time", "timeout", "npm", "npx", "bunx", "pnpm", "dlx"];

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

/// What is known of a command without running it.
#[derive(Debug, Default)]
pub(super) struct Invocation {
    /// The agent that it starts, if we can tell.
    pub agent: Option<Agent>,
    /// Whether a line of shell starts the agent, so that no argument can be added.
    pub is_scripted: bool,
    /// The agent's own arguments.
    pub arguments: Vec<String>,
    /// The variables that the command line itself sets for the agent.
    pub assigned: BTreeMap<String, String>,
    /// All of the command's words.
    words: Vec<String>,
    environment: BTreeMap<String, String>,
    pub folder: PathBuf,
}

impl Invocation {
    pub fn new(words: Vec<String>, environment: BTreeMap<String, String>, folder: PathBuf) -> Self {
        let recognised = Self::recognise(&words).unwrap_or_default();
        Self { words, environment, folder, ..recognised }
    }

    fn recognise(words: &[String]) -> Option<Self> {
        let start = words.iter().position(|word| !is_preamble(word))?;
        let (name, arguments) = (program_name(&words[start]), &words[start + 1..]);
        if SHELLS.contains(&name) {
            let commands = arguments.iter().flat_map(|script| script.split([';', '&', '|', '(']));
            let mut found = commands.flat_map(str::lines).filter_map(|command| {
                let plain = || command.split_whitespace().map(str::to_owned).collect();
                Self::recognise(&shlex::split(command).unwrap_or_else(plain))
            });
            return found.next().map(|inner| Self { is_scripted: true, ..inner });
        }
        let (_, agent) = AGENTS.into_iter().find(|(known, _)| *known == name)?;
        let assigned = words[..start].iter().filter_map(|word| word.split_once('='));
        let assigned = assigned.map(|(name, value)| (name.into(), value.into())).collect();
        Some(Self { agent: Some(agent), arguments: arguments.into(), assigned, ..Self::default() })
    }

    /// Whether it starts this agent, and arguments added at its end reach it.
    pub fn starts_directly(&self, agent: Agent) -> bool {
        self.agent == Some(agent) && !self.is_scripted
    }

    /// Whether any of its words holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.contains(text))
    }

    /// An inherited variable, unless it is blank.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    /// The folder that `variable` names, or else the one of this name in the user's home.
    pub fn settings_folder(&self, variable: &str, in_home: &str) -> PathBuf {
        let named = self.assigned.get(variable).map(String::as_str).or(self.variable(variable));
        let home = || PathBuf::from(self.variable("HOME").unwrap_or_default()).join(in_home);
        named.map_or_else(home, PathBuf::from)
    }

    /// Whether the agent is given one of these options.
    pub fn has_option(&self, names: &[&str]) -> bool {
        let name = |word: &str| word.split('=').next().is_some_and(|name| names.contains(&name));
        self.options().any(name)
    }

    /// Each value that the agent is given for an option with one of these names.
    pub fn values(&self, names: &[&str]) -> Vec<&str> {
        let (mut options, mut values) = (self.options(), Vec::new());
        while let Some(word) = options.next() {
            let joined = |name: &&str| match word.strip_prefix(name)? {
                rest if name.starts_with("--") => rest.strip_prefix('='),
                rest => Some(rest.strip_prefix('=').unwrap_or(rest)),
            };
            let is_apart = names.contains(&word);
            values.extend(if is_apart { options.next() } else { names.iter().find_map(joined) });
        }
        values
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).take_while(|word| *word != "--")
    }
}

/// Whether a word is a launcher, or one of its options, times or variables.
fn is_preamble(word: &str) -> bool {
    LAUNCHERS.contains(&program_name(word))
        || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        || word.contains('=')
        || word.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_')
}

/// A program's name without its folder, or a package's without its scope and version.
fn program_name(word: &str) -> &str {
    let file = word.rsplit('/').next().unwrap_or(word);
    file.split('@').next().unwrap_or(file)
}
