//! Caches that write an entry at each mark: Anthropic's, and OpenAI's from GPT-5.6.

use std::time::Duration;

use poundwise_trace::{Lifetime, Usage};
use rustc_hash::FxHashMap;

use super::{Breakpoint, Lookup, Point, Rules, duration, is_long};
use crate::Regime;

#[derive(Debug, Clone, Default)]
pub(super) struct Entries(FxHashMap<u64, Entry>);

#[derive(Debug, Clone, Copy)]
struct Entry {
    lifetime: Lifetime,
    expires: Duration,
}

impl Entries {
    pub fn bill(&mut self, rules: &Rules, lookup: &Lookup) -> Usage {
        let end = |mark: &Breakpoint| lookup.points[mark.point].end.min(lookup.tokens);
        let marks = lookup.marks.iter().filter(|mark| mark.point < lookup.points.len());
        let marks = marks.filter(|mark| end(mark) >= rules.minimum);
        let last_long = marks.clone().filter(|mark| is_long(mark.lifetime)).map(end).max();
        let last_long = last_long.unwrap_or(0);

        // OpenAI bills a short entry again when a long mark covers it; Anthropic reads it.
        let usable = |point: &Point, entry: &Entry| {
            rules.regime == Regime::Anthropic || is_long(entry.lifetime) || point.end > last_long
        };
        let hits = marks.clone().filter_map(|mark| {
            let window = lookup.points[..=mark.point].iter().rev().take(rules.lookback);
            let mut entries = window.filter_map(|point| Some((point, *self.0.get(&point.key)?)));
            entries.find(|(point, entry)| entry.expires >= lookup.at && usable(point, entry))
        });
        let hit = hits.max_by_key(|(point, _)| point.end);

        let read = hit.map_or(0, |(point, _)| point.end.min(lookup.tokens));
        let long_end = last_long.max(read);
        let cached_end = marks.clone().map(end).max().unwrap_or(0).max(long_end);
        if let Some((point, entry)) = hit {
            let short_read = rules.regime == Regime::OpenAiBreakpoints && point.end > last_long;
            let lifetime = if short_read { Lifetime::ThirtyMinutes } else { entry.lifetime };
            self.write(point.key, lifetime, lookup.at);
        }
        for mark in marks {
            self.write(lookup.points[mark.point].key, mark.lifetime, lookup.at);
        }
        Usage {
            input: lookup.tokens - cached_end,
            cache_read: read,
            cache_write_long: long_end - read,
            cache_write_short: cached_end - long_end,
            ..Usage::default()
        }
    }

    /// Writes or refreshes an entry. Neither ever shortens its life.
    pub fn write(&mut self, key: u64, lifetime: Lifetime, at: Duration) {
        let new = Entry { lifetime, expires: at.saturating_add(duration(lifetime)) };
        let entry = self.0.entry(key).or_insert(new);
        if new.expires > entry.expires {
            *entry = new;
        }
    }
}
