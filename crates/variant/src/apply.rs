//! Applies a variant's levers to the requests of one run, remembering what earlier ones were shown.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use poundwise_billing::ModelName;
use poundwise_trace::{
    Block, Edit, Original, Prompt, Role, Setup, Text, ToolCall, ToolDef, ToolResult, shell,
};
use rustc_hash::FxHashMap;

use crate::levers::mask;
use crate::{
    Changes, Class, Endpoint, Error, Lever, OldResults, Payload, PromptState, Variant, notice,
    refuse,
};

/// A variant made ready to apply. The gateway holds one for each trial.
#[derive(Debug, Clone)]
pub struct Levers {
    variant: Variant,
    set: Vec<Lever>,
    originals: String,
    triggered: BTreeSet<Lever>,
    /// By call id. Small servers reuse ids, so each holds every text that came with it.
    results: FxHashMap<String, Vec<Arc<Seen>>>,
    main_model: Option<String>,
}

/// A tool result's new text.
#[derive(Debug, Clone, PartialEq)]
pub struct Rewrite {
    /// The whole new text, envelope included.
    pub text: Text,
    /// The payload to store. `None` means that nothing was hidden.
    pub original: Option<Original>,
    /// The levers that changed it.
    pub levers: Vec<Lever>,
}

#[derive(Debug)]
struct Seen {
    received: Text,
    rewritten: Option<Rewrite>,
    masked: OnceLock<Option<Rewrite>>,
}

impl Levers {
    /// `originals` is the folder of saved originals as the agent sees it, such as
    /// [`ORIGINALS`](crate::ORIGINALS).
    pub fn new(variant: &Variant, originals: &str) -> Result<Self, Error> {
        variant.check_values()?;
        let (triggered, results, main_model) = Default::default();
        let (variant, set, originals) = (variant.clone(), variant.levers(), originals.into());
        Ok(Self { variant, set, originals, triggered, results, main_model })
    }

    /// Names the model whose requests `model` and `effort` change. The default is the model of the
    /// first request that offers tools, which leaves side calls and subagents' models alone.
    pub fn with_main_model(self, model: &str) -> Self {
        Self { main_model: Some(model.into()), ..self }
    }

    /// The levers that have changed a request given to [`Self::edits`].
    pub fn triggered(&self) -> &BTreeSet<Lever> {
        &self.triggered
    }

    /// Notes that a lever has acted in another way than by an edit.
    pub fn trigger(&mut self, lever: Lever) {
        self.triggered.insert(lever);
    }

    /// The changes to one request. A result is rewritten once and then looks the same on every
    /// later request.
    pub fn edits(&mut self, prompt: &Prompt) -> Result<Vec<Edit>, Error> {
        self.edits_after(prompt, PromptState::default(), false)
    }

    /// Like [`Self::edits`], given what was billed for the conversation's last request and whether
    /// its cache has expired since, and whether the provider `can_clear` results by itself.
    pub fn edits_after(
        &mut self,
        prompt: &Prompt,
        last: PromptState,
        can_clear: bool,
    ) -> Result<Vec<Edit>, Error> {
        if self.main_model.is_none() && !prompt.setup.tools.is_empty() {
            self.main_model = Some(prompt.model.clone());
        }
        let mut edits = self.result_edits(prompt, last, can_clear)?;
        for &lever in &self.set {
            let changes = match lever.changes() {
                Changes::Setup(edits) => edits(&self.variant, &prompt.setup),
                Changes::MainModel(_) if !self.is_main(prompt) => continue,
                Changes::Cache(edit) | Changes::MainModel(edit) => {
                    Vec::from_iter(edit(&self.variant, prompt))
                }
                Changes::NewResults(_)
                | Changes::OldResults(_)
                | Changes::Conversation(_)
                | Changes::IdleTime(_)
                | Changes::Agent(_) => continue,
            };
            // A side call may go to a model that would refuse the change.
            if !changes.is_empty() && self.obstacle(lever, prompt).is_none() {
                self.triggered.insert(lever);
                edits.extend(changes);
            }
        }
        Ok(edits)
    }

