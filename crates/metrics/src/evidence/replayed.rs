//! The evidence rule over a recorded thread, for results that a lever would have shortened.

use std::collections::BTreeMap;

use poundwise_trace::{Block, Thread, ToolCall};
use rustc_hash::FxHashMap;

use super::Loss;
use super::needs::{Need, Needs};

/// Which terms each call of a thread uses and each block holds. Building it reads the thread once;
/// it then serves any number of variants.
#[derive(Debug)]
pub struct Index<'a> {
    needs: Needs,
    requests: Vec<Exchange<'a>>,
}

/// A result as a lever would have shown it.
#[derive(Debug, Clone, Copy)]
pub struct Hidden<'a> {
    /// The call that the result answers.
    pub call_id: &'a str,
    /// The shortened text.
    pub shown: &'a str,
    /// The index of the first request that shows it so, for a lever that edits the past. Any index
    /// up to that of the request that first carries the result, such as 0, means from the start.
    pub from_request: usize,
}

#[derive(Debug, Default)]
struct Exchange<'a> {
    /// The terms of each block that the request adds, with the call id of a result.
    input: Vec<(Option<&'a str>, Vec<usize>)>,
    calls: Vec<(&'a ToolCall, Vec<Need<'a>>)>,
    /// The terms of the whole reply.
    output: Vec<usize>,
}

impl<'a> Index<'a> {
    /// Indexes a thread, in time proportional to its text.
    pub fn of(thread: &'a Thread) -> Self {
        let mut needs = Needs::default();
        let mut requests = Vec::new();
        for request in &thread.requests {
            let calls = request.output.iter().filter_map(|block| match block {
                Block::Call(call) => Some((call, needs.add(call))),
                _ => None,
            });
            requests.push(Exchange { calls: calls.collect(), ..Exchange::default() });
        }
        // Nothing that comes after the last call can matter to one.
        requests.truncate(
            requests
                .iter()
                .rposition(|exchange| !exchange.calls.is_empty())
                .map_or(0, |last| last + 1),
        );
        for (exchange, request) in requests.iter_mut().zip(&thread.requests) {
            let setup = request.setup.iter().map(|setup| (None, needs.in_setup(setup)));
            let blocks = request.input.iter().map(|block| match block {
                Block::Result(result) => (Some(result.call_id.as_str()), needs.in_block(block)),
                _ => (None, needs.in_block(block)),
            });
            exchange.input = setup.chain(blocks).collect();
            exchange.output =
                request.output.iter().flat_map(|block| needs.in_block(block)).collect();
        }
        Self { needs, requests }
    }

    /// Each result that the model would have had to open, in order. Once opened, all of it counts as
    /// seen, until the lever would hide that copy in its turn.
    pub fn losses(&self, hidden: &[Hidden]) -> Vec<Loss> {
        let mut by_call = FxHashMap::<&str, Vec<&Hidden>>::default();
        hidden.iter().for_each(|hiding| by_call.entry(hiding.call_id).or_default().push(hiding));
        by_call.values_mut().for_each(|hidings| hidings.sort_by_key(|hiding| hiding.from_request));
        let mut context = Context::new(self.needs.len());
        let mut losses = Vec::new();
        for (now, exchange) in self.requests.iter().enumerate() {
            for (call_id, terms) in &exchange.input {
                context.show(terms);
                for hiding in call_id.and_then(|id| by_call.get(id)).into_iter().flatten() {
                    context.plan(now, hiding, terms, &self.needs.in_text(hiding.shown));
                }
            }
            context.hide_due(now);
            for (call, needs) in &exchange.calls {
                for need in needs {
                    losses.extend(
                        context.reopen(need.term, now).map(|result| need.loss(result, call, now)),
                    );
                }
            }
            context.say(&exchange.output);
        }
        losses
    }
}

/// What the model can see as the thread goes on.
struct Context<'a> {
    /// For each term, how many places show it.
    shown: Vec<u32>,
    /// For each term, the newest cut that hides it.
    hidden_by: Vec<Option<usize>>,
    cuts: Vec<Cut<'a>>,
    /// The cuts that are still to come, by the request at which they do.
    due: BTreeMap<usize, Vec<usize>>,
}

/// The terms that one lever takes out of one result.
struct Cut<'a> {
    call_id: &'a str,
    terms: Vec<usize>,
    /// For how many requests the result stays whole first.
    delay: usize,
}

impl<'a> Context<'a> {
    fn new(terms: usize) -> Self {
        Self {
            shown: vec![0; terms],
            hidden_by: vec![None; terms],
            cuts: Vec::new(),
            due: BTreeMap::new(),
        }
    }

    fn show(&mut self, terms: &[usize]) {
        terms.iter().for_each(|&term| self.shown[term] += 1);
    }

    /// Where the recorded model repeated hidden text, the replayed one could not have.
    fn say(&mut self, terms: &[usize]) {
        for &term in terms {
            self.shown[term] += u32::from(self.shown[term] > 0 || self.hidden_by[term].is_none());
        }
    }

    fn plan(&mut self, now: usize, hiding: &Hidden<'a>, held: &[usize], kept: &[usize]) {
        // A result that is shortened and later masked loses each term once.
        let earlier = self.cuts.last().filter(|cut| cut.call_id == hiding.call_id);
        let is_cut =
            |term: &usize| earlier.is_some_and(|cut| cut.terms.binary_search(term).is_ok());
        let terms =
            held.iter().copied().filter(|term| kept.binary_search(term).is_err() && !is_cut(term));
        let delay = hiding.from_request.saturating_sub(now);
        let cut = Cut { call_id: hiding.call_id, terms: terms.collect(), delay };
        self.due.entry(now + delay).or_default().push(self.cuts.len());
        self.cuts.push(cut);
    }

    fn hide_due(&mut self, now: usize) {
        for cut in self.due.remove(&now).unwrap_or_default() {
            for &term in &self.cuts[cut].terms {
                self.shown[term] = self.shown[term].saturating_sub(1);
                self.hidden_by[term] = Some(cut);
            }
        }
    }

    /// If the term is hidden and shown nowhere, opens the result that holds it and names its call.
    fn reopen(&mut self, term: usize, now: usize) -> Option<&'a str> {
        let index = self.hidden_by[term].filter(|_| self.shown[term] == 0)?;
        let cut = &self.cuts[index];
        cut.terms.iter().for_each(|&term| self.shown[term] += 1);
        if cut.delay > 0 {
            self.due.entry(now + cut.delay).or_default().push(index);
        }
        Some(cut.call_id)
    }
}
