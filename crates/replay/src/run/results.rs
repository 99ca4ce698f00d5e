//! What a variant makes of each tool result, and the refetches that this would cause.

use std::cell::OnceCell;

use poundwise_billing::tokens;
use poundwise_metrics::evidence::{Hidden, Kind, Loss};
use poundwise_present::text::shorten;
use poundwise_trace::{Text, ToolCall, ToolResult, Trace};
use poundwise_variant::{Lever, Rewrite};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::course::{Detour, Exchange};
use super::recording::Recorded;
use crate::{Contender, Error};

/// A call that opens a saved original holds little but the path.
const PATH_TOKENS: u64 = 25;
const LONGEST_QUOTE: usize = 200;

/// Text that a variant hid, and that a later call went on to use.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LostEvidence {
    /// The log.
    pub source: String,
    /// The call whose result was shortened.
    pub result: String,
    /// Its id in the log.
    pub result_id: String,
    /// What sort of text was hidden.
    pub kind: Kind,
    /// The hidden text.
    pub hidden: String,
    /// The later call.
    pub needed_by: String,
    /// Its id in the log.
    pub needed_by_id: String,
    /// The request whose reply made that call, counting from 1 in its thread.
    pub request: usize,
}

/// A thread's results under one variant, by their index in [`Recorded::results`].
pub(super) struct Results<'r, 'a> {
    thread: &'r Recorded<'a>,
    contender: &'r Contender,
    rewritten: Vec<Option<Shown>>,
    masked: Vec<OnceCell<Option<Shown>>>,
}

struct Shown {
    tokens: u64,
    text: Text,
    is_lossy: bool,
}

impl<'r, 'a> Results<'r, 'a> {
    pub fn new(thread: &'r Recorded<'a>, contender: &'r Contender) -> Result<Self, Error> {
        let variant = &contender.variant;
        let wanted = |is_set: bool| if is_set { thread.results.len() } else { 0 };
        let masked = (0..wanted(variant.sets(Lever::Mask))).map(|_| OnceCell::new()).collect();
        let mut results = Self { thread, contender, rewritten: Vec::new(), masked };
        let rewrites = variant.sets(Lever::LineNumbers) || variant.sets(Lever::Compress);
        for result in &thread.results[..wanted(rewrites)] {
            let rewrite = results.rewrite(result);
            let rewrite =
                rewrite.map_err(|fault| Error::Variant { name: contender.name.clone(), fault })?;
            results.rewritten.push(rewrite.map(|rewrite| results.shown(rewrite)));
        }
        Ok(results)
    }

    fn rewrite(&self, result: &ToolResult) -> Result<Option<Rewrite>, poundwise_variant::Error> {
        let Some(call) = self.thread.calls.get(result.call_id.as_str()) else { return Ok(None) };
        match result.before_lever {
            None => self.contender.levers.rewrite(call, result),
            Some(_) => self
                .contender
                .compression
                .rewrite(call, &ToolResult { before_lever: None, ..result.clone() }),
        }
    }

    fn shown(&self, Rewrite { text, original, .. }: Rewrite) -> Shown {
        Shown { tokens: self.thread.counter().text(&text), text, is_lossy: original.is_some() }
    }

    fn rewritten(&self, index: usize) -> Option<&Shown> {
        self.rewritten.get(index)?.as_ref()
    }

    fn masked(&self, index: usize) -> Option<&Shown> {
        let placeholder = || {
            let shown = self.shown(self.contender.levers.mask(self.thread.results[index])?);
            Some(shown).filter(|shown| {
                self.rewritten(index).is_none_or(|own| shown.text.len() < own.text.len())
            })
        };
        self.masked.get(index)?.get_or_init(placeholder).as_ref()
    }

    /// The result's size as recorded and as first shown, if the variant rewrites it.
    pub fn when_new(&self, index: usize) -> Option<(u64, u64)> {
        self.rewritten(index).map(|shown| (self.thread.tokens(index), shown.tokens))
    }

    /// The result's size as recorded and as masked, if masking shortens it.
    pub fn when_masked(&self, index: usize) -> Option<(u64, u64)> {
        self.masked(index).map(|shown| (self.thread.tokens(index), shown.tokens))
    }

