//! Builds a trace from requests that each repeat their whole conversation.

mod conversation;
mod roles;

use std::sync::Arc;

use poundwise_trace::capture::Capture;
use poundwise_trace::{Block, ModelUsage, Prompt, Request, Text, Trace, Usage};

use crate::outgoing::{Counted, Outgoing, Purpose};
use crate::way::Way;
use conversation::{Conversation, Fit};

/// Which conversation a request is in, and which of its requests it is.
pub(crate) type Place = (usize, usize);

#[derive(Default)]
pub(crate) struct Recorder {
    conversations: Vec<Conversation>,
    side_usage: Vec<ModelUsage>,
    estimated: bool,
    /// Where the agent's requests went, and with which features of the API.
    capture: Option<Capture>,
}

impl Recorder {
    /// Adds a request to the thread that it continues, or starts a new one.
    pub fn add(
        &mut self,
        outgoing: Outgoing,
        request: Request,
        side_usage: Vec<ModelUsage>,
        is_estimate: bool,
    ) -> Place {
        let mut found = self.find(&outgoing.prompt);
        if !outgoing.is_agents() {
            if let (Some((index, _)), Purpose::Summary) = (found, &outgoing.purpose) {
                self.conversations[index].note_summary(&request.output);
            }
            let is_ours = |conversation: &Conversation| conversation.thread.role.is_some();
            found =
                self.conversations.iter().position(is_ours).map(|index| (index, Fit::default()));
        }
        let (index, fit) = found.unwrap_or_else(|| {
            self.conversations.push(Conversation::default());
            (self.conversations.len() - 1, Fit::default())
        });
        self.conversations[index].extend(outgoing, fit, request, is_estimate);
        self.side_usage.extend(side_usage);
        self.estimated |= is_estimate;
        (index, self.conversations[index].thread.requests.len() - 1)
    }

    /// Notes where a request of the agent's goes. A side call's headers don't replace the others'.
    pub fn note_way(&mut self, way: &Way, outgoing: &Outgoing) {
        if self.capture.is_some() && outgoing.prompt.setup.tools.is_empty() {
            return;
        }
        let header = |name: &str| {
            let values = way.headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
            // A login's feature would be refused with a key.
            let features = Vec::from_iter(
                values
                    .flat_map(|value| value.split(','))
                    .filter(|feature| !feature.contains("oauth")),
            );
            (!features.is_empty()).then(|| (name.to_owned(), features.join(",")))
        };
        let headers =
            ["anthropic-beta", "anthropic-version"].into_iter().filter_map(header).collect();
        self.capture = Some(Capture { host: way.upstream.host(), headers, parts: Vec::new() });
    }

    /// Gives a request a better estimate of its usage.
    pub fn revise(&mut self, (conversation, request): Place, usage: Usage) {
        self.conversations[conversation].thread.requests[request].usage = usage;
    }

    /// The conversation that a prompt fits best. Of equals, it is the newest.
    fn find(&self, prompt: &Prompt) -> Option<(usize, Fit)> {
        let blocks: Vec<&Block> = prompt.blocks().collect();
        let conversations = self.conversations.iter().enumerate();
        let related = conversations
            .filter_map(|(index, conversation)| Some((index, conversation.fit(prompt, &blocks)?)));
        related.max_by_key(|(_, fit)| *fit)
    }

    /// The start of a prompt that the provider has counted already, if there is one.
    pub fn counted_part(&self, outgoing: &Outgoing) -> Option<Counted> {
        let (index, fit) = self.find(&outgoing.prompt)?;
        self.conversations[index].counted_part(outgoing, fit)
    }

    pub fn requests(&self) -> usize {
        self.conversations.iter().map(|conversation| conversation.thread.requests.len()).sum()
    }

    pub fn trace(&self) -> Trace {
        let threads =
            self.conversations.iter().map(|conversation| conversation.thread.clone()).collect();
        Trace {
            threads: roles::assign(threads),
            unattributed: self.side_usage.clone(),
            estimated: self.estimated,
            capture: self.capture.clone(),
            ..Trace::default()
        }
    }
}

/// Whether two texts are equal. Those that a request repeats are mostly one and the same, which
/// `==` does not look for.
pub(crate) fn same_text(one: &Text, other: &Text) -> bool {
    Arc::ptr_eq(one, other) || one == other
}
