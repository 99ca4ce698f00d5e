//! Walks a thread under a variant's changes, and bills each request that it would send.

use std::sync::LazyLock;
use std::time::Duration;

use poundwise_billing::Regime;
use poundwise_billing::cache::{self, Slot, Walk};
use poundwise_billing::tokens::Framing;
use poundwise_trace::{Block, Lifetime, Position, Request, Role, ToolCall, ToolResult, Usage};
use poundwise_variant::{Breakpoints, Compactor, OldResults, PromptState, Turn};

use super::changes::{ExtraCall, ExtraRequest, PATH_TOKENS, Purpose};
use super::thread::ThreadReplay;

/// Only the kind of an added block matters, since its size is given beside it.
static CALL: LazyLock<Block> = LazyLock::new(|| Block::Call(ToolCall::from_text("", "", "{}")));
static RESULT: LazyLock<Block> = LazyLock::new(|| Block::Result(ToolResult::default()));
/// About how many bytes a token of an added result is.
const BYTES_PER_TOKEN: usize = 4;

/// What the model is taken to do about a variant's changes.
#[derive(Clone, Copy)]
pub(super) struct Reaction<'r> {
    /// The requests that it adds, in order.
    pub extras: &'r [ExtraRequest],
    /// The recorded requests that it has no need of, in order.
    pub unsent: &'r [usize],
    /// Whether it reads files again after a compaction.
    pub rereads: bool,
}

/// The requests that a replay sends. They have usage, time and model, and no content.
#[derive(Default, Clone)]
pub(super) struct Sent {
    /// Those of the conversation itself.
    pub requests: Vec<Request>,
    /// Those that ask for a summary or refresh the cache.
    pub side_calls: Vec<Request>,
    /// The requests that were added to the conversation.
    pub extras: Vec<ExtraRequest>,
    /// Each result that was masked, with the first request to show it so.
    pub maskings: Vec<(usize, usize)>,
    /// The recorded requests that a compaction comes before.
    pub compactions: Vec<usize>,
}

/// A result in the prompt.
#[derive(Clone, Copy)]
enum Held {
    Recorded(usize),
    Added(ExtraCall),
}

struct Biller<'c, 'r, 'a> {
    replay: &'c ThreadReplay<'r, 'a>,
    walk: Walk<'r, 'a>,
    breakpoints: Option<Breakpoints>,
    /// The results in the prompt by slot, how many of them are masked, and how many were recorded.
    held: Vec<(usize, Held)>,
    masked: usize,
    recorded: usize,
    /// How many results follow the model's last turn.
    unanswered: usize,
    /// The lifetime of what the last request cached.
    lifetime: Option<Lifetime>,
    /// The files that are still to be read again. A part of one waits for the next compaction.
    rereads: f64,
    sent: Sent,
}

/// Bills a thread, request by request.
pub(super) fn send(replay: &ThreadReplay, reaction: Reaction) -> Sent {
    let (cache, requests) = (&replay.replayer.variant.cache, &replay.thread.thread.requests);
    let takes_marks = replay.thread.timeline().regime() != Some(Regime::BestEffort);
    let mut biller = Biller {
        replay,
        walk: Walk::new(replay.thread.timeline(), cache.ttl),
        breakpoints: cache.breakpoints.filter(|_| takes_marks),
        held: Vec::new(),
        masked: 0,
        recorded: 0,
        unanswered: 0,
        lifetime: None,
        rereads: 0.5,
        sent: Sent { requests: Vec::with_capacity(requests.len()), ..Sent::default() },
    };
    let mut extras = reaction.extras.iter().peekable();
    for (index, request) in requests.iter().enumerate() {
        biller.advance(index);
        let has_extra = extras.peek().is_some_and(|extra| extra.request == index);
        if !has_extra && reaction.unsent.binary_search(&index).is_ok() {
            biller.walk.skip();
            continue;
        }
        biller.bill(index, request);
        if reaction.rereads {
            biller.reread(index, request);
        }
        while let Some(extra) = extras.next_if(|extra| extra.request == index) {
            biller.take(extra.clone(), request);
        }
    }
    // Nothing tells an idle agent that no request will follow.
    biller.keep_alive(Duration::MAX);
    biller.sent
}

