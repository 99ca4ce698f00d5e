//! Applies every lever to the requests of one trial, remembering what earlier ones were shown.

use std::collections::{BTreeSet, HashMap};

use poundwise_trace::{
    Block, Edit, Lifetime, Mark, Prompt, Provider, Role, Text, ToolCall, ToolDef, ToolResult,
};

use crate::{Api, Endpoint, Error, Lever, Levers, Rewrite, Turn};

#[derive(Debug, Clone, Default)]
pub(crate) struct Memory {
    pub(crate) triggered: BTreeSet<Lever>,
    /// By call id. Small servers reuse ids, so each holds every text that came with it.
    results: HashMap<String, Vec<Seen>>,
    main_model: Option<String>,
}

#[derive(Debug, Clone)]
struct Seen {
    received: Text,
    rewritten: Option<Rewrite>,
    masked: Option<Rewrite>,
}

impl Levers {
    /// Names the model whose requests `model` and `effort` change. The default is the model of the
    /// first request that offers tools, which leaves side calls and subagents' models alone.
    pub fn with_main_model(mut self, model: &str) -> Self {
        self.memory.main_model = Some(model.into());
        self
    }

    /// The changes to one request. A result is rewritten once and then looks the same on every
    /// later request.
    pub fn edits(&mut self, prompt: &Prompt) -> Result<Vec<Edit>, Error> {
        let mut edits = self.result_edits(prompt)?;
        let request_edits = [
            (Lever::PromptText, self.prompt_edits(&prompt.setup)),
            (Lever::Defer, Vec::from_iter(self.deferral.edit(&prompt.setup.tools))),
            (Lever::Breakpoints, Vec::from_iter(self.marks_edit(prompt))),
            (Lever::Lifetime, Vec::from_iter(self.lifetime_edit(prompt))),
        ];
        for (lever, changes) in request_edits.into_iter().chain(self.model_edits(prompt)) {
            // A side call may go to a model that would refuse the change.
            if !changes.is_empty() && self.obstacle(lever, prompt).is_none() {
                self.memory.triggered.insert(lever);
                edits.extend(changes);
            }
        }
        Ok(edits)
    }

    fn obstacle(&self, lever: Lever, prompt: &Prompt) -> Option<String> {
        let api =
            if prompt.provider == Provider::Anthropic { Api::Messages } else { Api::Responses };
        let is_main = self.memory.main_model.as_ref() == Some(&prompt.model);
        let model = self.variant.model.as_ref().filter(|_| is_main).unwrap_or(&prompt.model);
        self.variant.obstacle(lever, Endpoint { api, model })
    }

    fn result_edits(&mut self, prompt: &Prompt) -> Result<Vec<Edit>, Error> {
        if ![Lever::LineNumbers, Lever::Compress, Lever::Mask].iter().any(|&l| self.variant.sets(l))
        {
            return Ok(Vec::new());
        }
        if self.variant.history.mask.is_some() && prompt.held_messages > 0 {
            let problem =
                "can't edit history that the provider holds behind `previous_response_id`";
            return Err(Error::key("history.mask", problem));
        }
        let mut calls = HashMap::new();
        let mut results = Vec::new();
        let mut answered = 0;
        for (index, message) in prompt.messages.iter().enumerate() {
            for block in &message.blocks {
                match block {
                    Block::Call(call) => drop(calls.insert(call.id.as_str(), call)),
                    Block::Result(result) if index >= prompt.held_messages => {
                        results.push((calls.get(result.call_id.as_str()).copied(), result));
                    }
                    _ => {}
                }
            }
            if message.role == Role::Assistant {
                answered = results.len();
            }
        }
        let masked = self.masked_count(results.len(), results.len() - answered);
        if let Some(problem) = (masked > 0).then(|| self.obstacle(Lever::Mask, prompt)).flatten() {
            return Err(Error::key("history.mask", problem));
        }
        let mut uses = HashMap::<&str, usize>::new();
        results.iter().for_each(|(_, result)| *uses.entry(&result.call_id).or_default() += 1);
        let mut edits = Vec::new();
        for (index, (call, result)) in results.into_iter().enumerate() {
            let call_id = &result.call_id;
            let (text, original) =
                match self.shown(call, &prompt.setup.tools, result, index < masked)? {
                    Some(rewrite) => {
                        self.memory.triggered.extend(rewrite.levers);
                        (rewrite.text, rewrite.original)
                    }
                    // Edits find results that share an id by their order, so none may be skipped.
                    None if uses[call_id.as_str()] > 1 => (result.text.clone(), None),
                    None => continue,
                };
            edits.push(Edit::Result { call_id: call_id.clone(), text, original });
        }
        Ok(edits)
    }

