//! What the gateway remembers of each conversation, for the levers that act on its size or its
//! cache's age.
//!
//! An agent sends its whole history every time and knows nothing of what was done to it. So a
//! summary, once written, is put in place of the same messages in every later request.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use poundwise_billing::cache::has_expired;
use poundwise_billing::tokens::Counter;
use poundwise_billing::{ModelName, Regime};
use poundwise_trace::{Block, Lifetime, Prompt, Role, Usage};
use poundwise_variant::PromptState;
use poundwise_wire::Request;

/// How many calls pass before a model that gave no summary is asked again. Asking costs as much as
/// a step does.
const CALLS_BEFORE_ASKING_AGAIN: usize = 10;

/// A point in a conversation: how many calls lead up to it, and the last one's id. Before any call,
/// the opening words stand for that.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Point(usize, String);

/// A conversation's latest request.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Latest {
    /// When it was sent or its cache was last refreshed, by the session's clock.
    pub at: Duration,
    pub lifetime: Lifetime,
    pub usage: Usage,
    messages: usize,
    /// The size of the results in those messages, which changes when the past is edited.
    result_bytes: usize,
    /// The thinking in this many messages is bound to a past that has since been edited.
    stale_thinking: usize,
    /// Whether it is the user's own conversation, and not a subagent's or a side call.
    pub is_main: bool,
}

/// Which messages a summary will replace: those up to a point, and so many more.
#[derive(Debug, Clone)]
pub(crate) struct Cut(Point, usize);

#[derive(Default)]
pub(crate) struct Context {
    latest: HashMap<Point, Latest>,
    summaries: HashMap<Point, (usize, String)>,
    /// Where the model was asked for a summary, and did something else.
    declined: HashSet<Point>,
    /// The tools of the first request that offered any.
    main_tools: Vec<String>,
    hasher: RandomState,
}

impl Context {
    /// A prompt's points with their messages' indexes, newest first.
    fn points(&self, prompt: &Prompt) -> Vec<(Point, usize)> {
        let opening = prompt.messages[..opening(prompt)].iter().flat_map(|first| &first.blocks);
        let words =
            Vec::from_iter(opening.filter_map(|block| {
                if let Block::User { text } = block { Some(text) } else { None }
            }));
        let mut points = vec![(Point(0, self.hasher.hash_one(words).to_string()), 0)];
        for (index, message) in prompt.messages.iter().enumerate() {
            for block in &message.blocks {
                if let Block::Call(call) = block {
                    points.push((Point(points.len(), call.id.clone()), index));
                }
            }
        }
        points.reverse();
        points
    }

    /// Puts the conversation's summary, if it has one, in place of what it summarises. Gives what
    /// a new summary would replace, unless it is too soon to ask for one.
    pub fn apply_summary(&self, request: &mut Request) -> Option<Cut> {
        let (points, all) = (self.points(request.prompt()), request.prompt().messages.len());
        let summary =
            points.iter().find_map(|(point, index)| Some((index, self.summaries.get(point)?)));
        if let Some((index, (more, text))) =
            summary.filter(|(index, (more, _))| *index + more <= all)
        {
            request.replace_messages(opening(request.prompt())..index + more, text);
        }
        let mut recent = points.iter().take(CALLS_BEFORE_ASKING_AGAIN);
        let is_too_soon = recent.any(|(point, _)| self.declined.contains(point));
        (!is_too_soon).then(|| Cut(points[0].0.clone(), all - points[0].1))
    }

    pub fn add_summary(&mut self, Cut(point, more): Cut, text: String) {
        self.summaries.insert(point, (more, text));
    }

    pub fn note_declined(&mut self, Cut(point, _): Cut) {
        self.declined.insert(point);
    }

    /// The request that this prompt goes on from.
    pub fn latest(&self, prompt: &Prompt) -> Option<Latest> {
        self.points(prompt).iter().find_map(|(point, _)| self.latest.get(point)).copied()
    }

    /// Remembers a request whose levers have been applied. If they edited its past, the thinking
    /// that was bound to that past is removed, now and from then on.
    pub fn note(&mut self, request: &mut Request, before: Option<Latest>, now: Duration) -> Point {
        let prompt = request.prompt();
        let is_edited =
            before.is_some_and(|old| result_bytes(prompt, old.messages) != old.result_bytes);
        let (messages, binds) =
            (prompt.messages.len(), ModelName::new(&prompt.model).binds_thinking());
        let asked = prompt.marks.last().map(|mark| mark.lifetime).or(prompt.lifetime);
        let tools = prompt.setup.tools.iter().map(|tool| &tool.name);
        if self.main_tools.is_empty() {
            self.main_tools.extend(tools.clone().cloned());
        }
        let latest = Latest {
            is_main: tools.len() > 0
                && (before.is_some_and(|old| old.is_main) || tools.eq(&self.main_tools)),
            at: now,
            lifetime: asked.unwrap_or(Regime::of(&prompt.model).default_lifetime()),
            usage: before.map(|old| old.usage).unwrap_or_default(),
            messages,
            result_bytes: result_bytes(prompt, messages),
            stale_thinking: if is_edited && binds {
                messages
            } else {
                before.map_or(0, |old| old.stale_thinking)
            },
        };
        let point = self.points(prompt).swap_remove(0).0;
        if latest.stale_thinking > 0 {
            request.drop_thinking(latest.stale_thinking);
        }
        self.latest.insert(point.clone(), latest);
        point
    }

    pub fn get(&self, point: &Point) -> Option<Latest> {
        self.latest.get(point).copied()
    }

    pub fn note_bill(&mut self, point: &Point, usage: Usage) {
        self.latest.get_mut(point).into_iter().for_each(|latest| latest.usage = usage);
    }

    pub fn note_refresh(&mut self, point: &Point, now: Duration) {
        self.latest.get_mut(point).into_iter().for_each(|latest| latest.at = now);
    }
}

impl Latest {
    /// Its size as billed, and whether its cache is gone by now.
    pub fn state(&self, now: Duration) -> PromptState {
        let is_cold = has_expired(self.lifetime, now.saturating_sub(self.at));
        PromptState { tokens: self.usage.prompt(), is_cold }
    }

    /// The size of the prompt that follows it: its own, its reply, and an estimate of what is new.
    pub fn next_size(&self, prompt: &Prompt) -> u64 {
        let new =
            prompt.messages.iter().skip(self.messages).filter(|message| message.role == Role::User);
        let cleared =
            self.result_bytes.saturating_sub(result_bytes(prompt, self.messages)) as u64 / 4;
        (self.usage.total() + tokens(prompt, new.flat_map(|message| &message.blocks)))
            .saturating_sub(cleared)
    }
}

/// How many messages come before the model's first. They hold the task, and are never summarised.
fn opening(prompt: &Prompt) -> usize {
    prompt.messages.iter().take_while(|message| message.role != Role::Assistant).count()
}

/// The tokens that a summary would replace.
pub(crate) fn summarised_tokens(prompt: &Prompt) -> u64 {
    tokens(prompt, prompt.messages[opening(prompt)..].iter().flat_map(|message| &message.blocks))
}

fn tokens<'a>(prompt: &Prompt, blocks: impl Iterator<Item = &'a Block>) -> u64 {
    let counter = Counter::for_model(&prompt.model);
    blocks.map(|block| counter.block(block)).sum()
}

fn result_bytes(prompt: &Prompt, messages: usize) -> usize {
    let blocks = prompt.messages.iter().take(messages).flat_map(|message| &message.blocks);
    blocks.filter(|block| matches!(block, Block::Result(_))).map(Block::bytes).sum()
}