    pub fn first_shown(&self, index: usize) -> ToolResult {
        let mut result = self.thread.results[index].clone();
        if let Some(shown) = self.rewritten(index) {
            result
                .before_lever
                .get_or_insert(std::mem::replace(&mut result.text, shown.text.clone()));
        }
        result
    }

    pub fn any_rewritten(&self) -> bool {
        self.rewritten.iter().any(Option::is_some)
    }

    /// The bytes that rewriting takes from the results.
    pub fn bytes_removed(&self) -> f64 {
        let removed = |(shown, result): (&Option<Shown>, &&ToolResult)| {
            Some(result.text.len() as f64 - shown.as_ref()?.text.len() as f64)
        };
        self.rewritten.iter().zip(&self.thread.results).filter_map(removed).sum()
    }

    /// Applies the evidence rule. `maskings` pairs a result with the request that first masks it.
    pub fn losses(&self, maskings: &[(usize, usize)]) -> Vec<Loss> {
        let from_start = (0..self.rewritten.len()).map(|index| (index, self.rewritten(index), 0));
        let later = maskings.iter().map(|&(index, request)| (index, self.masked(index), request));
        let hidden = from_start.chain(later).filter_map(|(index, shown, from_request)| {
            let call_id = &self.thread.results[index].call_id;
            Some(Hidden {
                call_id,
                shown: &shown.filter(|shown| shown.is_lossy)?.text,
                from_request,
            })
        });
        let hidden: Vec<Hidden> = hidden.collect();
        if hidden.is_empty() { Vec::new() } else { self.thread.losses(&hidden) }
    }

    /// One request before each reply that lacked evidence, which opens every original it needs.
    /// The second value is the bytes that they fetch.
    pub fn refetches(&self, losses: &[Loss]) -> (Vec<Detour>, f64) {
        let newest_first = self.thread.results.iter().enumerate().rev();
        let by_call = newest_first.map(|(index, result)| (result.call_id.as_str(), index));
        let by_call: FxHashMap<_, _> =
            if losses.is_empty() { FxHashMap::default() } else { by_call.collect() };
        let (call_framing, result_framing) = tokens::framing(self.thread.model());
        let mut bytes = 0.0;
        let mut exchange = |loss: &Loss| {
            let index = *by_call.get(loss.result.as_str())?;
            bytes += self.thread.results[index].text.len() as f64;
            Some(Exchange {
                call: call_framing + PATH_TOKENS,
                result: result_framing + self.thread.tokens(index),
                masked: self.masked(index).map(|shown| result_framing + shown.tokens),
                original: Some(index),
            })
        };
        let replies = losses.chunk_by(|one, next| one.request == next.request);
        let detours = replies.map(|losses| Detour {
            request: losses[0].request,
            exchanges: losses.iter().filter_map(&mut exchange).collect(),
        });
        (detours.collect(), bytes)
    }

    pub fn describe(&self, trace: &Trace, loss: Loss) -> LostEvidence {
        let call = |id: &str| {
            self.thread
                .calls
                .get(id)
                .map(|call| describe(call, trace.repo.as_deref()))
                .unwrap_or_default()
        };
        LostEvidence {
            source: trace.source.clone(),
            result: call(&loss.result),
            needed_by: call(&loss.needed_by),
            result_id: loss.result,
            needed_by_id: loss.needed_by,
            kind: loss.kind,
            hidden: shorten(&loss.text, LONGEST_QUOTE).into_owned(),
            request: loss.request + 1,
        }
    }
}

fn describe(call: &ToolCall, repo: Option<&str>) -> String {
    let within = |path| {
        repo.and_then(|repo| str::strip_prefix(path, repo)?.strip_prefix('/')).unwrap_or(path)
    };
    let target =
        || Some(call.text_argument(&["pattern", "query"]).or(call.path().map(within))?.into());
    let subject =
        call.command().or_else(target).unwrap_or_else(|| call.arguments.to_string().into());
    format!("{} {}", call.name, shorten(&subject, LONGEST_QUOTE))
}
