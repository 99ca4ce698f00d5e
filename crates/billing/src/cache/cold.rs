//! Requests that read much less from the cache than the one before had left there, and why.

use std::time::Duration;

use poundwise_trace::{Lifetime, Request, Setup, Thread, Usage};
use serde::Serialize;

use super::{Rules, duration, idle_gap};
use crate::{Prices, Regime};

/// A request is cold if it lost more than this share of the cached prefix.
const LOST_SHARE: f64 = 0.05;

/// Why a request missed the cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The conversation was idle for longer than the entry lives.
    Idle,
    /// Another model answered.
    ModelChanged,
    /// The reasoning effort changed.
    EffortChanged,
    /// The tools changed.
    ToolsChanged,
    /// The system prompt changed.
    SystemChanged,
    /// Earlier messages were edited, removed or compacted.
    HistoryEdited,
    /// The log shows no reason.
    Unknown,
}

/// One request that paid again for a prefix that had been cached.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ColdStart {
    /// The request's index in its thread.
    pub request: usize,
    /// Why.
    pub cause: Cause,
    /// The seconds since the request before, if known.
    pub idle_s: Option<f64>,
    /// The tokens that were paid for again.
    pub lost_tokens: u64,
    /// What they cost beyond a cache read, if the model has a price.
    pub cost_usd: Option<f64>,
}

impl Cause {
    /// The cause in a few words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Idle => "idle past the lifetime",
            Self::ModelChanged => "changed model",
            Self::EffortChanged => "changed effort",
            Self::ToolsChanged => "changed tools",
            Self::SystemChanged => "changed system prompt",
            Self::HistoryEdited => "edited history",
            Self::Unknown => "unknown",
        }
    }
}

/// Every cold start in a thread, after its first request.
pub fn cold_starts(thread: &Thread, prices: &Prices) -> Vec<ColdStart> {
    let mut found = Vec::new();
    let mut setup = None;
    let mut long = false;
    for (index, pair) in thread.requests.windows(2).enumerate() {
        let (previous, request) = (&pair[0], &pair[1]);
        setup = previous.setup.as_ref().or(setup);
        if previous.usage.cache_write() > 0 {
            long = previous.usage.cache_write_short == 0;
        }
        let rules = Rules::of(&previous.model, prices);
        let left = match rules.regime {
            Regime::BestEffort => previous.usage.prompt(),
            _ => previous.usage.cache_read.saturating_add(previous.usage.cache_write()),
        };
        let cached = left.min(request.usage.prompt());
        let lost = cached.saturating_sub(request.usage.cache_read);
        if lost < rules.minimum.max(rules.step) || (lost as f64) <= cached as f64 * LOST_SHARE {
            continue;
        }
        let lifetime = rules.regime.lifetimes()[usize::from(long)];
        found.push(ColdStart {
            request: index + 1,
            cause: cause(previous, request, setup, lifetime),
            idle_s: idle_gap(previous, request).as_ref().map(Duration::as_secs_f64),
            lost_tokens: lost,
            cost_usd: excess_cost(request, lost, prices),
        });
    }
    found
}

fn cause(
    previous: &Request,
    request: &Request,
    setup: Option<&Setup>,
    lifetime: Lifetime,
) -> Cause {
    let setups = setup.zip(request.setup.as_ref());
    if request.model != previous.model {
        Cause::ModelChanged
    } else if idle_gap(previous, request).is_some_and(|idle| idle > duration(lifetime)) {
        Cause::Idle
    } else if setups.is_some_and(|(old, new)| old.tools != new.tools) {
        Cause::ToolsChanged
    } else if setups.is_some_and(|(old, new)| old.system != new.system) {
        Cause::SystemChanged
    } else if request.effort != previous.effort {
        Cause::EffortChanged
    } else if request.kept_blocks.is_some() || request.usage.prompt() < previous.usage.prompt() {
        Cause::HistoryEdited
    } else {
        Cause::Unknown
    }
}

/// The lost tokens come right after the read: long writes first, then short ones, then input.
fn excess_cost(request: &Request, lost: u64, prices: &Prices) -> Option<f64> {
    let usage = request.usage;
    let long = lost.min(usage.cache_write_long);
    let short = (lost - long).min(usage.cache_write_short);
    let warm = Usage {
        cache_read: usage.cache_read + lost,
        cache_write_long: usage.cache_write_long - long,
        cache_write_short: usage.cache_write_short - short,
        input: usage.input.saturating_sub(lost - long - short),
        ..usage
    };
    let price = prices.get(&request.model)?;
    Some(price.cost(&usage).total() - price.cost(&warm).total())
}
