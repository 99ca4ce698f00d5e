//! Applies a trial's levers to the bytes of its requests.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use poundwise_trace::{Block, Edit, Original, Prompt, Text};
use poundwise_variant::{
    Compaction, Compress, Endpoint, Lever, Levers, Mode, ORIGINALS, PromptState, Refreshes, Variant,
};
use poundwise_wire::{Api, History, Parts, Request};

use crate::context::{Context, Cut, Point, summarised_tokens};
use crate::outgoing::{Outgoing, Purpose};
use crate::record::same_text;
use crate::secrets::Secrets;
use crate::{Error, Settings, Stopped};

pub(crate) struct Rewriter {
    pub variant: Variant,
    pub levers: Levers,
    pub history: History,
    /// It is kept only for the levers that ask for it.
    pub context: Option<Context>,
    pub parts: Parts,
    /// Whether the provider has answered without the clearing that it was asked for.
    pub provider_ignores_clearing: bool,
    originals: Option<PathBuf>,
    saved: HashSet<String>,
    secrets: Arc<Secrets>,
}

/// What is to be sent.
pub(crate) struct Rewritten {
    pub body: Bytes,
    pub outgoing: Outgoing,
    /// Set if this is the request for a summary, which must come before the agent's own.
    pub summarises: Option<Cut>,
}

pub(crate) enum Refusal {
    /// This one request can't be forwarded.
    Request(String),
    /// The trial can't go on.
    Stop(Stopped),
}

fn lever_failed(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Refusal {
    Refusal::Stop(Stopped::Lever(error.into().into()))
}

impl Rewriter {
    pub fn new(settings: &Settings, secrets: Arc<Secrets>) -> Result<Self, Error> {
        let (variant, originals) = (&settings.variant, settings.originals.as_ref());
        let folder = originals.map_or(ORIGINALS, |originals| &originals.for_agent);
        let mut levers = Levers::new(variant, folder)?;
        if let Some(model) = &settings.main_model {
            levers = levers.with_main_model(model);
        }
        Ok(Self {
            variant: variant.clone(),
            levers,
            history: History::default(),
            context: variant
                .levers()
                .into_iter()
                .any(Lever::needs_whole_history)
                .then(Context::default),
            parts: Parts::default(),
            provider_ignores_clearing: false,
            originals: originals.map(|originals| originals.on_host.clone()),
            saved: HashSet::new(),
            secrets,
        })
    }

    pub fn runs_programs(&self) -> bool {
        matches!(self.variant.output.compress, Some(Compress::Filter { .. }))
    }

    pub fn triggered(&self) -> BTreeSet<Lever> {
        self.levers.triggered().clone()
    }

    /// The body to send is `body` itself if it asks for usage and no lever changes it.
    pub fn rewrite(
        &mut self,
        api: Api,
        edits_context: bool,
        body: Bytes,
        now: Duration,
        may_compact: bool,
    ) -> Result<Rewritten, Refusal> {
        let mut request = Request::parse_in(api, &body, &mut self.history)
            .map_err(|error| Refusal::Request(error.to_string()))?;
        if request.field("background") == true {
            let why = "a response made in the background can't be metered; turn `background` off";
            return Err(Refusal::Request(why.into()));
        }
        self.check(&request)?;
        let cut = self.context.as_ref().and_then(|context| context.apply_summary(&mut request));
        let before = self.context.as_ref().and_then(|context| context.latest(request.prompt()));
        let last = before.map(|before| before.state(now)).unwrap_or_default();
        let can_clear = edits_context && !self.provider_ignores_clearing;
        let edits =
            self.levers.edits_after(request.prompt(), last, can_clear).map_err(lever_failed)?;
        for edit in &edits {
            if let Edit::Result { original: Some(original), .. } = edit {
                self.save(original)?;
            }
        }
        let received: Vec<Text> = result_texts(request.prompt()).cloned().collect();
        request.apply(&edits).map_err(lever_failed)?;
        let point = self.context.as_mut().map(|context| context.note(&mut request, before, now));
        let prompt = request.prompt();
        let may_compact = may_compact && cut.is_some() && self.variant.history.compact_at.is_some();
        let compacts = before
            .filter(|_| may_compact && !prompt.setup.tools.is_empty())
            .is_some_and(|before| {
                self.levers.compacts(PromptState { tokens: before.next_size(prompt), ..last })
                    && summarised_tokens(prompt) > Compaction::PLAYBACK.carried_tokens
            });
        if compacts {
            request.say(Compaction::INSTRUCTION);
            request.for_http();
            let (body, outgoing) = Outgoing::on_the_side(request, Purpose::Summary);
            return Ok(Rewritten { body, outgoing, summarises: cut });
        }
        let sent =
            if edits.is_empty() && point.is_none() { body.clone() } else { request.body().into() };
        let parts = self.parts.add(&request);
        let (body, mut outgoing) = Outgoing::new(request, sent, Purpose::Agent { parts, point });
        note_rewritten(&mut outgoing.prompt, received);
        outgoing.clearing = edits.into_iter().find(|edit| matches!(edit, Edit::ClearResults(_)));
        Ok(Rewritten { body, outgoing, summarises: None })
    }

    /// How the cache of a request is kept alive, if it is.
    pub fn refreshes(&self, point: &Point) -> Option<Refreshes> {
        let latest = self.context.as_ref()?.get(point).filter(|latest| latest.is_main)?;
        self.variant.refreshes(latest.lifetime)
    }

    /// Which API and model an outside agent uses is known for certain only from its requests.
    /// Side calls offer no tools, and may go to a model that the variant was not meant for.
    fn check(&self, request: &Request) -> Result<(), Refusal> {
        let is_held = request.history_is_missing() || request.previous_response_id().is_some();
        if let Some(lever) =
            self.variant.levers().into_iter().find(|lever| is_held && lever.needs_whole_history())
        {
            let key = lever.key();
            return Err(lever_failed(format!(
                "`{key}` can't reach the history behind `previous_response_id`"
            )));
        }
        if request.prompt().setup.tools.is_empty() {
            return Ok(());
        }
        let endpoint = Endpoint { api: request.api(), model: &request.prompt().model };
        self.variant.check(Mode::Builtin, Some(endpoint)).map_err(lever_failed)
    }

    fn save(&mut self, original: &Original) -> Result<(), Refusal> {
        if self.saved.contains(&original.path) {
            return Ok(());
        }
        let (Some(folder), Some(name)) = (&self.originals, Path::new(&original.path).file_name())
        else {
            return Err(lever_failed("it shortens results, but has no folder for their originals"));
        };
        let path = folder.join(name);
        let text = self.secrets.redact(&original.text);
        poundwise_files::replace(&path, false, |file| file.write_all(text.as_bytes())).map_err(
            |error| {
                let cause = Error::Write { path, cause: error };
                Refusal::Stop(Stopped::Storage(std::io::Error::other(cause).into()))
            },
        )?;
        self.saved.insert(original.path.clone());
        Ok(())
    }
}

fn result_texts(prompt: &Prompt) -> impl Iterator<Item = &Text> {
    prompt.blocks().filter_map(|block| match block {
        Block::Result(result) => Some(&result.text),
        _ => None,
    })
}

/// Keeps, beside each result that a lever changed, what the tool had answered.
fn note_rewritten(prompt: &mut Prompt, received: Vec<Text>) {
    let mut received = received.into_iter();
    for block in prompt.messages.iter_mut().flat_map(|message| &mut message.blocks) {
        if let Block::Result(result) = block {
            result.before_lever = received.next().filter(|text| !same_text(text, &result.text));
        }
    }
}
