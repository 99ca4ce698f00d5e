//! Decides what the model says next.

mod refetch;
mod search;
mod summary;

use std::collections::BTreeMap;
use std::path::PathBuf;

use poundwise_trace::{Block, Prompt};

pub(crate) use search::Search;

use crate::Script;
use crate::mapping::{self, Invocation};
use crate::offer::OfferedTools;
use crate::progress::{Progress, Purpose, Tag, unread_jobs};
use crate::script::{Call, Step};

const SIDE_ANSWER: &str = "Scripted task";
const STILL_WAITING: &str = "Waiting for the background jobs.";

/// One reply, in no API's syntax.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    pub thinking: Option<String>,
    pub text: Option<String>,
    /// The searches that the provider runs before the calls.
    pub searches: Vec<Search>,
    pub calls: Vec<(Tag, Invocation)>,
    /// The pause before the next step.
    pub idle_seconds: u32,
    /// What stands for the conversation after a compaction by the provider.
    pub compaction: Option<String>,
}

/// Why a script can't be followed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OffScript {
    #[error("the conversation follows another script")]
    Foreign,
    #[error("step {0} calls `{1}`, which the agent neither offers nor finds")]
    NoTool(usize, String),
}

pub(crate) struct Player {
    script: Script,
    originals: Option<PathBuf>,
    /// The briefs of the subagents that have been started, by thread.
    briefs: BTreeMap<usize, String>,
    /// The last summary that was given as the provider's own, which a prompt does not show.
    pub compacted: String,
}

/// One step of one conversation, about to be played.
struct CurrentStep<'a> {
    offer: OfferedTools<'a>,
    progress: &'a Progress,
    thread: usize,
    index: usize,
    step: &'a Step,
}

impl Turn {
    fn saying(text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::default() }
    }
}

impl Player {
    pub fn new(script: Script, originals: Option<PathBuf>) -> Self {
        Self { script, originals, briefs: BTreeMap::new(), compacted: String::new() }
    }

    /// The next reply, to a prompt of which the model has `seen` this.
    pub fn next_turn(&mut self, offer: OfferedTools, seen: &Prompt) -> Result<Turn, OffScript> {
        let progress = Progress::of(offer, &self.compacted);
        if let Some(turn) = summary::turn(offer, &progress) {
            self.compacted = turn.compaction.clone().unwrap_or_default();
            return Ok(turn);
        }
        if mapping::is_side_request(offer) {
            return Ok(Turn::saying(SIDE_ANSWER));
        }
        let thread = progress.thread().or_else(|| self.subagent(offer)).unwrap_or(0);
        let steps = self.steps(thread, offer);
        let last = steps.len().checked_sub(1).ok_or(OffScript::Foreign)?;
        let jobs = unread_jobs(offer);
        let next = progress.next_step(thread);
        let index =
            (next..last).find(|&index| !steps[index].waits() || !jobs.is_empty()).unwrap_or(last);
        let current =
            CurrentStep { offer, progress: &progress, thread, index, step: &steps[index] };
        if index == last {
            let finish = mapping::finish(offer).filter(|_| thread == 0 && next <= last);
            return Ok(Turn { calls: current.tagged(Purpose::Step, finish), ..current.words() });
        }
        if current.step.waits() {
            return Ok(current.wait(&jobs));
        }
        for call in &current.step.calls {
            if let Call::Subagent { prompt, thread, .. } = call {
                self.briefs.insert(*thread, prompt.trim().to_owned());
            }
        }
        if let Some(turn) = current.refetch(seen, self.originals.as_deref()) {
            return turn;
        }
        let words = Turn { idle_seconds: steps[index + 1].idle_seconds, ..current.words() };
        current.call(Purpose::Step, &current.step.calls, words)
    }

    /// The subagent whose brief opens the conversation.
    fn subagent(&self, offer: OfferedTools) -> Option<usize> {
        let says = |brief: &str| {
            offer
                .prompt
                .blocks()
                .any(|block| matches!(block, Block::User { text } if text.contains(brief)))
        };
        let briefed = self.briefs.iter().filter(|(_, brief)| says(brief));
        briefed.max_by_key(|(_, brief)| brief.len()).map(|(thread, _)| *thread)
    }

    /// A thread's steps. An agent without subagents does their work itself.
    fn steps(&self, thread: usize, offer: OfferedTools) -> Vec<Step> {
        let has_subagents = mapping::has_subagents(offer);
        let mut steps = Vec::new();
        for step in self.script.threads.get(thread).into_iter().flatten() {
            let mut step = step.clone();
            let is_last = step.calls.is_empty();
            let inlined = |call: &mut Call| !has_subagents && matches!(call, Call::Subagent { .. });
            for call in step.calls.extract_if(.., inlined) {
                if let Call::Subagent { thread, .. } = call {
                    steps.extend(self.steps(thread, offer));
                    steps.pop();
                }
            }
            if let Some(command) = mapping::in_one_command(&step.calls, offer) {
                step.calls = vec![command];
            }
            if is_last || !step.calls.is_empty() {
                steps.push(step);
            }
        }
        steps
    }
}

impl CurrentStep<'_> {
    fn words(&self) -> Turn {
        let Step { think, say, .. } = self.step.clone();
        Turn { thinking: think, text: say, ..Turn::default() }
    }

    fn next_tag(&self, purpose: Purpose) -> Tag {
        self.progress.next(self.thread, self.index, purpose)
    }

    fn tagged<T>(&self, purpose: Purpose, items: impl IntoIterator<Item = T>) -> Vec<(Tag, T)> {
        let first = self.next_tag(purpose);
        (first.number..).map(|number| Tag { number, ..first }).zip(items).collect()
    }

    /// Reads the jobs that have finished, or else ends the turn.
    fn wait(&self, jobs: &BTreeMap<u64, bool>) -> Turn {
        let finished = jobs.iter().filter(|(_, finished)| **finished);
        let reads = finished
            .map(|(&id, _)| mapping::translate(&Call::ReadJob { id, stop: None }, self.offer));
        let calls = self.tagged(Purpose::Job, reads);
        match self.step.say {
            _ if !calls.is_empty() => Turn { calls, ..Turn::default() },
            Some(_) if self.next_tag(Purpose::Job).number == 0 => self.words(),
            _ => Turn::saying(STILL_WAITING),
        }
    }
}