    fn shown(
        &mut self,
        call: Option<&ToolCall>,
        tools: &[ToolDef],
        result: &ToolResult,
        is_masked: bool,
    ) -> Result<Option<Rewrite>, Error> {
        let mut same_id = self.memory.results.remove(&result.call_id).unwrap_or_default();
        let mut seen = match same_id.iter().position(|seen| seen.is(result)) {
            Some(index) => same_id.swap_remove(index),
            None => {
                let rewritten =
                    call.map_or(Ok(None), |call| self.rewrite_offered(call, tools, result))?;
                Seen { received: result.text.clone(), rewritten, masked: None }
            }
        };
        if is_masked && seen.masked.is_none() {
            seen.masked = self.mask(result);
        }
        let shown = seen.masked.as_ref().filter(|_| is_masked).or(seen.rewritten.as_ref());
        let shown = shown.filter(|shown| shown.text != result.text).cloned();
        same_id.push(seen);
        self.memory.results.insert(result.call_id.clone(), same_id);
        Ok(shown)
    }

    fn marks_edit(&self, prompt: &Prompt) -> Option<Edit> {
        let breakpoints = self.variant.cache.breakpoints?;
        let (tools, system) = (&prompt.setup.tools, &prompt.setup.system);
        let is_anthropic = prompt.provider == Provider::Anthropic;
        // OpenAI's marks go only on content, so its tools are cached with the system prompt.
        let last_tool = tools
            .iter()
            .rposition(|tool| is_anthropic && !tool.deferred && !self.defers(&tool.name));
        let last_system = system.iter().rposition(|text| !text.is_empty());
        let mut next_block =
            prompt.messages.iter().map(|message| message.blocks.len()).sum::<usize>();
        let turns = prompt.messages.iter().skip(prompt.held_messages).rev().map(|message| {
            next_block -= message.blocks.len();
            Turn::of(message.role, &message.blocks, next_block)
        });
        let usual = if is_anthropic { Lifetime::FiveMinutes } else { Lifetime::ThirtyMinutes };
        let asked = prompt.marks.last().map(|mark| mark.lifetime).or(prompt.lifetime);
        let lifetime = self.variant.cache.ttl.or(asked).unwrap_or(usual);
        let positions = breakpoints.positions(last_tool, last_system, turns);
        let marks: Vec<Mark> = positions.into_iter().map(|at| Mark { at, lifetime }).collect();
        // With no marks OpenAI still caches, unless the edit tells it not to.
        (marks != prompt.marks || (marks.is_empty() && !is_anthropic)).then_some(Edit::Marks(marks))
    }

    fn lifetime_edit(&self, prompt: &Prompt) -> Option<Edit> {
        let lifetime = self.variant.cache.ttl?;
        let differs = prompt.marks.iter().any(|mark| mark.lifetime != lifetime)
            || (prompt.provider == Provider::OpenAi && prompt.lifetime != Some(lifetime));
        differs.then_some(Edit::Lifetime(lifetime))
    }

    fn model_edits(&mut self, prompt: &Prompt) -> [(Lever, Vec<Edit>); 2] {
        if self.memory.main_model.is_none() && !prompt.setup.tools.is_empty() {
            self.memory.main_model = Some(prompt.model.clone());
        }
        let model = self.variant.model.as_deref().map(without_provider);
        let is_main = [self.memory.main_model.as_deref(), model].contains(&Some(&prompt.model));
        let model = model.filter(|model| is_main && *model != prompt.model);
        let effort = self
            .variant
            .effort
            .clone()
            .filter(|effort| is_main && prompt.effort.as_ref() != Some(effort));
        [
            (Lever::Model, Vec::from_iter(model.map(|model| Edit::Model(model.into())))),
            (Lever::Effort, Vec::from_iter(effort.map(Edit::Effort))),
        ]
    }
}

impl Seen {
    /// An agent that keeps what the gateway sent would hand back the rewritten text.
    fn is(&self, result: &ToolResult) -> bool {
        let mut shown = self.rewritten.iter().chain(&self.masked);
        self.received == result.text || shown.any(|rewrite| rewrite.text == result.text)
    }
}

/// An experiment names a model with its provider, which a request does not.
fn without_provider(model: &str) -> &str {
    let providers = ["anthropic/", "openai/", "playback/"];
    providers.iter().find_map(|provider| model.strip_prefix(provider)).unwrap_or(model)
}
