//! One attempt's model: checks a request, plays the next step, and bills it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use poundwise_billing::Prices;
use poundwise_billing::cache::Meter;
use poundwise_billing::tokens::Counter;
use poundwise_trace::{Block, Edit, Lifetime, Mark, Message, Position, Prompt, Role, Usage};
use poundwise_wire::{Api, Assembler, Clock, Failure, History, Request};

use crate::offer::OfferedTools;
use crate::player::{OffScript, Player, Turn};
use crate::render::{self, Answer, Draft};
use crate::rules::Transport;
use crate::{Fault, FaultKind, Script, rules};

/// How far the virtual clock moves with each request.
const TICK: Duration = Duration::from_secs(10);

pub(crate) struct Model {
    player: Player,
    faults: Vec<Fault>,
    /// Makes reply ids unique among attempts, for log readers drop a reply that they have seen.
    name: String,
    requests: u32,
    meter: Meter,
    /// The time that its requests have taken.
    busy: Duration,
    pub clock: Clock,
    history: History,
    stored: HashSet<String>,
    /// Why the script could not be followed.
    pub problem: Option<OffScript>,
}

impl Model {
    pub fn new(name: String, script: Script, originals: Option<PathBuf>) -> Self {
        Self {
            faults: script.faults.clone(),
            player: Player::new(script, originals),
            name,
            requests: 0,
            meter: Meter::default(),
            busy: Duration::ZERO,
            clock: Clock::default(),
            history: History::default(),
            stored: HashSet::new(),
            problem: None,
        }
    }

    pub fn count_tokens(&mut self, api: Api, body: &[u8]) -> Result<u64, Failure> {
        let request = Request::parse_in(api, body, &mut self.history).map_err(rules::invalid)?;
        Ok(self.meter.size(&self.as_seen(&request)))
    }

    pub fn answer(
        &mut self,
        api: Api,
        body: &[u8],
        transport: Transport,
    ) -> Result<Answer, Failure> {
        let fault = self.next_fault(api, transport)?;
        let request = Request::parse_in(api, body, &mut self.history).map_err(rules::invalid)?;
        let (cleared, seen) = (request.cleared_results(), self.as_seen(&request));
        self.check(&request, &seen, transport)?;
        let offer = OfferedTools { prompt: request.prompt(), forms: request.tool_forms() };
        let only_warms = request.max_output() == Some(0);
        let turn =
            if only_warms { Ok(Turn::default()) } else { self.player.next_turn(offer, &seen) };
        let turn = turn.map_err(|problem| {
            rules::invalid(format!("Playback: {}", self.problem.insert(problem)))
        })?;
        // A gateway that shares the clock has taken the pause already.
        self.clock.skip(self.clock.take_pause());
        self.busy += TICK;
        let id = format!("pb{}{}", self.name, self.requests);
        let mut draft =
            Draft { api, id, offer, turn, usage: Usage::default(), is_cut_off: false, cleared };
        let blocks = write(&mut draft, request.max_output());
        draft.usage += self.bill(&request, &seen, &blocks);
        self.clock.pause(Duration::from_secs(draft.turn.idle_seconds.into()));
        let native = render::native(&draft);
        if let (Api::Responses, Some(id)) = (api, native["id"].as_str()) {
            self.history.remember(id, request.link(), &blocks);
            if request.field("store") != false {
                self.stored.insert(id.to_owned());
            }
        }
        let with_usage = request.field("stream_options")["include_usage"] == true;
        Ok(Answer { api, native, streams: request.streams(), with_usage, fault })
    }

    fn next_fault(&mut self, api: Api, transport: Transport) -> Result<Option<FaultKind>, Failure> {
        self.requests += 1;
        let fault = self.faults.iter().find(|fault| fault.requests.contains(&self.requests));
        let kind = fault.map(|fault| fault.kind);
        if let (Some(FaultKind::SocketLimit), Transport::Socket { .. }) = (kind, transport) {
            let message = "Playback: this WebSocket has reached its time limit; connect again";
            return Err(Failure::new(400, "websocket_connection_limit_reached", message));
        }
        kind.and_then(|kind| kind.refusal(api)).map_or(Ok(kind), Err)
    }

