//! `history.clear`: replaces old tool results with pointers, in batches.
//!
//! An edit of the past costs a cache write of everything after it. So the cleared results stay as
//! they are until a further batch is worth that, or until the cache has expired anyway.

use poundwise_billing::ModelName;

use crate::{Changes, Class, Clear, Definition, Mode, OldResults, Variant, When, refuse};

/// How many of the newest results stay whole, unless the variant says.
const USUAL_KEEP: u32 = 5;
/// Sizes of results are judged by their bytes, which replay and the gateway know alike.
const BYTES_PER_TOKEN: u64 = 4;

pub(super) const LEVER: Definition = Definition {
    key: "history.clear",
    is_set: |variant| variant.history.clear.is_some(),
    class: Class::Hides,
    changes: Changes::OldResults(cleared),
    modes: Mode::ALL,
    check: |variant, _| {
        let Clear { above, keep, when } = variant.history.clear.clone().unwrap_or_default();
        let needs_size = "needs the prompt's size in tokens, as in `{ above = 100000 }`";
        refuse(above.is_none() && when != Some(When::Cold), LEVER.key, needs_size)?;
        refuse(keep == Some(0), LEVER.key, "must keep at least 1 result")?;
        refuse(variant.history.mask.is_some(), LEVER.key, "can't be used with `history.mask`")
    },
    obstacle: |_, _| None,
    lack: |variant, log| {
        let is_cold = variant.history.clear.as_ref()?.when == Some(When::Cold);
        log.lacks_messages().or(log.lacks_times().filter(|_| is_cold))
    },
    setting: |_, _| None,
};

impl Clear {
    /// How many of the newest results stay whole.
    pub fn kept(&self) -> usize {
        self.keep.unwrap_or(USUAL_KEEP) as usize
    }

    /// The fewest tokens that a batch must free to be worth breaking a warm cache.
    pub fn least_batch(prompt_tokens: u64) -> u64 {
        prompt_tokens / 4
    }
}

impl Variant {
    /// Whether a provider that can clear this model's results should. It leaves no pointer to an
    /// original, but it alone keeps thinking that is bound to the past. A summary loses that anyway.
    pub fn clears_by_provider(&self, model: &str) -> bool {
        self.history.clear.is_some()
            && self.history.compact_at.is_none()
            && ModelName::new(model).binds_thinking()
    }
}

fn cleared(variant: &Variant, old: &OldResults) -> usize {
    let (Some(clear), prompt) = (&variant.history.clear, old.prompt) else { return old.masked };
    let count = old.count.saturating_sub(clear.kept().max(old.unanswered)).max(old.masked);
    let freed = || (old.masked..count).map(old.bytes).sum::<usize>() as u64 / BYTES_PER_TOKEN;
    let is_due = prompt.tokens > clear.above.map_or(0, u64::from)
        && match clear.when.unwrap_or_default() {
            When::Always => prompt.is_cold || freed() >= Clear::least_batch(prompt.tokens),
            When::Cold => prompt.is_cold,
        };
    if is_due { count } else { old.masked }
}
