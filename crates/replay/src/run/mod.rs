//! One run under one variant.

mod course;
mod head;
mod loops;
mod needs;
mod recording;
mod results;
mod search;
mod unseen;

use poundwise_metrics::evidence::Loss;
use poundwise_trace::{Evidence, Request, Thread, Trace};
use poundwise_variant::Lever;

use crate::{Contender, Error};
use course::{Course, billed_as};
use head::Head;
use loops::Fetches;
use recording::Recorded;
pub use recording::Recording;
pub use results::LostEvidence;
use results::Results;
use search::Deferral;

/// A run as a variant is expected to have made it. Its traces hold usage and no content.
#[derive(Debug, Clone, Default)]
pub struct Replayed {
    /// With the requests that the variant would cause.
    pub expected: Trace,
    /// Without them.
    pub best_case: Trace,
    /// Whether the variant changed anything.
    pub triggered: bool,
    /// The calls that search for deferred tools.
    pub searches: usize,
    /// The requests that inline delivery saves.
    pub fetches_saved: usize,
    /// The change in the size of all tool results, refetched ones included.
    pub result_bytes: f64,
    /// Each original that the model would have to open.
    pub lost: Vec<LostEvidence>,
}

impl Contender {
    /// Replays one run. It fails with [`Error::Lacks`] if the log lacks what a lever needs.
    pub fn replay(&self, recording: &Recording) -> Result<Replayed, Error> {
        if let Some(reason) = needs::lack(recording, self) {
            return Err(Error::Lacks(reason));
        }
        let trace = recording.trace;
        let outline = Trace {
            source: trace.source.clone(),
            agent: trace.agent.clone(),
            evidence: Evidence::Replay,
            labels: trace.labels.clone(),
            unattributed: trace.unattributed.clone(),
            estimated: trace.estimated,
            started: trace.started,
            ..Trace::default()
        };
        let mut replayed =
            Replayed { expected: outline.clone(), best_case: outline, ..Replayed::default() };
        for thread in &recording.threads {
            self.replay_thread(recording, thread, &mut replayed)?;
        }
        let bill = |request: &Request| (request.model.clone(), request.usage);
        replayed.triggered |= replayed.best_case.unattributed != trace.unattributed
            || !replayed.best_case.requests().map(bill).eq(trace.requests().map(bill));
        Ok(replayed)
    }

    fn replay_thread(
        &self,
        recording: &Recording,
        thread: &Recorded,
        replayed: &mut Replayed,
    ) -> Result<(), Error> {
        let deferral = Deferral::new(thread, self, recording.trace.agent.as_deref());
        let heads = self.heads(thread, deferral.as_ref());
        let course =
            Course { thread, contender: self, heads, results: Results::new(thread, self)? };
        let fetches = Fetches::of(thread.thread, &self.variant);
        let edits_prompts = course.results.any_rewritten()
            || course.heads.iter().any(|(_, head)| *head != Head::default());
        let needs_walk = edits_prompts
            || !fetches.all.is_empty()
            || self.sets_cache()
            || self.variant.sets(Lever::Mask);

        let (best_case, mut expected) = if needs_walk {
            let sent = course.send(&[], &fetches.all);
            let losses = course.results.losses(&sent.maskings);
            let (mut detours, bytes) = course.results.refetches(&losses);
            let searches = deferral.map(|deferral| deferral.searches()).unwrap_or_default();
            replayed.searches +=
                searches.iter().map(|detour| detour.exchanges.len()).sum::<usize>();
            replayed.fetches_saved += fetches.after_notice.len();
            replayed.result_bytes += bytes - course.results.bytes_removed();
            replayed.triggered |= edits_prompts;
            let describe = |loss: Loss| course.results.describe(&recording.trace.source, loss);
            replayed.lost.extend(losses.into_iter().map(describe));
            detours.extend(searches);
            detours.sort_by_key(|detour| detour.request);
            let differs = !detours.is_empty() || fetches.after_notice != fetches.all;
            (sent.requests, differs.then(|| course.send(&detours, &fetches.after_notice).requests))
        } else {
            (
                thread
                    .thread
                    .requests
                    .iter()
                    .map(|request| billed_as(request, request.usage))
                    .collect(),
                None,
            )
        };

        let sides = [
            (&mut replayed.expected, expected.take().unwrap_or_else(|| best_case.clone())),
            (&mut replayed.best_case, best_case),
        ];
        for (trace, mut requests) in sides {
            if let Some(model) = loops::subagent_model(thread.thread, &self.variant.subagents) {
                loops::reprice(&mut requests, model, recording.prices);
            }
            trace.threads.push(Thread {
                role: thread.thread.role.clone(),
                requests,
                ..Thread::default()
            });
            if thread.is_main {
                trace.unattributed = unseen::replayed(
                    recording.trace,
                    &self.variant,
                    thread.model(),
                    course.head_share(),
                );
            }
        }
        Ok(())
    }

    /// The changes to the head, at the first request and wherever the recorded head changed.
    fn heads<'a>(
        &self,
        thread: &Recorded<'a>,
        deferral: Option<&Deferral<'_, 'a>>,
    ) -> Vec<(usize, Head)> {
        let requests = thread.thread.requests.iter().enumerate();
        let starts = requests.filter(|(index, request)| *index == 0 || request.setup.is_some());
        let head = |(index, request): (usize, &'a Request)| {
            let mut head = Head::default();
            if let Some(deferral) = deferral {
                deferral
                    .shorten(&mut head, request.setup.as_ref().map_or(&[], |setup| &setup.tools));
            }
            head::reword(&mut head, request.setup.as_ref(), thread, self);
            (index, head)
        };
        starts.map(head).collect()
    }
}

impl Course<'_, '_> {
    /// What the first head loses, as a share of the thread's mean prompt.
    fn head_share(&self) -> f64 {
        let swaps = self.heads.first().into_iter().flat_map(|(_, head)| head);
        let removed: f64 = swaps.map(|swap| swap.removed as f64 - swap.added as f64).sum();
        let requests = &self.thread.thread.requests;
        let prompts: f64 = requests.iter().map(|request| request.usage.prompt() as f64).sum();
        removed * requests.len() as f64 / prompts.max(1.0)
    }
}
