//! Where one run's tokens went.

use std::collections::BTreeMap;

use jiff::Timestamp;
use poundwise_billing::{Prices, cache};
use poundwise_present::text;
use poundwise_trace::{Block, Request, Thread, ToolCall, Trace, Usage};
use rustc_hash::FxHashMap;

use super::carry::{Carried, carried};
use super::{Amount, Call, ColdStart, CostlyResult, Options, Place, Refetch, Totals};
use crate::reduce::own_refetches;

/// The longest description of a call, in characters.
const SUMMARY_LENGTH: usize = 52;

/// One run's share of an explanation.
#[derive(Default)]
pub(super) struct Run {
    pub source: String,
    pub estimated: bool,
    pub is_playback: bool,
    /// Whether `since` left requests out only because their time is not known.
    pub lacks_times: bool,
    pub unpriced: Vec<String>,
    /// By group. With no grouping there is one, with an empty name.
    pub groups: BTreeMap<String, Totals>,
    pub parts: BTreeMap<String, Amount>,
    pub results: Vec<CostlyResult>,
    pub refetches: Vec<Refetch>,
    pub cold_starts: Vec<ColdStart>,
}

struct Scope<'a> {
    trace: &'a Trace,
    prices: &'a Prices,
    options: &'a Options,
    /// The time of whatever has none of its own.
    start: Option<Timestamp>,
}

impl Run {
    pub fn of(trace: &Trace, prices: &Prices, options: &Options) -> Self {
        let start = trace.started.or_else(|| trace.requests().find_map(|request| request.time));
        let scope = Scope { trace, prices, options, start };
        let mut run = Self {
            source: trace.source.clone(),
            estimated: trace.estimated,
            is_playback: trace.evidence == poundwise_trace::Evidence::Playback,
            lacks_times: options.since.is_some() && start.is_none(),
            unpriced: prices.unpriced(trace).into_iter().map(str::to_owned).collect(),
            ..Self::default()
        };
        if !trace.requests().any(|request| scope.counts(request.time)) && !scope.counts(None) {
            return run;
        }
        for (index, thread) in trace.threads.iter().enumerate() {
            run.thread(&scope, index, thread);
        }
        for rest in trace.unattributed.iter().filter(|_| scope.counts(None)) {
            let cost = prices.get(&rest.model).map(|price| price.rates.cost(&rest.usage));
            run.bill(&scope, (&rest.model, None), rest.usage, cost);
            let prompt = Amount::new(
                rest.usage.prompt() as f64,
                cost.map(|cost| cost.total() - cost.output),
            );
            *run.parts.entry("known only as a total".into()).or_default() += prompt;
        }
        run.results.sort_by(|a, b| a.amount.costliest_first(&b.amount));
        run.results.truncate(options.top);
        run.results.shrink_to_fit();
        run
    }

    fn thread(&mut self, scope: &Scope, index: usize, thread: &Thread) {
        let counts = |request: &Request| scope.counts(request.time);
        let place = |request: usize| Place {
            source: scope.trace.source.clone(),
            thread: index,
            request: request + 1,
        };
        for request in thread.requests.iter().filter(|request| counts(request)) {
            let cost = scope.prices.cost(&request.model, &request.usage);
            self.bill(scope, (&request.model, request.time), request.usage, cost).requests += 1;
        }
        let mut results = FxHashMap::default();
        for Carried { piece, first_request, requests, amount } in
            carried(thread, scope.prices, counts)
        {
            *self.parts.entry(piece.part.to_string()).or_default() += amount;
            let Some(call) = piece.call else { continue };
            *results.entry(&*call.id).or_default() += amount;
            let (place, size_tokens) =
                (place(first_request.saturating_sub(1)), piece.tokens.round() as u64);
            self.results.push(CostlyResult {
                place,
                call: Call::of(call),
                size_tokens,
                requests,
                amount,
            });
        }
        for found in own_refetches(thread) {
            let request = &thread.requests[found.request];
            let Some(call) =
                calls(request).find(|call| call.id == found.call_id).filter(|_| counts(request))
            else {
                continue;
            };
            let amount = round_trip(request, scope.prices)
                + results.get(&*call.id).copied().unwrap_or_default();
            self.totals(scope, (&request.model, request.time)).refetches.add(amount);
            self.refetches.push(Refetch {
                place: place(found.request),
                kind: found.kind,
                call: Call::of(call),
                amount,
            });
        }
        for cold in cache::cold_starts(thread, scope.prices) {
            let request = &thread.requests[cold.request];
            if counts(request) {
                let amount = Amount::new(cold.lost_tokens as f64, cold.cost_usd);
                self.totals(scope, (&request.model, request.time)).cold_starts.add(amount);
                let (time, cause, idle_s) = (request.time, cold.cause, cold.idle_s);
                self.cold_starts.push(ColdStart {
                    place: place(cold.request),
                    time,
                    cause,
                    idle_s,
                    amount,
                });
            }
        }
    }

    fn bill(
        &mut self,
        scope: &Scope,
        whose: (&str, Option<Timestamp>),
        usage: Usage,
        cost: Option<poundwise_billing::Cost>,
    ) -> &mut Totals {
        *self.parts.entry("output".into()).or_default() +=
            Amount::new(usage.output as f64, cost.map(|cost| cost.output));
        let totals = self.totals(scope, whose);
        totals.usage += usage;
        totals.amount += Amount::new(usage.total() as f64, cost.map(|cost| cost.total()));
        totals
    }

    fn totals(&mut self, scope: &Scope, (model, time): (&str, Option<Timestamp>)) -> &mut Totals {
        let group = scope.options.by.map(|by| by.group(scope.trace, model, time.or(scope.start)));
        self.groups
            .entry(group.unwrap_or_default())
            .or_insert_with(|| Totals { runs: 1, ..Totals::default() })
    }
}

impl Scope<'_> {
    fn counts(&self, time: Option<Timestamp>) -> bool {
        self.options.since.is_none_or(|since| time.or(self.start) >= Some(since.0))
    }
}

fn calls(request: &Request) -> impl Iterator<Item = &ToolCall> {
    request
        .output
        .iter()
        .filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
}

/// One call's share of its request. New input is left out, since a later request would have paid for it.
fn round_trip(request: &Request, prices: &Prices) -> Amount {
    let cost =
        prices.cost(&request.model, &request.usage).map(|cost| cost.cache_read + cost.output);
    let tokens = request.usage.cache_read as f64 + request.usage.output as f64;
    Amount::new(tokens, cost) * (1.0 / calls(request).count() as f64)
}

impl Call {
    fn of(call: &ToolCall) -> Self {
        let command = call.command();
        let subject = command
            .as_deref()
            .or_else(|| call.text_argument(&["pattern", "query", "url", "description"]));
        let summary = match (subject, call.path()) {
            (Some(subject), _) => text::shorten(subject.trim(), SUMMARY_LENGTH).into_owned(),
            // A path's end says more than its start.
            (None, Some(path)) => {
                match path.ceil_char_boundary(path.len().saturating_sub(SUMMARY_LENGTH)) {
                    0 => path.to_owned(),
                    start => format!("…{}", &path[start..]),
                }
            }
            (None, None) => String::new(),
        };
        Self { call_id: call.id.clone(), tool: call.name.clone(), summary }
    }
}
