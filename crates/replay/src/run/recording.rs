//! What replay works out about a run once, however many variants it tries.

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock};

use poundwise_billing::Prices;
use poundwise_billing::cache::Timeline;
use poundwise_billing::tokens::{self, Counter};
use poundwise_metrics::evidence::{Hidden, Index, Loss};
use poundwise_trace::{Block, Evidence, Thread, ToolCall, ToolResult, Trace};
use rustc_hash::FxHashMap;

/// More samples than this cost time and hardly change the fit.
const CALIBRATION_SAMPLES: usize = 48;

/// A recorded run, ready to replay. Each part is worked out when a variant first needs it.
#[derive(Debug)]
pub struct Recording<'a> {
    pub(super) trace: &'a Trace,
    pub(super) prices: &'a Prices,
    pub(super) threads: Vec<Recorded<'a>>,
    pub(super) keeps_content: bool,
}

#[derive(Debug)]
pub(super) struct Recorded<'a> {
    pub thread: &'a Thread,
    pub is_main: bool,
    /// Whether a provider counted its tokens. Playback's and rebuilt counts have nothing to teach.
    is_metered: bool,
    /// Every result in a request's input, in order.
    pub results: Vec<&'a ToolResult>,
    pub calls: FxHashMap<&'a str, &'a ToolCall>,
    prices: &'a Prices,
    timeline: OnceCell<Timeline<'a>>,
    notes: Arc<Notes>,
}

/// What is dear to work out about a thread and small to keep, so that a later pass can reuse it.
#[derive(Debug)]
pub(crate) struct Notes {
    /// How many blocks the thread had.
    blocks: usize,
    counter: OnceLock<Counter>,
    index: OnceLock<Index>,
    /// The recorded size of each result.
    tokens: Vec<OnceLock<u64>>,
}

impl<'a> Recording<'a> {
    /// Prepares a run.
    pub fn of(trace: &'a Trace, prices: &'a Prices) -> Self {
        let threads = trace.threads.iter().filter(|thread| !thread.requests.is_empty());
        let threads = threads
            .enumerate()
            .map(|(index, thread)| Recorded::of(thread, index == 0, trace, prices));
        Self { trace, prices, threads: threads.collect(), keeps_content: false }
    }

    /// Has each expected trace hold its blocks too, which takes longer.
    pub fn with_content(self, keeps_content: bool) -> Self {
        Self { keeps_content, ..self }
    }

    /// What has been worked out about each thread.
    pub(crate) fn notes(&self) -> Vec<Arc<Notes>> {
        self.threads.iter().map(|thread| Arc::clone(&thread.notes)).collect()
    }

    /// Takes over the notes from an earlier reading of this run, for the threads that have not grown.
    pub(crate) fn with_notes(mut self, notes: &[Arc<Notes>]) -> Self {
        let size = |notes: &Notes| (notes.blocks, notes.tokens.len());
        for (thread, notes) in self.threads.iter_mut().zip(notes) {
            if size(&thread.notes) == size(notes) {
                thread.notes = Arc::clone(notes);
            }
        }
        self
    }
}

impl<'a> Recorded<'a> {
    fn of(thread: &'a Thread, is_main: bool, trace: &Trace, prices: &'a Prices) -> Self {
        let inputs = thread.requests.iter().flat_map(|request| &request.input);
        let results = inputs.filter_map(|block| match block {
            Block::Result(result) => Some(result),
            _ => None,
        });
        let results: Vec<_> = results.collect();
        let notes = Notes {
            blocks: thread.blocks().count(),
            counter: OnceLock::new(),
            index: OnceLock::new(),
            tokens: vec![OnceLock::new(); results.len()],
        };
        Self {
            thread,
            is_main,
            is_metered: trace.evidence == Evidence::Measured && !trace.estimated,
            results,
            calls: calls(thread.blocks()).map(|call| (call.id.as_str(), call)).collect(),
            prices,
            timeline: OnceCell::new(),
            notes: Arc::new(notes),
        }
    }

    /// The model of the first request.
    pub fn model(&self) -> &'a str {
        &self.thread.requests[0].model
    }

    pub fn timeline(&self) -> &Timeline<'a> {
        self.timeline.get_or_init(|| Timeline::of(self.thread, self.prices))
    }

    /// The model's counter, calibrated on this thread's own usage.
    pub fn counter(&self) -> &Counter {
        self.notes.counter.get_or_init(|| {
            let counter = Counter::for_model(self.model());
            let wanted =
                if counter.is_exact() || !self.is_metered { 0 } else { CALIBRATION_SAMPLES };
            counter.calibrated(&tokens::samples(self.thread).take(wanted).collect::<Vec<_>>())
        })
    }

    /// The results that the model would have to open if these were hidden.
    pub fn losses(&self, hidden: &[Hidden]) -> Vec<Loss> {
        self.notes.index.get_or_init(|| Index::of(self.thread)).losses(self.thread, hidden)
    }

    /// The recorded size of the result with this index.
    pub fn tokens(&self, result: usize) -> u64 {
        *self.notes.tokens[result].get_or_init(|| self.counter().text(&self.results[result].text))
    }
}

/// The calls among some blocks.
pub(super) fn calls<'a>(
    blocks: impl IntoIterator<Item = &'a Block>,
) -> impl Iterator<Item = &'a ToolCall> {
    blocks.into_iter().filter_map(|block| match block {
        Block::Call(call) => Some(call),
        _ => None,
    })
}
