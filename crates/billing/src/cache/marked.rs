//! Caches that write an entry at each mark: Anthropic's, and OpenAI's from GPT-5.6.

use std::time::Duration;

use poundwise_trace::{Lifetime, Usage};
use rustc_hash::FxHashMap;

use super::{Lookup, Point, Rules, duration, is_long};
use crate::Regime;

#[derive(Debug, Clone, Default)]
pub(super) struct Entries(FxHashMap<u64, Entry>);

#[derive(Debug, Clone, Copy)]
struct Entry {
    lifetime: Lifetime,
    expires: Duration,
}

impl Entries {
    pub fn read(&self, rules: &Rules, lookup: &Lookup) -> u64 {
        self.hit(rules, lookup).map_or(0, |(point, _)| point.end.min(lookup.tokens))
    }

    pub fn bill(&mut self, rules: &Rules, lookup: &Lookup) -> Usage {
        let hit = self.hit(rules, lookup);
        let long_end = last_long(rules, lookup);
        if let Some((point, entry)) = hit {
            let short_read = rules.regime == Regime::OpenAiBreakpoints && point.end > long_end;
            let lifetime = if short_read { Lifetime::ThirtyMinutes } else { entry.lifetime };
            self.write(point.key, lifetime, lookup.at);
        }
        let mut cached_end = 0;
        for (prefix, lifetime) in marked(rules, lookup) {
            let point = prefix[prefix.len() - 1];
            self.write(point.key, lifetime, lookup.at);
            cached_end = cached_end.max(point.end);
        }
        split(hit.map_or(0, |(point, _)| point.end), long_end, cached_end, lookup.tokens)
    }

    /// Has the entries that were used at one time count as used again at a later one.
    pub fn refresh(&mut self, used: Duration, again: Duration) {
        self.0.retain(|_, entry| entry.expires >= used);
        for entry in self.0.values_mut() {
            if entry.expires == used.saturating_add(duration(entry.lifetime)) {
                entry.expires = again.saturating_add(duration(entry.lifetime));
            }
        }
    }

    /// The longest live entry that any mark can see.
    fn hit(&self, rules: &Rules, lookup: &Lookup) -> Option<(Point, Entry)> {
        let long_end = last_long(rules, lookup);
        // OpenAI bills a short entry again when a long mark covers it; Anthropic reads it.
        let usable = |(point, entry): &(Point, Entry)| {
            let upgraded = !is_long(entry.lifetime) && point.end <= long_end;
            entry.expires >= lookup.at && (rules.regime == Regime::Anthropic || !upgraded)
        };
        let hits = marked(rules, lookup).filter_map(|(prefix, _)| {
            let window = prefix.iter().rev().take(rules.lookback);
            window.filter_map(|point| Some((*point, *self.0.get(&point.key)?))).find(usable)
        });
        hits.max_by_key(|(point, _)| point.end)
    }

    /// Writes or refreshes an entry. Neither ever shortens its life.
    fn write(&mut self, key: u64, lifetime: Lifetime, at: Duration) {
        let new = Entry { lifetime, expires: at.saturating_add(duration(lifetime)) };
        let entry = self.0.entry(key).or_insert(new);
        if new.expires > entry.expires {
            *entry = new;
        }
    }
}

/// Each marked prefix that is long enough to be cached.
fn marked<'a>(rules: &Rules, lookup: &Lookup<'a>) -> impl Iterator<Item = (&'a [Point], Lifetime)> {
    lookup.marks.iter().filter_map(|mark| {
        let prefix = lookup.points.get(..=mark.point)?;
        (prefix[mark.point].end >= rules.minimum).then_some((prefix, mark.lifetime))
    })
}

fn last_long(rules: &Rules, lookup: &Lookup) -> u64 {
    let long = marked(rules, lookup).filter(|(_, lifetime)| is_long(*lifetime));
    long.filter_map(|(prefix, _)| Some(prefix.last()?.end)).max().unwrap_or(0)
}

/// A prompt's buckets, from where its read, its long writes and all its writes end.
pub(super) fn split(read_end: u64, long_end: u64, cached_end: u64, tokens: u64) -> Usage {
    let read_end = read_end.min(tokens);
    let long_end = long_end.clamp(read_end, tokens);
    let cached_end = cached_end.clamp(long_end, tokens);
    Usage {
        cache_read: read_end,
        cache_write_long: long_end - read_end,
        cache_write_short: cached_end - long_end,
        input: tokens - cached_end,
        ..Usage::default()
    }
}
