//! Token counts as providers report them.

use serde::Deserialize;

use crate::{Usage, count};

/// A `usage` object of the Messages, Responses or Chat Completions API, or a log's copy of one.
///
/// Anthropic's `input_tokens` leaves out cached tokens and OpenAI's includes them, so the field
/// names decide how it is read.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct ReportedUsage {
    #[serde(default, deserialize_with = "count::optional")]
    input_tokens: Option<u64>,
    #[serde(default, deserialize_with = "count::optional")]
    prompt_tokens: Option<u64>,
    #[serde(default, deserialize_with = "count::optional")]
    output_tokens: Option<u64>,
    #[serde(default, deserialize_with = "count::optional")]
    completion_tokens: Option<u64>,
    #[serde(default, deserialize_with = "count::optional")]
    cache_read_input_tokens: Option<u64>,
    #[serde(default, deserialize_with = "count::optional")]
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<Lifetimes>,
    input_tokens_details: Option<Details>,
    prompt_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
struct Lifetimes {
    #[serde(rename = "ephemeral_5m_input_tokens", alias = "ttl_30m_tokens")]
    #[serde(default, deserialize_with = "count::optional")]
    short: Option<u64>,
    #[serde(rename = "ephemeral_1h_input_tokens", alias = "ttl_12h_tokens")]
    #[serde(default, deserialize_with = "count::optional")]
    long: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
struct Details {
    #[serde(default, deserialize_with = "count::optional")]
    cached_tokens: Option<u64>,
    #[serde(default, deserialize_with = "count::optional")]
    cache_write_tokens: Option<u64>,
    #[serde(default, deserialize_with = "count::optional")]
    cache_creation_tokens: Option<u64>,
    cache_write_tokens_details: Option<Lifetimes>,
    cache_creation_token_details: Option<Lifetimes>,
    #[serde(alias = "thinking_tokens")]
    #[serde(default, deserialize_with = "count::optional")]
    reasoning_tokens: Option<u64>,
}

impl From<ReportedUsage> for Usage {
    fn from(reported: ReportedUsage) -> Self {
        let details = reported.input_tokens_details.or(reported.prompt_tokens_details);
        let includes_cache = details.is_some() || reported.prompt_tokens.is_some();
        let details = details.unwrap_or_default();
        let lifetimes = reported
            .cache_creation
            .or(details.cache_write_tokens_details)
            .or(details.cache_creation_token_details)
            .unwrap_or_default();
        let long = lifetimes.long.unwrap_or(0);
        let written = (reported.cache_creation_input_tokens)
            .max(details.cache_write_tokens)
            .max(details.cache_creation_tokens)
            .unwrap_or_else(|| long.saturating_add(lifetimes.short.unwrap_or(0)));
        let usage = Self {
            input: reported.prompt_tokens.or(reported.input_tokens).unwrap_or(0),
            cache_read: reported.cache_read_input_tokens.max(details.cached_tokens).unwrap_or(0),
            cache_write_short: written.saturating_sub(long),
            cache_write_long: long.min(written),
            output: reported.completion_tokens.or(reported.output_tokens).unwrap_or(0),
            reasoning: (reported.output_tokens_details.or(reported.completion_tokens_details))
                .and_then(|details| details.reasoning_tokens),
        };
        if includes_cache { usage.less_cached_input() } else { usage }
    }
}

impl Usage {
    /// Makes the buckets disjoint, where `input` was reported as the whole prompt.
    #[must_use]
    pub fn less_cached_input(self) -> Self {
        let input = self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write());
        Self { input, ..self }
    }

    /// What this holds beyond `other`, bucket by bucket. Cache writes are taken off as a whole,
    /// because totals often do not split them by lifetime.
    #[must_use]
    pub fn beyond(self, other: Self) -> Self {
        let written = self.cache_write().saturating_sub(other.cache_write());
        let long = self.cache_write_long.saturating_sub(other.cache_write_long).min(written);
        Self {
            input: self.input.saturating_sub(other.input),
            cache_read: self.cache_read.saturating_sub(other.cache_read),
            cache_write_short: written - long,
            cache_write_long: long,
            output: self.output.saturating_sub(other.output),
            reasoning: self.reasoning.map(|own| own.saturating_sub(other.reasoning.unwrap_or(0))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buckets(json: &str) -> [u64; 5] {
        let usage = Usage::from(serde_json::from_str::<ReportedUsage>(json).unwrap());
        [
            usage.input,
            usage.cache_read,
            usage.cache_write_short,
            usage.cache_write_long,
            usage.output,
        ]
    }

    #[test]
    fn every_api_gives_disjoint_buckets() {
        let messages = r#"{"input_tokens": 5, "cache_read_input_tokens": 70, "output_tokens": 9,
            "cache_creation_input_tokens": 25, "cache_creation": {"ephemeral_1h_input_tokens": 20}}"#;
        assert_eq!(buckets(messages), [5, 70, 5, 20, 9]);
        let responses = r#"{"input_tokens": 100, "output_tokens": 9,
            "input_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 25,
            "cache_write_tokens_details": {"ttl_12h_tokens": 10}}}"#;
        assert_eq!(buckets(responses), [5, 70, 15, 10, 9]);
        let chat = r#"{"prompt_tokens": 100, "completion_tokens": 9, "cache_read_input_tokens": 70,
            "cache_creation_input_tokens": 25, "prompt_tokens_details": {"cached_tokens": 70}}"#;
        assert_eq!(buckets(chat), [5, 70, 25, 0, 9]);
    }
}