    /// The changes to the tools and the system prompt.
    pub fn setup_edits(&self, setup: &Setup) -> Vec<Edit> {
        let edits = self.set.iter().map(|lever| match lever.changes() {
            Changes::Setup(edits) => edits(&self.variant, setup),
            _ => Vec::new(),
        });
        edits.flatten().collect()
    }

    /// What the levers make of a new result, if they change it. The request's `tools`, if they are
    /// known, can settle a doubt.
    ///
    /// Only an outside filter can fail, and it blocks while it runs.
    pub fn rewrite(
        &self,
        call: &ToolCall,
        tools: &[ToolDef],
        result: &ToolResult,
    ) -> Result<Option<Rewrite>, Error> {
        let applies =
            self.set.iter().any(|lever| matches!(lever.changes(), Changes::NewResults(_)));
        let text = (applies && is_fresh(call, result)).then(|| result.payload_text());
        let Some(mut text) = text.flatten() else { return Ok(None) };
        let kind = self.variant.tools.kinds.of(&call.name).filter(|kind| *kind != call.kind);
        let declared = kind.map(|kind| ToolCall { kind, ..call.clone() });
        let call = declared.as_ref().unwrap_or(call);
        let tool = tools.iter().find(|tool| tool.name == call.name);
        let (mut levers, mut original) = (Vec::new(), None);
        for &lever in &self.set {
            let Changes::NewResults(shorten) = lever.changes() else { continue };
            // A second change of form could mistake the file's own text for what it removes.
            if result.before_lever.is_some() && lever.class() < Class::Hides {
                continue;
            }
            let payload = Payload { text: &text, call, tool, originals: &self.originals };
            let Some(shortened) = shorten(&self.variant, &payload)? else { continue };
            original = shortened.saved_as.map(|path| notice::original(path, &text, result));
            text = shortened.text.into();
            levers.push(lever);
            // A result points to one original.
            if original.is_some() {
                break;
            }
        }
        let text = (!levers.is_empty()).then(|| result.with_payload(&text)).flatten();
        Ok(text.map(|text| Rewrite { text: text.into(), original, levers }))
    }

    /// The lever that masks old results, if there is one.
    pub fn masking(&self) -> Option<Lever> {
        self.set.iter().copied().find(|lever| matches!(lever.changes(), Changes::OldResults(_)))
    }

    /// How many of a prompt's oldest tool results are masked from now on.
    pub fn masked_count(&self, old: &OldResults) -> usize {
        match self.masking().map(Lever::changes) {
            Some(Changes::OldResults(count)) => count(&self.variant, old),
            _ => 0,
        }
    }

    /// Whether the conversation is summarised before a prompt like this is sent.
    pub fn compacts(&self, prompt: PromptState) -> bool {
        let mut changes = self.set.iter().map(|lever| lever.changes());
        changes
            .any(|of| matches!(of, Changes::Conversation(is_due) if is_due(&self.variant, prompt)))
    }

    /// What stands in for a masked result, unless that would be no shorter than the text that was
    /// first `shown` for it.
    pub fn mask(&self, result: &ToolResult, shown: &str) -> Option<Rewrite> {
        let (text, original) = mask::placeholder(result, &self.originals)?;
        let levers = Vec::from_iter(self.masking());
        (text.len() < shown.len()).then_some(Rewrite { text, original: Some(original), levers })
    }

    /// An agent may spell a model otherwise than it was told it.
    fn is_main(&self, prompt: &Prompt) -> bool {
        let asked = ModelName::new(&prompt.model);
        let mut names =
            [self.main_model.as_deref(), self.variant.main_model()].into_iter().flatten();
        names.any(|name| ModelName::new(name).undated() == asked.undated())
    }

    fn obstacle(&self, lever: Lever, prompt: &Prompt) -> Option<String> {
        let model = self.variant.main_model().filter(|_| self.is_main(prompt));
        let endpoint = Endpoint::of(prompt.provider, model.unwrap_or(&prompt.model));
        (lever.definition().obstacle)(&self.variant, endpoint)
    }