    /// The prompt as the model reads it: without the results that the provider clears, and with the
    /// summary that it has encrypted.
    fn as_seen<'r>(&self, request: &'r Request) -> Cow<'r, Prompt> {
        let is_summary =
            |block: &Block| matches!(block, Block::Other { name } if name == "compaction");
        let clearing = request.cleared_results().map(Edit::ClearResults);
        if clearing.is_none() && !request.prompt().blocks().any(is_summary) {
            return Cow::Borrowed(request.prompt());
        }
        let mut prompt = request.prompt().clone().edited(Vec::from_iter(clearing));
        let blocks = prompt.messages.iter_mut().flat_map(|message| &mut message.blocks);
        for block in blocks.filter(|block| is_summary(block)) {
            *block = Block::User { text: self.player.compacted.as_str().into() };
        }
        Cow::Owned(prompt)
    }

    fn check(
        &mut self,
        request: &Request,
        seen: &Prompt,
        transport: Transport,
    ) -> Result<(), Failure> {
        if let Some(id) = request.previous_response_id()
            && !self.stored.contains(id)
            && !matches!(transport, Transport::Socket { latest } if latest == Some(id))
        {
            let message = format!("Previous response with id '{id}' not found.");
            return Err(Failure::new(400, "previous_response_not_found", message));
        }
        rules::check(request, transport)?;
        let size = self.meter.size(seen);
        let window =
            Prices::bundled().get(&request.prompt().model).and_then(|price| price.max_input_tokens);
        match window {
            Some(most) if size > most => {
                Err(rules::too_long(request.api(), &format!("{size} tokens > {most} maximum")))
            }
            _ => Ok(()),
        }
    }

    /// Bills the prompt. After a search of its own a provider samples again, and bills that too.
    fn bill(&mut self, request: &Request, seen: &Prompt, reply: &[Block]) -> Usage {
        let mut bill = |prompt: &Prompt| {
            let bill = if request.caches_explicitly() { Meter::bill_explicit } else { Meter::bill };
            bill(&mut self.meter, prompt, self.busy + self.clock.skipped())
        };
        let usage = bill(seen);
        let Some(last) = reply.iter().rposition(|block| matches!(block, Block::Result(_))) else {
            return usage;
        };
        let mut prompt = seen.clone();
        prompt.messages.push(Message { role: Role::Assistant, blocks: reply[..=last].to_vec() });
        if request.api() == Api::Messages && !prompt.marks.is_empty() {
            let at = Position::Block(prompt.blocks().count() - 1);
            prompt.marks.push(Mark { at, lifetime: Lifetime::FiveMinutes });
        }
        usage + bill(&prompt)
    }
}

/// Counts the reply's tokens, cuts it off if they pass `limit`, and gives its blocks.
fn write(draft: &mut Draft, limit: Option<u64>) -> Vec<Block> {
    let blocks = |draft: &Draft| {
        Assembler::whole(draft.api, render::native(draft).to_string().as_bytes()).blocks
    };
    let whole = blocks(draft);
    let counter = Counter::for_model(&draft.offer.prompt.model);
    let hidden = draft.turn.compaction.iter().map(|summary| counter.text(summary));
    draft.usage.output = whole.iter().map(|block| counter.block(block)).chain(hidden).sum();
    let thinking = whole.iter().find(|block| matches!(block, Block::Thinking { .. }));
    draft.usage.reasoning = thinking.map(|block| counter.block(block));
    let Some(limit) = limit.filter(|limit| draft.usage.output > *limit) else { return whole };
    let first_word = draft.turn.text.as_deref().and_then(|text| text.split_whitespace().next());
    draft.turn = Turn { text: first_word.map(str::to_owned), ..Turn::default() };
    (draft.usage, draft.is_cut_off) = (Usage { output: limit, ..Usage::default() }, true);
    blocks(draft)
}
