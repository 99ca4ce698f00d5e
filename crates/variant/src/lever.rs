//! The names of the levers.

use serde::{Serialize, Serializer};

use crate::Variant;
use crate::keys::is_default;

/// One thing that a variant can change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lever {
    /// `cache.breakpoints`.
    Breakpoints,
    /// `cache.ttl`.
    Lifetime,
    /// `tools.defer`, with `tools.namespaces` and `tools.search`.
    Defer,
    /// `view.line_numbers`.
    LineNumbers,
    /// `output.compress`.
    Compress,
    /// `prompt.replace`, or `prompt.remove_tokens`.
    PromptText,
    /// `history.mask`.
    Mask,
    /// `background.delivery`.
    Background,
    /// `subagents`.
    Subagents,
    /// `transport`.
    Transport,
    /// `model`.
    Model,
    /// `effort`.
    Effort,
    /// `agent`, `args`, `env`, `files` or `revision`.
    Harness,
}

impl Lever {
    pub(crate) const ALL: [Self; 13] = [
        Self::Breakpoints,
        Self::Lifetime,
        Self::Defer,
        Self::LineNumbers,
        Self::Compress,
        Self::PromptText,
        Self::Mask,
        Self::Background,
        Self::Subagents,
        Self::Transport,
        Self::Model,
        Self::Effort,
        Self::Harness,
    ];

    /// The lever's main key in a variant file.
    pub fn key(self) -> &'static str {
        match self {
            Self::Breakpoints => "cache.breakpoints",
            Self::Lifetime => "cache.ttl",
            Self::Defer => "tools.defer",
            Self::LineNumbers => "view.line_numbers",
            Self::Compress => "output.compress",
            Self::PromptText => "prompt.replace",
            Self::Mask => "history.mask",
            Self::Background => "background.delivery",
            Self::Subagents => "subagents",
            Self::Transport => "transport",
            Self::Model => "model",
            Self::Effort => "effort",
            Self::Harness => "agent",
        }
    }

    /// Whether the model reads exactly what it did before, so that success can't be affected.
    pub fn leaves_input_unchanged(self) -> bool {
        matches!(self, Self::Breakpoints | Self::Lifetime | Self::Transport)
    }
}

impl Serialize for Lever {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.key())
    }
}

impl Variant {
    /// The levers that this variant sets.
    pub fn levers(&self) -> Vec<Lever> {
        Lever::ALL.into_iter().filter(|&lever| self.sets(lever)).collect()
    }

    /// Whether this variant sets the lever.
    pub fn sets(&self, lever: Lever) -> bool {
        match lever {
            Lever::Breakpoints => self.cache.breakpoints.is_some(),
            Lever::Lifetime => self.cache.ttl.is_some(),
            Lever::Defer => !is_default(&self.tools),
            Lever::LineNumbers => self.view.line_numbers.is_some(),
            Lever::Compress => self.output.compress.is_some(),
            Lever::PromptText => !is_default(&self.prompt),
            Lever::Mask => self.history.mask.is_some(),
            Lever::Background => self.background.delivery.is_some(),
            Lever::Subagents => !is_default(&self.subagents),
            Lever::Transport => self.transport.is_some(),
            Lever::Model => self.model.is_some(),
            Lever::Effort => self.effort.is_some(),
            Lever::Harness => self.harness_key().is_some(),
        }
    }

    /// The first key that changes the harness itself.
    pub(crate) fn harness_key(&self) -> Option<&'static str> {
        let keys = [
            ("agent", self.agent.is_some()),
            ("args", !self.args.is_empty()),
            ("env", !self.env.is_empty()),
            ("files", !self.files.is_empty()),
            ("revision", self.revision.is_some()),
        ];
        keys.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
    }
}
