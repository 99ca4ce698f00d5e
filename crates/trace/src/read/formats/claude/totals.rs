//! Claude Code's own count of a session, which covers calls that it logs nowhere else.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::count::{Amount, Count};
use crate::{Counts, ModelUsage, Overlap};

/// Tokens, searches and dollars by model.
#[derive(Default, Deserialize)]
pub(super) struct Totals(BTreeMap<String, Total>);

/// One model's totals. Cursor's agent gives its own under much the same names.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Total {
    input_tokens: Count,
    output_tokens: Count,
    #[serde(alias = "cacheReadTokens")]
    cache_read_input_tokens: Count,
    #[serde(alias = "cacheWriteTokens")]
    cache_creation_input_tokens: Count,
    cache_creation_ephemeral1h_input_tokens: Count,
    web_search_requests: Count,
    #[serde(rename = "costUSD")]
    cost: Amount,
    cost_basis: Option<String>,
}

impl Totals {
    pub fn by_model(&self) -> impl Iterator<Item = ModelUsage> {
        self.0.iter().map(|(model, total)| total.of(model))
    }

    pub fn cost(&self) -> Option<f64> {
        self.0.values().map(|total| total.cost.0).sum()
    }

    /// Whether its dollars are a guess. Claude Code prices a model that it doesn't know as one of
    /// its own, and only recent versions say so.
    pub fn has_guessed_price(&self) -> bool {
        self.0.iter().any(|(model, total)| {
            !model.contains("claude") || total.cost_basis.as_deref() == Some("unknown")
        })
    }
}

impl Total {
    pub fn of(&self, model: &str) -> ModelUsage {
        let counts = Counts {
            input: self.input_tokens.or_zero(),
            cache_read: self.cache_read_input_tokens.or_zero(),
            cache_write: self.cache_creation_input_tokens.or_zero(),
            cache_write_long: self.cache_creation_ephemeral1h_input_tokens.or_zero(),
            output: self.output_tokens.or_zero(),
            ..Counts::default()
        };
        let mut total = ModelUsage::new(model, counts.read_as(Overlap::ANTHROPIC));
        total.service.web_searches = self.web_search_requests.or_zero();
        total
    }
}
