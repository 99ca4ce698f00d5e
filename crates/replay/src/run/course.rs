//! Walks a thread under a variant's changes, and bills each request that it would send.

use std::sync::LazyLock;

use poundwise_billing::Regime;
use poundwise_billing::cache::{Slot, Walk};
use poundwise_trace::{Block, Position, Request, Role, ToolCall, ToolResult, Usage};
use poundwise_variant::{Breakpoints, Lever, Turn};

use super::head::{self, Head};
use super::loops::Fetches;
use super::recording::Recorded;
use super::results::Results;
use super::search::Deferral;
use crate::{Contender, Error};

/// Only the kind of an added block matters, since its size is given beside it.
static CALL: LazyLock<Block> = LazyLock::new(|| Block::Call(ToolCall::from_text("", "", "{}")));
static RESULT: LazyLock<Block> = LazyLock::new(|| Block::Result(ToolResult::default()));

/// A further request that the model needs before it can give a recorded reply.
#[derive(Debug)]
pub(super) struct Detour {
    /// The recorded request whose reply waits for it.
    pub request: usize,
    pub exchanges: Vec<Exchange>,
}

/// The tokens of one call that a detour makes, and of its result.
#[derive(Debug, Clone, Copy)]
pub(super) struct Exchange {
    pub call: u64,
    pub result: u64,
    /// The result's size once `history.mask` reaches it.
    pub masked: Option<u64>,
    /// For a refetch, the index of the result that it opens.
    pub original: Option<usize>,
}

/// Everything that a variant changes in a thread's prompts.
pub(super) struct Course<'r, 'a> {
    pub thread: &'r Recorded<'a>,
    pub contender: &'r Contender,
    /// Each request from which the head's changes differ.
    pub heads: Vec<(usize, Head)>,
    pub results: Results<'r, 'a>,
    pub deferral: Option<Deferral<'r, 'a>>,
    pub fetches: Fetches,
}

/// The requests that a course sends.
#[derive(Default)]
pub(super) struct Sent {
    /// They have usage, time and model, and no content.
    pub requests: Vec<Request>,
    /// Each result that the mask shortened, with the first request to show it so.
    pub maskings: Vec<(usize, usize)>,
}

/// A result in the prompt.
#[derive(Clone, Copy)]
enum Held {
    Recorded(usize),
    Added(Option<u64>),
}

struct Walker<'c, 'r, 'a> {
    course: &'c Course<'r, 'a>,
    walk: Walk<'r, 'a>,
    breakpoints: Option<Breakpoints>,
    /// The results in the prompt by slot, how many of them are masked, and how many were recorded.
    held: Vec<(usize, Held)>,
    masked: usize,
    recorded: usize,
    sent: Sent,
}

impl<'r, 'a> Course<'r, 'a> {
    pub fn new(
        thread: &'r Recorded<'a>,
        contender: &'r Contender,
        agent: Option<&str>,
    ) -> Result<Self, Error> {
        let deferral = Deferral::new(thread, contender, agent);
        Ok(Self {
            thread,
            contender,
            heads: head::changes(thread, contender, deferral.as_ref()),
            results: Results::new(thread, contender)?,
            deferral,
            fetches: Fetches::of(thread.thread, &contender.variant),
        })
    }

    pub fn edits_prompts(&self) -> bool {
        self.results.any_rewritten() || self.heads.iter().any(|(_, head)| *head != Head::default())
    }

    /// Whether it is plain without a walk that the thread's bill stays as it is.
    pub fn is_idle(&self) -> bool {
        let may_trigger = self.contender.sets_cache() || self.contender.variant.sets(Lever::Mask);
        !may_trigger && !self.edits_prompts() && self.fetches.all.is_empty()
    }

    /// Bills the thread with these requests added and these left unsent, both in order.
    pub fn send(&self, detours: &[Detour], unsent: &[usize]) -> Sent {
        let cache = &self.contender.variant.cache;
        let takes_marks = self.thread.timeline().regime() != Some(Regime::BestEffort);
        let mut walker = Walker {
            course: self,
            walk: Walk::new(self.thread.timeline(), cache.ttl),
            breakpoints: cache.breakpoints.filter(|_| takes_marks),
            held: Vec::new(),
            masked: 0,
            recorded: 0,
            sent: Sent::default(),
        };
        let mut detours = detours.iter().peekable();
        for (index, request) in self.thread.thread.requests.iter().enumerate() {
            walker.advance(index);
            let has_detour = detours.peek().is_some_and(|detour| detour.request == index);
            if !has_detour && unsent.binary_search(&index).is_ok() {
                walker.walk.skip();
                continue;
            }
            let prompt = walker.walk.bill(walker.marks().as_deref());
            let Usage { output, reasoning, .. } = request.usage;
            walker.sent.requests.push(billed_as(request, Usage { output, reasoning, ..prompt }));
            while let Some(detour) = detours.next_if(|detour| detour.request == index) {
                let usage = walker.take(detour);
                walker.sent.requests.push(billed_as(request, usage));
            }
        }
        walker.sent
    }
}

