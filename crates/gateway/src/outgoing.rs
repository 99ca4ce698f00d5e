//! A request as it is sent, and the most that it can cost.

use bytes::Bytes;
use poundwise_billing::cache::is_long;
use poundwise_billing::{ModelName, Price};
use poundwise_trace::{Block, Edit, Prompt, Provider, Service, ToolDef, Usage};
use poundwise_wire::{Api, Attachments, Link, Request};

use crate::context::Point;

/// A beta header can widen a model's window to this many tokens, whatever the price table says.
const LARGEST_WINDOW: u64 = 1_000_000;

/// The most tokens that a reply is taken to have when neither the request nor the price table says.
const LONGEST_REPLY: u64 = 128_000;

/// What a provider may add to a prompt: its tool instructions, and the framing of messages.
const HIDDEN_TOKENS: u64 = 2_000;

/// The most that an image costs on Claude, and on any model. GPT-4o mini's come to 48,169.
const IMAGE_TOKENS: [u64; 2] = [5_000, 50_000];

/// What is allowed for the results of one web search by the provider, and of all in one reply.
const SEARCH_TOKENS: [u64; 2] = [25_000, 200_000];

/// What is known of a request as it is sent.
pub(crate) struct Outgoing {
    pub api: Api,
    pub purpose: Purpose,
    pub prompt: Prompt,
    pub bytes: usize,
    pub attachments: Attachments,
    /// The tier, region and paid tools that it asks for.
    pub service: Service,
    pub max_output: Option<u64>,
    choices: u64,
    pub streams: bool,
    /// Whether it continues an earlier response, whose conversation it then leaves out.
    pub is_chained: bool,
    /// Whether the provider adds text that the gateway never saw.
    has_unseen_text: bool,
    pub link: Option<Link>,
    /// The WebSocket lane, which is empty by default.
    pub lane: String,
    /// The body before the gateway asked for usage in it, if it did.
    pub without_usage: Option<Bytes>,
    /// What the provider is asked to clear from the prompt.
    pub clearing: Option<Edit>,
}

/// Whose request it is.
pub(crate) enum Purpose {
    /// The agent's, with the numbers of its captured parts and its place in its conversation.
    Agent { parts: Vec<u32>, point: Option<Point> },
    /// The gateway's, for a compaction.
    Summary,
    /// The gateway's, to keep a cache alive.
    Refresh,
}

/// The start of a prompt, which the provider counted for an earlier request.
#[derive(Clone, Copy)]
pub(crate) struct Counted {
    /// That request's usage.
    pub usage: Usage,
    pub blocks: usize,
    /// Its size and its attachments, as far as the new request repeats them.
    pub bytes: usize,
    pub attachments: Attachments,
}

/// What tells the requests of one conversation, and the tries of one request, from others.
#[derive(Clone, PartialEq)]
pub(crate) struct Identity {
    opening: Option<Block>,
    blocks: usize,
    pub has_tools: bool,
}

impl Identity {
    /// An agent may put the time in its first message, so an equal length will do too.
    pub fn is_same_conversation(&self, other: &Self) -> bool {
        let is_as_long = self.blocks == other.blocks && (self.has_tools || self.blocks > 1);
        self.has_tools == other.has_tools && (is_as_long || self.opening == other.opening)
    }
}

impl Outgoing {
    /// `body` is the request's. It gives the body to send, which also asks for usage.
    pub fn new(mut request: Request, body: Bytes, purpose: Purpose) -> (Bytes, Self) {
        let (body, without_usage) = if request.ask_for_usage() {
            (request.body().into(), Some(body))
        } else {
            (body, None)
        };
        let outgoing = Self {
            api: request.api(),
            purpose,
            bytes: body.len(),
            attachments: request.attachments(),
            service: request.service(),
            max_output: request.max_output(),
            choices: request.choices(),
            streams: request.streams(),
            is_chained: request.previous_response_id().is_some(),
            has_unseen_text: request.history_is_missing() || request.lets_provider_fetch(),
            link: (request.api() == Api::Responses).then(|| request.link()),
            lane: request.field("stream_id").as_str().unwrap_or_default().to_owned(),
            without_usage,
            clearing: None,
            prompt: request.into_prompt(),
        };
        (body, outgoing)
    }

