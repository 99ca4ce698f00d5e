//! Everything that a variant changes in one thread's prompts.

use super::agent_loop::Fetches;
use super::changes::Head;
use super::head;
use super::recording::{RecordedThread, Recording};
use super::results::Results;
use super::search::Deferral;
use crate::{Error, Replayer};
use poundwise_trace::Evidence;
use poundwise_variant::{Compaction, Compactor, OldResults, PromptState};

/// One thread under one variant.
pub(super) struct ThreadReplay<'r, 'a> {
    pub thread: &'r RecordedThread<'a>,
    pub replayer: &'r Replayer,
    /// Each request from which the head's changes differ.
    pub heads: Vec<(usize, Head)>,
    pub results: Results<'r, 'a>,
    pub deferral: Option<Deferral<'r, 'a>>,
    pub fetches: Fetches,
    pub compaction: Compaction,
    pub compactor: Compactor,
    /// Whether the newest round comes on top of what a compaction carries. Sizes that were
    /// measured on real logs include it.
    pub adds_last_round: bool,
    /// The most that a compaction leaves of the head.
    pub largest_head: u64,
}

impl<'r, 'a> ThreadReplay<'r, 'a> {
    pub fn new(
        thread: &'r RecordedThread<'a>,
        replayer: &'r Replayer,
        recording: &Recording,
    ) -> Result<Self, Error> {
        let agent = recording.trace.agent.as_deref();
        let deferral = Deferral::new(thread, &replayer.variant, agent);
        let compactor = Compactor::of(&replayer.variant, agent.unwrap_or_default());
        Ok(Self {
            thread,
            replayer,
            heads: head::changes(thread, replayer, deferral.as_ref()),
            results: Results::new(thread, replayer)?,
            deferral,
            fetches: Fetches::of(thread.thread, &replayer.variant),
            compaction: recording.compaction,
            compactor,
            adds_last_round: compactor == Compactor::ClaudeCode
                && recording.trace.evidence == Evidence::Playback,
            largest_head: if thread.is_main { recording.largest_head } else { u64::MAX },
        })
    }

    pub fn edits_prompts(&self) -> bool {
        self.results.any_rewritten() || self.heads.iter().any(|(_, head)| *head != Head::default())
    }

    /// Whether it is plain without a walk that the thread's bill stays as it is. `history.mask` always
    /// gets its walk, which is how real logs check that one changes nothing by itself.
    pub fn is_idle(&self) -> bool {
        let Replayer { variant, levers, .. } = self.replayer;
        let prompts = self.thread.thread.requests.iter().map(|request| request.usage.prompt());
        let at_worst = PromptState { tokens: prompts.max().unwrap_or(0), is_cold: true };
        let count = self.thread.results.len();
        let bytes = &|_| 0;
        let old = OldResults { count, masked: 0, unanswered: 0, bytes, prompt: at_worst };
        let edits_history = levers.compacts(at_worst)
            || levers.masked_count(&old) > 0
            || variant.history.mask.is_some();
        !(variant.changes_cache() || edits_history || self.edits_prompts())
            && self.fetches.all.is_empty()
    }
}