/// A request with another bill, and without its content.
pub(super) fn billed_as(request: &Request, usage: Usage) -> Request {
    let Request { time, interrupted, .. } = *request;
    Request { model: request.model.clone(), time, usage, interrupted, ..Request::default() }
}

impl Walker<'_, '_, '_> {
    fn advance(&mut self, request: usize) {
        let added = self.walk.advance();
        self.held.truncate(self.held.partition_point(|(slot, _)| *slot < added.start));
        self.masked = self.masked.min(self.held.len());
        if let Ok(found) = self.course.heads.binary_search_by_key(&request, |(from, _)| *from) {
            for (slot, swap) in self.course.heads[found].1.iter().enumerate() {
                self.walk.resize(slot, swap.removed, swap.added);
            }
        }
        let mut unanswered = 0;
        for slot in added {
            match self.walk.slots()[slot] {
                Slot { role: Role::Assistant, .. } => unanswered = 0,
                Slot { block: Some(Block::Result(_)), .. } => {
                    if let Some((recorded, now)) = self.course.results.when_new(self.recorded) {
                        self.walk.resize(slot, recorded, now);
                    }
                    self.held.push((slot, Held::Recorded(self.recorded)));
                    (self.recorded, unanswered) = (self.recorded + 1, unanswered + 1);
                }
                _ => {}
            }
        }
        self.mask(request, unanswered);
    }

    fn mask(&mut self, request: usize, unanswered: usize) {
        let covered = self.course.contender.levers.masked_count(self.held.len(), unanswered);
        for &(slot, held) in self.held.iter().take(covered).skip(self.masked) {
            let sizes = match held {
                Held::Recorded(index) => {
                    let sizes = self.course.results.when_masked(index);
                    self.sent.maskings.extend(sizes.map(|_| (index, request)));
                    sizes
                }
                Held::Added(masked) => masked.map(|now| (0, now)),
            };
            if let Some((recorded, now)) = sizes {
                self.walk.resize(slot, recorded, now);
            }
        }
        self.masked = self.masked.max(covered);
    }

    /// The detour's calls are charged to the request that carries them, which sums to the same.
    fn take(&mut self, detour: &Detour) -> Usage {
        for exchange in &detour.exchanges {
            self.walk.add(&CALL, Role::Assistant, exchange.call);
        }
        for exchange in &detour.exchanges {
            let slot = self.walk.add(&RESULT, Role::User, exchange.result);
            self.held.push((slot, Held::Added(exchange.masked)));
        }
        self.mask(detour.request, detour.exchanges.len());
        let output = detour.exchanges.iter().map(|exchange| exchange.call).sum();
        Usage { output, ..self.walk.bill_added(self.marks().as_deref()) }
    }

    /// The slots that the variant marks, or `None` if it keeps the recorded marks.
    fn marks(&self) -> Option<Vec<usize>> {
        let slots = self.walk.slots();
        let mut end = slots.len();
        let messages = slots[Walk::OPENING..].chunk_by(|one, next| one.role == next.role);
        let turns = messages.rev().map(|message| {
            end -= message.len();
            turn(message, end)
        });
        let slot = |position| match position {
            Position::Tool(_) => Walk::TOOLS,
            Position::System(_) => Walk::SYSTEM,
            Position::Block(slot) => slot,
        };
        Some(self.breakpoints?.positions(Some(0), Some(0), turns).into_iter().map(slot).collect())
    }
}

/// One message. What the log does not hold is taken to be text, which can carry a mark.
fn turn(message: &[Slot], first_slot: usize) -> Turn {
    let mut whole = Turn { role: message[0].role, last_cacheable: None, uses_tools: false };
    for (index, slot) in (first_slot..).zip(message) {
        let part = slot.block.map(|block| Turn::of(slot.role, std::slice::from_ref(block), index));
        whole.last_cacheable =
            part.map_or(Some(index), |part| part.last_cacheable).or(whole.last_cacheable);
        whole.uses_tools |= part.is_some_and(|part| part.uses_tools);
    }
    whole
}
