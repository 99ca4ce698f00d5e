//! `history.compact_at`: has the conversation summarised when the prompt passes a size.

use poundwise_trace::Trace;
use serde::Serialize;

use crate::{Changes, Class, Definition, Mode, PromptState, Setting, Variant, When, refuse};

/// Claude Code compacts this many tokens short of its window, which it takes within these bounds.
const CLAUDE_RESERVE: u32 = 33_000;
const CLAUDE_WINDOWS: std::ops::RangeInclusive<u32> = 100_000..=1_000_000;

pub(super) const LEVER: Definition = Definition {
    key: "history.compact_at",
    is_set: |Variant { history, .. }| {
        history.compact_at.is_some() || history.compact_when.is_some()
    },
    class: Class::Hides,
    changes: Changes::Conversation(is_due),
    modes: Mode::ALL,
    check: |variant, _| {
        let problem = "must be a prompt's size of at least 1000 tokens, such as 120000";
        refuse(variant.history.compact_at < Some(1000), LEVER.key, problem)
    },
    obstacle: |_, _| None,
    lack: |variant, log| log.lacks_times().filter(|_| is_cold_only(variant)),
    setting,
};

/// Who has a conversation summarised, which decides when that happens and what is sent for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compactor {
    /// The gateway, with the whole prompt that has passed the size.
    Gateway,
    /// Claude Code, which holds its newest call and result back, and keeps them after the summary.
    ClaudeCode,
    /// Codex, which takes what is new in a prompt to be four bytes a token.
    Codex,
}

impl Compactor {
    /// The agent with this name, if it has a setting for what the variant asks.
    pub fn of(variant: &Variant, agent: &str) -> Self {
        let tokens = variant.history.compact_at.filter(|_| !is_cold_only(variant));
        match (agent, tokens) {
            ("claude-code", Some(tokens)) if CLAUDE_WINDOWS.contains(&claude_window(tokens)) => {
                Self::ClaudeCode
            }
            ("codex", Some(_)) => Self::Codex,
            _ => Self::Gateway,
        }
    }

    /// The size of the words that ask for the summary.
    pub fn instruction_tokens(self) -> u64 {
        if self == Self::ClaudeCode { 1_500 } else { 110 }
    }
}

impl Variant {
    /// Leaves compaction to the agent with this name, if it has a setting for that, and gives the setting.
    pub fn hand_over_compaction(&mut self, agent: &str) -> Option<Setting> {
        let setting = setting(self, agent)?;
        (self.history.compact_at, self.history.compact_when) = (None, None);
        Some(setting)
    }
}

/// What one compaction costs and leaves behind, in tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Compaction {
    /// The summary, which is paid for as output.
    pub summary_tokens: u64,
    /// What follows the tools and the system prompt afterwards: the summary, and whatever the agent
    /// attaches again.
    pub carried_tokens: u64,
    /// How many files the model then reads again, on average.
    pub rereads: f64,
    /// The size of each.
    pub reread_tokens: u64,
}

impl Compaction {
    /// What the gateway says to have a conversation summarised.
    pub const INSTRUCTION: &str = "Stop here, and call no tool. Write a summary of the conversation \
        so far, which will replace everything after its opening. You will go on from that summary \
        alone, so give: every later request of the user, word for word; what you have found out, \
        with exact paths, names and error messages; each change that you have made; what you tried \
        in vain; anything that is still running; and what you were about to do next.";
    /// What comes before the summary in later requests.
    pub const PREFACE: &str = "The work so far has been replaced by your own summary of it. Go on \
        from where it ends, and read again whatever you need.";

    /// As `examples/grounding.rs` of the replay crate fits it to public sessions of Claude Code.
    const CLAUDE_CODE: Self =
        Self { summary_tokens: 3_200, carried_tokens: 12_700, rereads: 2.6, reread_tokens: 3_200 };
    /// The same for Codex, whose summary is encrypted and so is taken to be as long.
    const CODEX: Self =
        Self { carried_tokens: 15_900, rereads: 4.8, reread_tokens: 1_500, ..Self::CLAUDE_CODE };
    /// Playback writes a summary of the usual size, and never needs what it replaced. The
    /// conversation's opening is carried too.
    pub const PLAYBACK: Self = Self {
        carried_tokens: Self::CLAUDE_CODE.summary_tokens + 40,
        rereads: 0.0,
        ..Self::CLAUDE_CODE
    };

    /// What is usual for the agent with this name.
    pub fn usual(agent: Option<&str>) -> Self {
        if agent == Some("codex") { Self::CODEX } else { Self::CLAUDE_CODE }
    }
}

/// Whether the agent began its conversation anew, which the gateway records as a thread that no call started.
pub(super) fn has_happened(trace: &Trace) -> bool {
    trace.threads.iter().skip(1).any(|thread| thread.role.is_none())
}

fn is_cold_only(variant: &Variant) -> bool {
    variant.history.compact_when == Some(When::Cold)
}

fn is_due(variant: &Variant, prompt: PromptState) -> bool {
    let is_large = variant.history.compact_at.is_some_and(|size| prompt.tokens > size.into());
    is_large && (prompt.is_cold || !is_cold_only(variant))
}

fn claude_window(tokens: u32) -> u32 {
    tokens.saturating_add(CLAUDE_RESERVE)
}

fn setting(variant: &Variant, agent: &str) -> Option<Setting> {
    let tokens = variant.history.compact_at?;
    Some(match Compactor::of(variant, agent) {
        Compactor::Gateway => return None,
        Compactor::ClaudeCode => {
            Setting::Variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW", claude_window(tokens).to_string())
        }
        Compactor::Codex => {
            Setting::Option("-c", format!("model_auto_compact_token_limit={tokens}"))
        }
    })
}
