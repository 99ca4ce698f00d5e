//! Usage that a log gives only as a total, such as that of requests on damaged lines.

use poundwise_billing::{Regime, cache};
use poundwise_trace::{ModelUsage, Trace, Usage};
use poundwise_variant::{Breakpoints, Variant};

use super::loops::uncached;

/// The totals under a variant. The requests in them are taken to have the same head as the main
/// thread's, which is `head_share` smaller than its mean prompt, and nothing else that changes.
pub(super) fn replayed(
    trace: &Trace,
    variant: &Variant,
    main_model: &str,
    head_share: f64,
) -> Vec<ModelUsage> {
    let replay = |rest: &ModelUsage| {
        let mut usage = rest.usage;
        if rest.model.starts_with(main_model) {
            let removed = (usage.prompt() as f64 * head_share).round() as i64;
            usage.cache_read = usage.cache_read.saturating_sub_signed(removed);
        }
        let regime = Regime::of(&rest.model);
        if let Some(lifetime) = variant.cache.ttl.filter(|ttl| regime.lifetimes().contains(ttl)) {
            let written = usage.cache_write();
            let long = if cache::is_long(lifetime) { written } else { 0 };
            usage = Usage { cache_write_long: long, cache_write_short: written - long, ..usage };
        }
        if variant.cache.breakpoints == Some(Breakpoints::None) && regime != Regime::BestEffort {
            usage = uncached(usage);
        }
        ModelUsage { model: rest.model.clone(), usage }
    };
    trace.unattributed.iter().map(replay).collect()
}