    fn result_edits(
        &mut self,
        prompt: &Prompt,
        last: PromptState,
        can_clear: bool,
    ) -> Result<Vec<Edit>, Error> {
        if !self.set.iter().any(|lever| lever.changes().is_of_results()) {
            return Ok(Vec::new());
        }
        let mut calls = FxHashMap::default();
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
        let seen =
            results.iter().map(|(call, result)| self.seen(*call, &prompt.setup.tools, result));
        let seen: Vec<Arc<Seen>> = seen.collect::<Result<_, _>>()?;
        let masked = self.masked_count(&OldResults {
            count: seen.len(),
            masked: seen
                .iter()
                .take_while(|seen| seen.masked.get().is_some())
                .count()
                .min(answered),
            unanswered: seen.len() - answered,
            bytes: &|index| seen[index].first_shown().len(),
            prompt: last,
        });
        if let Some(lever) = self.masking() {
            let held = "can't edit history that the provider holds behind `previous_response_id`";
            refuse(prompt.held_messages > 0, lever.key(), held)?;
            if let Some(problem) = self.obstacle(lever, prompt).filter(|_| masked > 0) {
                return Err(Error::key(lever.key(), problem));
            }
        }
        let mut uses = FxHashMap::<&str, usize>::default();
        results.iter().for_each(|(_, result)| *uses.entry(&result.call_id).or_default() += 1);
        let by_provider = can_clear && masked > 0 && self.variant.clears_by_provider(&prompt.model);
        let mut edits = Vec::from_iter(by_provider.then_some(Edit::ClearResults(masked)));
        for (index, ((_, result), seen)) in results.into_iter().zip(&seen).enumerate() {
            let mask =
                || seen.masked.get_or_init(|| self.mask(result, seen.first_shown())).as_ref();
            let shown = (index < masked).then(mask).flatten().filter(|_| !by_provider);
            let shown = shown.or(seen.rewritten.as_ref());
            let (text, original) = match shown.filter(|shown| shown.text != result.text) {
                Some(shown) => {
                    self.triggered.extend(&shown.levers);
                    (shown.text.clone(), shown.original.clone())
                }
                // Edits find results that share an id by their order, so none may be skipped.
                None if uses[result.call_id.as_str()] > 1 => (result.text.clone(), None),
                None => continue,
            };
            edits.push(Edit::Result { call_id: result.call_id.clone(), text, original });
        }
        Ok(edits)
    }

    /// What is remembered of a result, which is rewritten here if it is new.
    fn seen(
        &mut self,
        call: Option<&ToolCall>,
        tools: &[ToolDef],
        result: &ToolResult,
    ) -> Result<Arc<Seen>, Error> {
        let mut same_id = self.results.get(&result.call_id).into_iter().flatten();
        if let Some(seen) = same_id.find(|seen| seen.is(result)) {
            return Ok(Arc::clone(seen));
        }
        let rewritten = call.map_or(Ok(None), |call| self.rewrite(call, tools, result))?;
        let seen =
            Arc::new(Seen { received: result.text.clone(), rewritten, masked: OnceLock::new() });
        self.results.entry(result.call_id.clone()).or_default().push(Arc::clone(&seen));
        Ok(seen)
    }
}

impl Seen {
    fn first_shown(&self) -> &str {
        self.rewritten.as_ref().map_or(&self.received, |new| &new.text)
    }

    /// An agent that keeps what the gateway sent would hand back the rewritten text.
    fn is(&self, result: &ToolResult) -> bool {
        let mut shown = self.rewritten.iter().chain(self.masked.get().into_iter().flatten());
        // `==` reads all of two texts even where they are one allocation.
        Arc::ptr_eq(&self.received, &result.text)
            || self.received == result.text
            || shown.any(|rewrite| rewrite.text == result.text)
    }
}

/// Whether levers may change this result: it hides nothing yet, is no saved original, and loads no tool.
fn is_fresh(call: &ToolCall, result: &ToolResult) -> bool {
    result.loaded_tools.is_empty()
        && notice::saved_original(&result.text).is_none()
        && !shell::opens_saved_original(call)
}