    /// A request of the gateway's own.
    pub fn on_the_side(request: Request, purpose: Purpose) -> (Bytes, Self) {
        let body = request.body().into();
        Self::new(request, body, purpose)
    }

    pub fn is_agents(&self) -> bool {
        matches!(self.purpose, Purpose::Agent { .. })
    }

    pub fn identity(&self) -> Identity {
        let Self { prompt, .. } = self;
        let (opening, blocks) = (prompt.blocks().next().cloned(), prompt.blocks().count());
        Identity { opening, blocks, has_tools: !prompt.setup.tools.is_empty() }
    }

    /// The most that the request can cost.
    pub fn worst_case(&self, price: &Price, counted: Option<Counted>) -> f64 {
        let lifetimes = self.prompt.marks.iter().map(|mark| mark.lifetime);
        let is_long = lifetimes.chain(self.prompt.lifetime).any(is_long);
        let window = price.max_input_tokens.unwrap_or(0).max(LARGEST_WINDOW);
        let tokens = self.most_prompt_tokens(counted).map_or(window, |most| most.min(window));
        price.worst_case(tokens, self.most_output(price), is_long)
    }

    pub fn most_output(&self, price: &Price) -> u64 {
        let each = price.max_output_tokens.unwrap_or(LONGEST_REPLY);
        self.max_output.unwrap_or(each.saturating_mul(self.choices))
    }

    /// An upper bound on the prompt's tokens, if there is one, without the time that counting them
    /// would take. No token is shorter than a byte, but a few bytes can name a whole book.
    pub fn most_prompt_tokens(&self, counted: Option<Counted>) -> Option<u64> {
        let earlier = counted.map(|counted| counted.attachments).unwrap_or_default();
        let Attachments { mut images, documents } = self.attachments;
        // Attachments that only the provider holds can't be told from text, unless it counted them.
        if counted.is_none() && self.is_chained {
            images +=
                self.prompt.blocks().filter(|b| matches!(b, Block::Other { .. })).count() as u64;
        }
        if self.has_unseen_text || documents > earlier.documents {
            return None;
        }
        let text = match counted {
            Some(part) => part.usage.total().saturating_add((self.bytes - part.bytes) as u64),
            None => (self.bytes + self.held_bytes()) as u64,
        };
        let is_claude = ModelName::new(&self.prompt.model).provider() == Some(Provider::Anthropic);
        let images = images.saturating_sub(earlier.images) * IMAGE_TOKENS[usize::from(!is_claude)];
        let found =
            self.service.web_searches.saturating_mul(SEARCH_TOKENS[0]).min(SEARCH_TOKENS[1]);
        let deferred = self.prompt.setup.tools.iter().filter(|tool| tool.deferred);
        let loadable: usize = deferred.map(tool_bytes).sum();
        Some(text.saturating_add(HIDDEN_TOKENS + images + found + loadable as u64))
    }

    /// At least the bytes of a prompt that the provider holds, and that its request leaves out. Any
    /// of the tools and system texts may be among them.
    fn held_bytes(&self) -> usize {
        if !self.is_chained {
            return 0;
        }
        let Prompt { setup, messages, held_messages, .. } = &self.prompt;
        let blocks = messages[..*held_messages].iter().flat_map(|message| &message.blocks);
        let system = setup.system.iter().map(|text| text.len());
        blocks.map(Block::bytes).chain(system).chain(setup.tools.iter().map(tool_bytes)).sum()
    }
}

fn tool_bytes(tool: &ToolDef) -> usize {
    tool.name.len() + tool.description.len() + tool.schema.len()
}
