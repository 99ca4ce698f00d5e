//! What levers on the conversation's length and on idle time ask of a walk.

use std::time::Duration;

use poundwise_trace::Lifetime;

use super::{HEAD, SYSTEM, TOOLS, Walk};

impl Walk<'_, '_> {
    /// The size of all that comes before the prompt's first logged block.
    pub fn head_tokens(&mut self) -> u64 {
        self.prefix.settle(self.recorded_mark());
        self.prefix.end(Self::OPENING)
    }

    /// The lifetime of what this request caches.
    pub fn lifetime(&self) -> Lifetime {
        self.wanted_lifetime().unwrap_or(self.step().circumstances.lifetime)
    }

    /// The time since the cache was last used.
    pub fn idle(&self) -> Duration {
        self.billed.map_or(Duration::ZERO, |(at, _)| self.step().circumstances.at - at)
    }

    /// Says that the last prompt was kept in the cache for this much of the idle time.
    pub fn keep_alive(&mut self, time: Duration) {
        let time = time.min(self.idle());
        if let Some((at, _)) = self.billed.as_mut().filter(|_| !time.is_zero()) {
            self.cache.marked.refresh(*at, *at + time);
            *at += time;
        }
    }

    /// Replaces the conversation with `summary` tokens, after a head of at most `head` tokens. Only
    /// the tools and the system prompt stay cached.
    pub fn compact(&mut self, head: u64, summary: u64) {
        self.prefix.settle(self.recorded_mark());
        let ends = [TOOLS, SYSTEM, Self::OPENING].map(|slot| self.prefix.end(slot));
        let mut start = 0;
        for (slot, end) in ends.into_iter().enumerate() {
            if end > head || slot == Self::OPENING {
                self.prefix.set_size(slot, end.min(head).saturating_sub(start));
            }
            start = end.min(head);
        }
        for slot in HEAD..self.prefix.slots.len() {
            self.prefix.set_size(slot, if slot == HEAD { summary } else { 0 });
        }
    }
}
