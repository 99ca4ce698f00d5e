//! What a report keeps of one trace: small, and free of private text unless that was asked for.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};
use std::path::Path;

use poundwise_billing::Prices;
use poundwise_billing::cache::{ColdStart, HitRates, cold_starts};
use poundwise_metrics::explain::{PromptParts, prompt_parts};
use poundwise_metrics::refetch;
use poundwise_present::text::shorten;
use poundwise_trace::{
    Block, Evidence, Labels, Request, Text, Thread, ToolCall, ToolResult, Trace, read,
};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A transcript shows this many characters of any one text.
const LONGEST_TEXT: usize = 20_000;

/// The steps, request sizes and timings of one run.
#[derive(Debug, Clone)]
pub struct Detail {
    pub(crate) source: String,
    pub(crate) labels: Labels,
    pub(crate) has_transcript: bool,
    pub(crate) steps: Vec<Step>,
    pub(crate) turns: Vec<Turn>,
    pub(crate) hit_rates: HitRates,
    pub(crate) evidence: Evidence,
    /// The main thread's prompts and cold starts.
    pub(crate) prompts: PromptParts,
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

/// A tool call with its result, or something that was said.
#[derive(Debug, Clone, Default)]
pub(crate) struct Step {
    pub title: String,
    /// Hashes that tell whether two runs made the same call and got the same result. They never
    /// reach the page, where a guess at the text could be checked against them.
    pub call: u64,
    pub reply: u64,
    pub bytes: usize,
    pub bytes_before_lever: Option<usize>,
    pub failed: bool,
    pub refetch: Option<&'static str>,
    pub miss: Option<&'static str>,
    pub asked: Option<String>,
    pub answered: Option<String>,
}

/// The details of every run under these files and folders. Tables have none, and are passed over.
pub fn read_details(paths: &[impl AsRef<Path>], prices: &Prices, transcripts: bool) -> Vec<Detail> {
    let of_path = |path: &Path| {
        let reduce = |trace: Trace| Detail::of(&trace, prices, transcripts);
        read::map_logs(&[path], read::Detail::Full, reduce).map(|(details, _)| details)
    };
    // A pipe was drained when its rows were read.
    let paths = paths.iter().map(AsRef::as_ref).filter(|path| path.is_dir() || path.is_file());
    let paths: BTreeSet<&Path> = paths.collect();
    paths.into_par_iter().flat_map_iter(|path| of_path(path).unwrap_or_default()).collect()
}

impl Detail {
    /// Reduces a trace. Prompts, arguments and tool output are kept only with `transcripts`.
    pub fn of(trace: &Trace, prices: &Prices, transcripts: bool) -> Self {
        let mut detail = Self {
            source: trace.source.clone(),
            labels: trace.labels.clone(),
            has_transcript: transcripts,
            steps: Vec::new(),
            turns: Vec::new(),
            hit_rates: HitRates::default(),
            evidence: trace.evidence,
            prompts: trace.threads.first().map(prompt_parts).unwrap_or_default(),
            cold_starts: Vec::new(),
        };
        for (index, thread) in trace.threads.iter().enumerate() {
            if index > 0 {
                let role = thread.role.as_deref().unwrap_or_default();
                detail.push_words("Subagent begins", role);
            }
            let cold = cold_starts(thread, prices);
            detail.add_steps(thread, &cold);
            if index == 0 {
                detail.cold_starts = cold;
            }
            if !trace.unmetered {
                detail.hit_rates.add_thread(thread);
                thread.requests.iter().for_each(|request| detail.add_turn(request));
            }
        }
        detail
    }

    /// The main thread's prompts, all added up.
    pub(crate) fn prompt_tokens(&self) -> f64 {
        self.prompts.requests.iter().flatten().sum()
    }

    /// The end of the log's path.
    pub(crate) fn short_name(&self) -> &str {
        let start = self.source.rmatch_indices(['/', '\\']).nth(1).map_or(0, |(at, _)| at + 1);
        &self.source[start..]
    }

    fn add_turn(&mut self, request: &Request) {
        let same = self.turns.last().filter(|last| *last.model == request.model);
        self.turns.push(Turn {
            model: same.map_or_else(|| request.model.as_str().into(), |last| last.model.clone()),
            tokens: request.usage.total() as f64,
            first_token_ms: request.first_token_ms,
            duration_ms: request.duration_ms,
        });
    }

    fn add_steps(&mut self, thread: &Thread, cold: &[ColdStart]) {
        let refetches = refetch::find(thread);
        let refetches: FxHashMap<&str, _> = refetches
            .iter()
            .map(|found| (found.call_id.as_str(), found.kind.description()))
            .collect();
        let results = thread.results();
        let mut cold = cold.iter().peekable();
        for (index, request) in thread.requests.iter().enumerate() {
            // After an edit of history, the input repeats what earlier steps already showed.
            if request.kept_blocks.is_none() {
                self.add_prompt(&request.input);
            }
            let first = self.steps.len();
            let said = words(&request.output, |block| match block {
                Block::Assistant { text } => Some(text),
                _ => None,
            });
            for block in &request.output {
                if let Block::Call(call) = block {
                    let id = call.id.as_str();
                    self.push_call(call, results.get(id).copied(), refetches.get(id).copied());
                }
            }
            if self.steps.len() == first {
                self.push_words("Model replies", &said);
            }
            let miss = cold.next_if(|start| start.request == index);
            self.steps[first].miss = miss.map(|start| start.cause.describe());
        }
    }

    fn add_prompt(&mut self, input: &[Block]) {
        let prompt = words(input, |block| match block {
            Block::User { text } => Some(text),
            _ => None,
        });
        if !prompt.is_empty() {
            self.push_words("Prompt", &prompt);
        }
    }

    /// Wording always differs between runs, so steps of words count as the same step.
    fn push_words(&mut self, title: &str, text: &str) {
        let (call, asked) = (hash(title), self.private(|| text));
        self.steps.push(Step {
            title: title.into(),
            call,
            bytes: text.len(),
            asked,
            ..Step::default()
        });
    }

    fn push_call(
        &mut self,
        call: &ToolCall,
        result: Option<&ToolResult>,
        refetch: Option<&'static str>,
    ) {
        let text = result.map_or("", |result| &result.text);
        let command = call.command();
        self.steps.push(Step {
            title: shorten(&call.name, 80).into(),
            // Agents describe the same command in ever new words, beside the command itself.
            call: command.as_ref().map_or_else(|| hash((&call.name, &call.arguments)), hash),
            reply: hash(text),
            bytes: text.len(),
            bytes_before_lever: result.and_then(|result| Some(result.before_lever.as_ref()?.len())),
            failed: result.is_some_and(|result| result.is_error),
            refetch,
            miss: None,
            asked: self.private(|| command.unwrap_or_else(|| call.arguments.to_string().into())),
            answered: self.private(|| text),
        });
    }

    /// The one way in for text that the user, the model or a tool wrote.
    fn private<T: AsRef<str>>(&self, text: impl FnOnce() -> T) -> Option<String> {
        self.has_transcript.then(|| shorten(text().as_ref(), LONGEST_TEXT).into_owned())
    }
}

fn words(blocks: &[Block], pick: impl Fn(&Block) -> Option<&Text>) -> String {
    blocks.iter().filter_map(pick).map(|text| &**text).collect::<Vec<_>>().join("\n\n")
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
