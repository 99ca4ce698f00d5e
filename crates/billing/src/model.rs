//! Model names, as logs and APIs spell them, and what a name tells about the model.

use poundwise_trace::{Lifetime, Provider};

const CLAUDE_FAMILIES: [&str; 5] = ["haiku", "sonnet", "opus", "fable", "mythos"];

/// Prefixes under which a model with open weights is billed at its maker's price.
const MAKER_PREFIXES: [&str; 7] =
    ["deepseek", "moonshot", "moonshotai", "zai", "minimax", "mistral", "playback"];

/// How a provider caches a model's prompts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Regime {
    /// Claude: nothing is cached without marks, and writes cost extra.
    Anthropic,
    /// GPT-5.6 and later: one automatic mark, more on request, and writes cost extra.
    OpenAiBreakpoints,
    /// Earlier GPT models and all others: automatic, free to write, and not guaranteed.
    BestEffort,
}

impl Regime {
    /// The regime of the model with this name.
    pub fn of(model: &str) -> Self {
        ModelName::new(model).regime()
    }

    /// The lifetime of an entry when the request names none.
    pub fn default_lifetime(self) -> Lifetime {
        match self {
            Self::Anthropic => Lifetime::FiveMinutes,
            Self::OpenAiBreakpoints => Lifetime::ThirtyMinutes,
            Self::BestEffort => Lifetime::OneDay,
        }
    }

    /// The short and the long lifetime.
    pub fn lifetimes(self) -> [Lifetime; 2] {
        match self {
            Self::Anthropic => [Lifetime::FiveMinutes, Lifetime::OneHour],
            Self::OpenAiBreakpoints => [Lifetime::ThirtyMinutes, Lifetime::TwelveHours],
            Self::BestEffort => [Lifetime::InMemory, Lifetime::OneDay],
        }
    }
}

/// A model's name in one spelling: `us.anthropic.claude-sonnet-4-5-v1:0`, `claude-4.5-sonnet` and
/// `anthropic/claude-sonnet-4.5[1m]` are all `claude-sonnet-4-5`. A date is kept, and so is any
/// suffix that might mean another price.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ModelName(String);

impl ModelName {
    /// Brings a name to its one spelling.
    pub fn new(written: &str) -> Self {
        let plain = |c: char| if matches!(c, '.' | ' ') { '-' } else { c.to_ascii_lowercase() };
        let mut name = String::with_capacity(written.len());
        name.extend(written.trim().chars().map(plain));
        let (prefix, bare) = name.rsplit_once('/').unwrap_or_default();
        let bare = if prefix.is_empty() { name.as_str() } else { bare };
        let hosted = || bare.split_once("anthropic-")?.1.strip_prefix("claude-");
        if let Some(claude) = bare.strip_prefix("claude-").or_else(hosted) {
            return Self(claude_name(claude));
        }
        // Open weights cost what each host asks, so another host's prefix stays in the name.
        let one_price = is_openai(bare) || bare.starts_with("gemini-") || bare.starts_with("grok-");
        Self(if one_price || MAKER_PREFIXES.contains(&prefix) { bare } else { &name }.to_owned())
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name without a trailing `-20250929` or `-2025-09-29`.
    pub fn undated(&self) -> &str {
        let shaped = |shape: &str| {
            let (name, date) = self.0.split_at_checked(self.0.len().checked_sub(shape.len())?)?;
            let fits = |(want, got): (u8, u8)| want == got || want == b'#' && got.is_ascii_digit();
            shape.bytes().zip(date.bytes()).all(fits).then_some(name)
        };
        shaped("-20######").or_else(|| shaped("-20##-##-##")).unwrap_or(&self.0)
    }

    /// Whose model this is, if Anthropic's or OpenAI's.
    pub fn provider(&self) -> Option<Provider> {
        if self.0.starts_with("claude-") {
            Some(Provider::Anthropic)
        } else {
            is_openai(&self.0).then_some(Provider::OpenAi)
        }
    }

    /// The major and minor version of a Claude or GPT model.
    pub fn version(&self) -> Option<(u8, u8)> {
        let name = self.undated();
        let rest = name.strip_prefix("gpt-").or_else(|| name.strip_prefix("claude-"))?;
        let mut words = rest.split('-').skip_while(|word| CLAUDE_FAMILIES.contains(word));
        let major = words.next()?.trim_end_matches('o').parse().ok()?;
        Some((major, words.next().and_then(|word| word.parse().ok()).unwrap_or(0)))
    }

    /// Whether the model refuses its earlier thinking once anything before that has changed.
    pub fn binds_thinking(&self) -> bool {
        let first = if self.as_str().starts_with("claude-fable") { (5, 1) } else { (5, 5) };
        self.provider() == Some(Provider::Anthropic)
            && self.version().is_some_and(|version| version >= first)
            && !self.as_str().contains("haiku")
    }

    /// How its prompts are cached.
    pub fn regime(&self) -> Regime {
        match self.provider() {
            Some(Provider::Anthropic) => Regime::Anthropic,
            Some(Provider::OpenAi) if self.version() >= Some((5, 6)) => Regime::OpenAiBreakpoints,
            _ => Regime::BestEffort,
        }
    }
}

fn is_openai(name: &str) -> bool {
    let reasoning = matches!(name.as_bytes(), [b'o', b'1'..=b'9'] | [b'o', b'1'..=b'9', b'-', ..]);
    reasoning || name.starts_with("gpt-") && !name.starts_with("gpt-oss")
}

/// Puts the family first, and drops the suffixes that hosts add to the same model.
fn claude_name(rest: &str) -> String {
    let same_model = ["latest", "default", "1m", "0", "v1", "v1:0", "v2:0"];
    let mut words: Vec<&str> = rest.trim_end_matches("[1m]").split(['-', '@']).collect();
    while words.last().is_some_and(|word| same_model.contains(word)) {
        words.pop();
    }
    words.sort_by_key(|word| !CLAUDE_FAMILIES.contains(word));
    format!("claude-{}", words.join("-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_model_agree() {
        for written in [
            "claude-sonnet-4-5",
            "Claude-Sonnet-4.5",
            "claude-4.5-sonnet",
            "Claude 4.5 Sonnet",
            "claude-sonnet-4-5[1m]",
            "anthropic/claude-sonnet-4-5-20250929",
            "openrouter/anthropic/claude-sonnet-4.5",
            "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "vertex_ai/claude-sonnet-4-5@20250929",
        ] {
            assert_eq!(ModelName::new(written).undated(), "claude-sonnet-4-5", "{written}");
        }
        assert_eq!(ModelName::new("claude-sonnet-4-0").as_str(), "claude-sonnet-4");
        assert_eq!(ModelName::new("gpt-5.4-2026-03-05").undated(), "gpt-5-4");
    }

    #[test]
    fn the_regime_follows_the_version() {
        for (model, regime) in [
            ("claude-3-5-haiku-20241022", Regime::Anthropic),
            ("gpt-5.5", Regime::BestEffort),
            ("gpt-5-2025-08-07", Regime::BestEffort),
            ("gpt-4o", Regime::BestEffort),
            ("openai/gpt-5.6-luna", Regime::OpenAiBreakpoints),
            ("gpt-6-sol", Regime::OpenAiBreakpoints),
            ("gpt-oss-20b", Regime::BestEffort),
            ("é", Regime::BestEffort),
        ] {
            assert_eq!(Regime::of(model), regime, "{model}");
        }
    }
}
