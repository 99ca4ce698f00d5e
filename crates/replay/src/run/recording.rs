//! What replay works out about a run once, however many variants it tries.

use std::cell::OnceCell;

use poundwise_billing::Prices;
use poundwise_billing::cache::Timeline;
use poundwise_billing::tokens::{self, Counter};
use poundwise_metrics::evidence::Index;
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
    pub results: Vec<Carried<'a>>,
    pub calls: FxHashMap<&'a str, &'a ToolCall>,
    prices: &'a Prices,
    timeline: OnceCell<Timeline<'a>>,
    counter: OnceCell<Counter>,
    index: OnceCell<Index<'a>>,
}

/// A tool result that a request carried.
#[derive(Debug)]
pub(super) struct Carried<'a> {
    pub result: &'a ToolResult,
    tokens: OnceCell<u64>,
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
}

impl<'a> Recorded<'a> {
    fn of(thread: &'a Thread, is_main: bool, trace: &Trace, prices: &'a Prices) -> Self {
        let inputs = thread.requests.iter().flat_map(|request| &request.input);
        let results = inputs.filter_map(|block| match block {
            Block::Result(result) => Some(Carried { result, tokens: OnceCell::new() }),
            _ => None,
        });
        Self {
            thread,
            is_main,
            is_metered: trace.evidence == Evidence::Measured && !trace.estimated,
            results: results.collect(),
            calls: calls(thread.blocks()).map(|call| (call.id.as_str(), call)).collect(),
            prices,
            timeline: OnceCell::new(),
            counter: OnceCell::new(),
            index: OnceCell::new(),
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
        self.counter.get_or_init(|| {
            let counter = Counter::for_model(self.model());
            let wanted =
                if counter.is_exact() || !self.is_metered { 0 } else { CALIBRATION_SAMPLES };
            counter.calibrated(&tokens::samples(self.thread).take(wanted).collect::<Vec<_>>())
        })
    }

    pub fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| Index::of(self.thread))
    }

    /// The recorded size of the result with this index.
    pub fn tokens(&self, result: usize) -> u64 {
        let carried = &self.results[result];
        *carried.tokens.get_or_init(|| self.counter().text(&carried.result.text))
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
