//! Builds a trace from requests that each repeat their whole conversation.

mod roles;
mod strand;

use poundwise_billing::tokens;
use poundwise_trace::{Block, ModelUsage, Prompt, Request, Trace, Usage};

use crate::rewrite::Outgoing;
use strand::Strand;

/// What a provider may add to a prompt: its tool instructions, and the framing of messages.
const HIDDEN_TOKENS: u64 = 2_000;

/// The most that an image costs. One given by URL takes almost no bytes.
const IMAGE_TOKENS: u64 = 5_000;

#[derive(Default)]
pub(crate) struct Recorder {
    strands: Vec<Strand>,
    side_usage: Vec<ModelUsage>,
    estimated: bool,
}

impl Recorder {
    /// Adds a request to the thread that it continues, or starts a new one.
    pub fn add(
        &mut self,
        outgoing: Outgoing,
        request: Request,
        side_usage: Vec<ModelUsage>,
        is_estimate: bool,
    ) {
        let index = self.find(&outgoing.prompt).unwrap_or_else(|| {
            self.strands.push(Strand::default());
            self.strands.len() - 1
        });
        self.strands[index].extend(outgoing, request, is_estimate);
        self.side_usage.extend(side_usage);
        self.estimated |= is_estimate;
    }

    fn find(&self, prompt: &Prompt) -> Option<usize> {
        let blocks: Vec<&Block> = blocks(prompt).collect();
        let strands = self.strands.iter().enumerate();
        let related =
            strands.filter_map(|(index, strand)| Some((strand.closeness(prompt, &blocks)?, index)));
        related.max().map(|(_, index)| index)
    }

    /// An upper bound on a prompt's tokens, without the time that counting them would take. No
    /// token is shorter than a byte, and what an earlier request held was counted by the provider.
    pub fn most_prompt_tokens(&self, outgoing: &Outgoing) -> u64 {
        if outgoing.history_is_missing {
            return u64::MAX;
        }
        let prompt = &outgoing.prompt;
        let counted =
            self.find(prompt).and_then(|index| self.strands[index].counted_part(outgoing));
        let held =
            prompt.messages[..prompt.held_messages].iter().flat_map(|message| &message.blocks);
        let (tokens, known_blocks) = counted.unwrap_or_else(|| {
            let held: usize = held.flat_map(texts).map(|text| text.len()).sum();
            ((outgoing.bytes + held) as u64, 0)
        });
        let images =
            blocks(prompt).skip(known_blocks).filter(|block| matches!(block, Block::Other { .. }));
        let deferred = prompt.setup.tools.iter().filter(|tool| tool.deferred);
        let loadable: usize = deferred.map(|tool| tool.description.len() + tool.schema.len()).sum();
        tokens
            .saturating_add(HIDDEN_TOKENS + IMAGE_TOKENS * images.count() as u64 + loadable as u64)
    }

    pub fn requests(&self) -> usize {
        self.strands.iter().map(|strand| strand.thread.requests.len()).sum()
    }

    pub fn trace(&self) -> Trace {
        let threads = self.strands.iter().map(|strand| strand.thread.clone()).collect();
        Trace {
            threads: roles::assign(threads),
            unattributed: self.side_usage.clone(),
            estimated: self.estimated,
            ..Trace::default()
        }
    }
}

fn blocks(prompt: &Prompt) -> impl Iterator<Item = &Block> {
    prompt.messages.iter().flat_map(|message| &message.blocks)
}

fn texts(block: &Block) -> Option<std::borrow::Cow<'_, str>> {
    match block {
        Block::User { text } | Block::Assistant { text } | Block::Thinking { text } => {
            Some((&**text).into())
        }
        Block::Call(call) => Some(call.arguments.to_string().into()),
        Block::Result(result) => Some((&*result.text).into()),
        Block::Other { .. } => None,
    }
}

/// Counts the tokens of a reply that came without usage, as a Chat Completions stream does unless
/// the agent asks for it.
pub(crate) fn estimate(prompt: &Prompt, reply: &[Block]) -> Usage {
    let count = |block| texts(block).map_or(0, |text| tokens::count(&text));
    let tools = prompt.setup.tools.iter().flat_map(|tool| [&tool.description, &tool.schema]);
    let setup: u64 = tools.chain(&prompt.setup.system).map(|text| tokens::count(text)).sum();
    let input = setup + blocks(prompt).map(count).sum::<u64>();
    Usage { input, output: reply.iter().map(count).sum(), ..Usage::default() }
}