/// A request with another bill, and without its content.
pub(super) fn billed_as(request: &Request, usage: Usage) -> Request {
    let Request { time, interrupted, .. } = *request;
    let (model, service) = (request.model.clone(), request.service.clone());
    Request { model, service, time, usage, interrupted, ..Request::default() }
}

/// A request that the log does not hold, sent as the one beside it was.
fn added(beside: &Request, usage: Usage) -> Request {
    Request {
        service: beside.service.without_fees(),
        interrupted: false,
        ..billed_as(beside, usage)
    }
}

/// It has no time, so that it is not taken for the agent's return after a pause.
fn side_call(beside: &Request, usage: Usage) -> Request {
    Request { time: None, ..added(beside, usage) }
}

impl Biller<'_, '_, '_> {
    fn advance(&mut self, request: usize) {
        let added = self.walk.advance();
        self.held.truncate(self.held.partition_point(|(slot, _)| *slot < added.start));
        self.masked = self.masked.min(self.held.len());
        if let Ok(found) = self.replay.heads.binary_search_by_key(&request, |(from, _)| *from) {
            for (slot, swap) in self.replay.heads[found].1.iter().enumerate() {
                self.walk.resize(slot, swap.removed, swap.added);
            }
        }
        self.unanswered = 0;
        for slot in added {
            match self.walk.slots()[slot] {
                Slot { role: Role::Assistant, .. } => self.unanswered = 0,
                Slot { block: Some(Block::Result(_)), .. } => {
                    if let Some((recorded, now)) = self.replay.results.when_new(self.recorded) {
                        self.walk.resize(slot, recorded, now);
                    }
                    self.held.push((slot, Held::Recorded(self.recorded)));
                    (self.recorded, self.unanswered) = (self.recorded + 1, self.unanswered + 1);
                }
                _ => {}
            }
        }
    }

    /// Bills a recorded request, after the refreshes and the summary that come before it.
    fn bill(&mut self, index: usize, request: &Request) {
        let refreshed = self.keep_alive(self.walk.idle());
        self.walk.keep_alive(refreshed);
        let is_cold = self.lifetime.is_some_and(|it| cache::has_expired(it, self.walk.idle()));
        self.mask(index, is_cold);
        let mut prompt = self.walk.bill(self.marks().as_deref());
        if self.compact(request, PromptState { tokens: prompt.prompt(), is_cold }) {
            let summarised = self.summarised(prompt);
            let summary = Usage {
                input: summarised.input + self.replay.compactor.instruction_tokens(),
                output: self.replay.compaction.summary_tokens,
                ..summarised
            };
            self.sent.side_calls.push(side_call(request, summary));
            self.sent.compactions.push(index);
            prompt = self.walk.bill_added(self.marks().as_deref());
        }
        self.lifetime = Some(self.walk.lifetime());
        let Usage { output, reasoning, .. } = request.usage;
        self.sent.requests.push(billed_as(request, Usage { output, reasoning, ..prompt }));
    }

    /// Bills the refreshes in this much idle time, and gives the time until the last of them.
    fn keep_alive(&mut self, idle: Duration) -> Duration {
        let lifetime = self.lifetime.filter(|_| self.replay.thread.is_main);
        let refreshes =
            lifetime.and_then(|lifetime| self.replay.replayer.variant.refreshes(lifetime));
        let Some((refreshes, last)) = refreshes.zip(self.sent.requests.last()) else {
            return Duration::ZERO;
        };
        let (input, cache_read) = (last.usage.input, last.usage.prompt() - last.usage.input);
        let count = if cache_read > 0 { refreshes.within(idle) } else { 0 };
        let usage = Usage { input, cache_read, output: 1, ..Usage::default() };
        self.sent.side_calls.extend((0..count).map(|_| side_call(last, usage)));
        refreshes.every * count
    }

    /// What the request for a summary pays for of the prompt that passed the size. Claude Code
    /// sends the prompt before it, and marks the one before that.
    fn summarised(&self, prompt: Usage) -> Usage {
        let (Compactor::ClaudeCode, [.., earlier, last]) =
            (self.replay.compactor, &self.sent.requests[..])
        else {
            return prompt;
        };
        let cached = earlier.usage.prompt().min(last.usage.prompt() - last.usage.input);
        let cache_read = cached.min(prompt.cache_read).min(last.usage.cache_read);
        let (input, written) = (last.usage.prompt() - cached, cached - cache_read);
        let cache_write_long = if prompt.cache_write_long > 0 { written } else { 0 };
        let cache_write_short = written - cache_write_long;
        Usage { input, cache_read, cache_write_short, cache_write_long, ..prompt }
    }

    fn compact(&mut self, request: &Request, prompt: PromptState) -> bool {
        let ThreadReplay { replayer, compaction, largest_head, thread, .. } = self.replay;
        let last = self.sent.requests.last().map(|last| last.usage).unwrap_or_default();
        let tokens = match self.replay.compactor {
            Compactor::Codex => {
                let new: usize = request.input.iter().map(Block::bytes).sum();
                prompt.tokens.min(last.total() + (new / BYTES_PER_TOKEN) as u64)
            }
            Compactor::Gateway | Compactor::ClaudeCode => prompt.tokens,
        };
        if !replayer.levers.compacts(PromptState { tokens, ..prompt })
            || thread.thread.requests.len() < 2
        {
            return false;
        }
        let head = self.walk.head_tokens().min(*largest_head);
        let round = prompt.tokens.saturating_sub(last.prompt());
        let carried =
            compaction.carried_tokens + if self.replay.adds_last_round { round } else { 0 };
        if head + carried >= prompt.tokens {
            return false;
        }
        self.walk.compact(head, carried);
        self.held.clear();
        self.masked = 0;
        self.rereads = self.rereads.fract() + compaction.rereads;
        true
    }

    /// After a compaction, one file is read again before each reply until enough have been.
    fn reread(&mut self, index: usize, request: &Request) {
        if self.rereads >= 1.0 {
            self.rereads -= 1.0;
            let framing = Framing::of(&request.model);
            let call = ExtraCall {
                tokens: framing.call + PATH_TOKENS,
                result: framing.result + self.replay.compaction.reread_tokens,
                masked: None,
                purpose: Purpose::Reread,
            };
            self.take(ExtraRequest { request: index, calls: vec![call] }, request);
        }
    }

    fn mask(&mut self, request: usize, is_cold: bool) {
        let results = &self.replay.results;
        let bytes = |index: usize| match self.held[index].1 {
            Held::Recorded(index) => results.bytes(index),
            Held::Added(call) => call.result as usize * BYTES_PER_TOKEN,
        };
        let tokens = self.sent.requests.last().map_or(0, |last| last.usage.prompt());
        let covered = self.replay.replayer.levers.masked_count(&OldResults {
            count: self.held.len(),
            masked: self.masked,
            unanswered: self.unanswered,
            bytes: &bytes,
            prompt: PromptState { tokens, is_cold },
        });
        for &(slot, held) in self.held.iter().take(covered).skip(self.masked) {
            let sizes = match held {
                Held::Recorded(index) => {
                    let sizes = results.when_masked(index);
                    self.sent.maskings.extend(sizes.map(|_| (index, request)));
                    sizes
                }
                Held::Added(call) => call.masked.map(|now| (0, now)),
            };
            if let Some((recorded, now)) = sizes {
                self.walk.resize(slot, recorded, now);
            }
        }
        self.masked = self.masked.max(covered);
    }

    /// The extra calls are charged to the request that carries them, which sums to the same.
    fn take(&mut self, extra: ExtraRequest, request: &Request) {
        for call in &extra.calls {
            self.walk.add(&CALL, Role::Assistant, call.tokens);
        }
        for call in &extra.calls {
            let slot = self.walk.add(&RESULT, Role::User, call.result);
            self.held.push((slot, Held::Added(*call)));
        }
        self.unanswered = extra.calls.len();
        self.mask(extra.request, false);
        let output = extra.calls.iter().map(|call| call.tokens).sum();
        let usage = Usage { output, ..self.walk.bill_added(self.marks().as_deref()) };
        self.sent.requests.push(added(request, usage));
        self.sent.extras.push(extra);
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
