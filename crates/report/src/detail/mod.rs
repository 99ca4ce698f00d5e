//! What a report keeps of one trace: small, and free of private text unless that was asked for.

mod output;
mod steps;

use std::path::Path;

use poundwise_billing::Prices;
use poundwise_billing::cache::{ColdStart, HitRates, cold_starts};
use poundwise_explain::{Part, PromptParts, prompt_parts};
use poundwise_trace::{Evidence, Labels, Text, Thread, Trace, read};

pub(crate) use self::steps::Step;
use self::steps::Steps;

/// The steps, request sizes and timings of one run.
#[derive(Debug, Clone)]
pub struct Detail {
    pub(crate) source: String,
    pub(crate) labels: Labels,
    pub(crate) evidence: Evidence,
    pub(crate) has_transcript: bool,
    /// The start of the first prompt, for a transcript of a session that is no named task.
    pub(crate) title: Option<String>,
    pub(crate) steps: Vec<Step>,
    pub(crate) turns: Vec<Turn>,
    pub(crate) hit_rates: HitRates,
    /// The main thread's prompts and cold starts.
    pub(crate) prompts: Prompts,
    pub(crate) cold_starts: Vec<ColdStart>,
}

/// One request.
#[derive(Debug, Clone)]
pub(crate) struct Turn {
    pub model: Text,
    pub tokens: f64,
    pub first_token_ms: Option<f64>,
    pub duration_ms: Option<f64>,
}

/// The tokens in each part of each prompt, in one allocation.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Prompts {
    pub parts: Vec<Part>,
    tokens: Vec<f64>,
}

/// The details of every trace in these folders. A folder with none, or that can't be read, only
/// leaves its runs without steps.
pub fn read_details(
    folders: &[impl AsRef<Path>],
    prices: &Prices,
    transcripts: bool,
) -> Vec<Detail> {
    let mut details = Vec::new();
    for folder in folders {
        details.append(&mut read_folder(folder.as_ref(), prices, transcripts));
    }
    details
}

fn read_folder(folder: &Path, prices: &Prices, transcripts: bool) -> Vec<Detail> {
    let reduce = |trace: Trace| Detail::of(&trace, prices, transcripts);
    read::map_logs(&[folder], read::Detail::Full, reduce).unwrap_or_default().0
}

impl Detail {
    /// Reduces a trace. Prompts, arguments and tool output are kept only with `transcripts`.
    pub fn of(trace: &Trace, prices: &Prices, transcripts: bool) -> Self {
        let (mut steps, mut hit_rates) = (Steps::new(transcripts), HitRates::default());
        let mut main_cold_starts = Vec::new();
        for (index, thread) in in_order_called(trace).into_iter().enumerate() {
            let cold = cold_starts(thread, prices);
            if index > 0 {
                steps.begin_subagent(thread);
            }
            steps.add_thread(thread, &cold);
            if index == 0 {
                main_cold_starts = cold;
            }
            if !trace.unmetered {
                hit_rates.add_thread(thread);
            }
        }
        let PromptParts { parts, requests } =
            trace.threads.first().map(prompt_parts).unwrap_or_default();
        let is_titled = transcripts && trace.labels.task.is_none();
        Self {
            source: trace.source.clone(),
            labels: trace.labels.clone(),
            evidence: trace.evidence,
            has_transcript: transcripts,
            title: is_titled.then(|| poundwise_explain::Session::of(trace).title).flatten(),
            steps: steps.finish(),
            turns: if trace.unmetered { Vec::new() } else { turns(trace) },
            hit_rates,
            prompts: Prompts { parts, tokens: requests.concat() },
            cold_starts: main_cold_starts,
        }
    }

    /// The end of the log's path.
    pub(crate) fn short_name(&self) -> &str {
        let start = self.source.rmatch_indices(['/', '\\']).nth(1).map_or(0, |(at, _)| at + 1);
        &self.source[start..]
    }
}

impl Prompts {
    /// For each request, the tokens of each of `parts`.
    pub fn requests(&self) -> std::slice::Chunks<'_, f64> {
        self.tokens.chunks(self.parts.len().max(1))
    }

    /// All the prompts added up.
    pub fn total(&self) -> f64 {
        self.tokens.iter().sum()
    }
}

/// The main thread, then its subagents in the order that it called them. Those that run at once are
/// recorded in whichever order they happened to start, which is no difference between two runs.
fn in_order_called(trace: &Trace) -> Vec<&Thread> {
    let mut threads = Vec::from_iter(&trace.threads);
    if let Some((main, subagents)) = threads.split_first_mut() {
        subagents.sort_by_cached_key(|thread| {
            let mut calls = main.requests.iter().flat_map(|request| request.calls());
            let parent = thread.parent_call.as_deref();
            parent.and_then(|id| calls.position(|call| call.id == id)).unwrap_or(usize::MAX)
        });
    }
    threads
}

fn turns(trace: &Trace) -> Vec<Turn> {
    let requests = || trace.threads.iter().flat_map(|thread| &thread.requests);
    let mut turns: Vec<Turn> = Vec::with_capacity(requests().count());
    for request in requests() {
        let same = turns.last().filter(|last| *last.model == request.model);
        turns.push(Turn {
            model: same.map_or_else(|| request.model.as_str().into(), |last| last.model.clone()),
            tokens: request.usage.total() as f64,
            first_token_ms: request.first_token_ms,
            duration_ms: request.duration_ms,
        });
    }
    turns
}

#[cfg(test)]
mod tests {
    use poundwise_trace::{Block, Request, ToolCall};
    use serde_json::json;

    use super::*;

    #[test]
    fn subagents_come_in_the_order_that_they_were_called() {
        let output = ["a", "b"].map(|id| Block::Call(ToolCall::new(id, "subagent", json!({}))));
        let request = Request { output: output.into(), ..Request::default() };
        let main = Thread { requests: vec![request], ..Thread::default() };
        let called = |id: &str| Thread { parent_call: Some(id.into()), ..Thread::default() };
        let trace = Trace { threads: vec![main, called("b"), called("a")], ..Trace::default() };
        let parents = in_order_called(&trace).into_iter().map(|it| it.parent_call.as_deref());
        assert_eq!(Vec::from_iter(parents), [None, Some("a"), Some("b")]);
    }
}
