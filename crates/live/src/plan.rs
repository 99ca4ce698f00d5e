//! What a live replay would walk, in what order and for how much. Nothing here costs money.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use poundwise_billing::{Prices, settled};
use poundwise_compare::Replayed;
use poundwise_import::Labelling;
use poundwise_results::schedule::rank;
use poundwise_results::{Caveat, Trial};
use poundwise_stats::MIN_UNITS;
use poundwise_trace::capture::Bodies;
use poundwise_trace::read::{self, Detail, Origins};
use poundwise_trace::{Api, SIDE_CALL, Thread, Trace};
use poundwise_variant::{Class, Endpoint, Mode, NamedVariant, Variant};

use crate::error::{Error, Unusable};
use crate::estimate::{Estimate, walking_cost, worst_case};
use crate::requests::{Requests, bare_name, is_captured, missing_tools};
use crate::server::ServerChoice;
use crate::setup::{Template, usual_api};

/// The name of the control.
pub(crate) const AS_RECORDED: &str = "as-recorded";

/// A longer thread is cut into stretches of about this many steps.
const STRETCH_STEPS: usize = 40;

/// What to replay, where, and for how much at most.
#[derive(Debug, Clone)]
pub struct Job<'a> {
    /// The logs, or folders to search for them.
    pub paths: &'a [PathBuf],
    /// Presets or variant files.
    pub variants: &'a [String],
    /// How to tell which runs were attempts at the same task.
    pub labelling: &'a Labelling,
    /// The prices.
    pub prices: &'a Prices,
    /// Where the requests go.
    pub server: ServerChoice,
    /// The most that may be spent.
    pub budget_usd: Option<f64>,
    /// It stops once each change in cost is known to within this much either way.
    pub precision: f64,
    /// Fixes the order in which runs are drawn.
    pub seed: u64,
    /// How many stretches are walked at once.
    pub jobs: usize,
}

/// A run that can be walked.
pub(crate) struct Run {
    /// Its place among the runs that were read.
    pub place: usize,
    pub recorded: Trial,
    pub api: Api,
    /// Its setup among the plan's, unless its requests were captured whole.
    pub template: Option<usize>,
    /// Each stretch's thread and steps, with what one arm should cost on it.
    pub stretches: Vec<(usize, Range<usize>, f64)>,
    /// What the budget must have left for its largest request to be sent.
    pub worst_case: f64,
}

/// One stretch of one run, which every arm walks.
#[derive(Debug, Clone)]
pub(crate) struct Draw {
    pub run: usize,
    pub stretch: usize,
    /// What the journal knows it by.
    pub name: String,
}

/// A live replay that is ready to run.
pub struct Plan<'a> {
    pub(crate) job: Job<'a>,
    /// The control, then the candidates.
    pub(crate) arms: Vec<NamedVariant>,
    pub(crate) runs: Vec<Run>,
    pub(crate) draws: Vec<Draw>,
    pub(crate) templates: Vec<Template>,
    pub(crate) origins: Origins,
    pub(crate) predicted: Vec<Replayed>,
    /// What it will cost, and what it rests on.
    pub estimate: Estimate,
}

/// What the first reading keeps of a run.
struct Outline {
    recorded: Trial,
    /// Its own first request, if the gateway recorded it.
    template: Option<Template>,
    is_captured: bool,
    tools: BTreeSet<String>,
}

impl<'a> Plan<'a> {
    /// Reads the logs, and leaves out each run that can't be rebuilt or may not be sent.
    pub async fn new(job: Job<'a>) -> Result<Self, Error> {
        let arms = arms(job.variants)?;
        let (outlines, skipped, origins) =
            read::map_logs_keeping(job.paths, Detail::Full, |trace| {
                Outline::of(&settled(trace), job.prices)
            })?;
        let warnings = skipped.iter().map(ToString::to_string).collect();
        let estimate = Estimate { budget_usd: job.budget_usd, warnings, ..Estimate::default() };
        let (runs, draws, templates, predicted) = Default::default();
        let mut plan = Self { job, arms, runs, draws, templates, origins, predicted, estimate };
        let chosen = plan.choose_templates(&outlines).await;
        plan.check_runs(outlines, &chosen)?;
        if plan.runs.is_empty() {
            return Err(Error::Nothing(plan.estimate.caveats.sentences().join(" ")));
        }
        plan.draw();
        plan.predict();
        Ok(plan)
    }

    /// For each run whose requests were not captured whole: its own first request, that of another
    /// trace which offers most of its tools, or that of its installed agent.
    async fn choose_templates(&mut self, outlines: &[Outline]) -> Vec<Option<usize>> {
        let (mut chosen, mut known) = (Vec::new(), BTreeMap::new());
        for (place, outline) in outlines.iter().enumerate() {
            let (agent, model) = outline.agent_and_model();
            let offered =
                |own: &Template| outline.tools.iter().filter(|tool| own.body.offers(tool)).count();
            let traces = outlines
                .iter()
                .zip(0..)
                .filter_map(|(other, place)| Some((other.template.as_ref()?, place)));
            let fitting = traces.filter(|(own, other)| {
                *other == place
                    || (own.body.api() == usual_api(agent, model)
                        && 2 * offered(own) > outline.tools.len())
            });
            let trace = (!outline.is_captured)
                .then(|| fitting.max_by_key(|(own, other)| (*other == place, offered(own))))
                .flatten();
            let key = trace.map(|(_, other)| other).ok_or((agent, model));
            if !outline.is_captured && !known.contains_key(&key) {
                let template = match trace {
                    Some((own, _)) => Some(own.clone()),
                    None => Template::of_installed(agent, model).await,
                };
                known.insert(key, template.is_some().then_some(self.templates.len()));
                self.templates.extend(template);
            }
            chosen.push(known.get(&key).copied().flatten().filter(|_| !outline.is_captured));
        }
        chosen
    }

    fn check_runs(
        &mut self,
        outlines: Vec<Outline>,
        chosen: &[Option<usize>],
    ) -> Result<(), Error> {
        let mut labelled = Vec::from_iter(outlines.iter().map(|outline| outline.recorded.clone()));
        self.estimate.warnings.extend(self.job.labelling.apply(&mut labelled)?);
        let labelled: BTreeMap<_, _> =
            labelled.into_iter().map(|row| (row.source.clone(), row)).collect();
        let hosts = [self.job.server.host(Api::Messages)?, self.job.server.host(Api::Responses)?];
        let row = |place: usize| labelled.get(&outlines[place].recorded.source);
        let checked = self.origins.map_again(
            |place| row(place).is_some(),
            |place, trace| {
                let recorded = row(place).cloned().unwrap_or_default();
                self.check(
                    &settled(trace),
                    Run {
                        place,
                        recorded,
                        api: Api::Chat,
                        template: chosen[place],
                        stretches: vec![],
                        worst_case: 0.0,
                    },
                    &hosts,
                )
            },
        );
        let mut notes = BTreeSet::new();
        for result in checked {
            match result {
                Ok((run, own)) => {
                    self.estimate
                        .hosts
                        .insert(hosts[usize::from(run.api != Api::Messages)].clone());
                    self.runs.push(run);
                    notes.extend(own);
                }
                Err(reason) => {
                    self.estimate.caveats.add(Caveat::LeftOut { reason: reason.to_string() })
                }
            }
        }
        self.estimate.warnings.extend(notes);
        Ok(())
    }

    /// Rebuilds the run's last requests, and cuts it into stretches. Also says what stood in for what.
    fn check(
        &self,
        trace: &Trace,
        mut run: Run,
        hosts: &[String; 2],
    ) -> Result<(Run, Vec<String>), Unusable> {
        let main = trace
            .threads
            .first()
            .filter(|main| !main.requests.is_empty() && main.blocks().next().is_some());
        let (main, mut notes) = (main.ok_or(Unusable::NoContent)?, Vec::new());
        let template = self.template_for(trace, &run)?;
        if let Some(Template { body, origin, .. }) = &template {
            notes.push(format!("the tools and the system prompt were taken from {origin}, and earlier reasoning and images are left out under every variant"));
            if !missing_tools(main, body).is_empty() {
                notes.push(
                    "tools that the logs call but don't define get stand-ins made from their calls"
                        .into(),
                );
            }
        }
        let is_walked = |thread: &Thread| {
            thread.role.as_deref() != Some(SIDE_CALL) && !thread.requests.is_empty()
        };
        let threads =
            trace.threads.iter().enumerate().take(if template.is_some() { 1 } else { usize::MAX });
        for (index, thread) in threads.filter(|(_, thread)| is_walked(thread)) {
            let requests = Requests::new(trace, thread, template.as_ref(), "")?;
            let last = requests.finish(requests.at(thread.requests.len() - 1)?, "", false)?;
            run.api = requests.api();
            let max_output = poundwise_wire::Request::parse(run.api, &last)?.max_output();
            run.worst_case = run.worst_case.max(worst_case(thread, max_output, self.job.prices));
            let endpoint = Endpoint { api: run.api, model: bare_name(&thread.requests[0].model) };
            for NamedVariant { name, variant } in &self.arms {
                variant
                    .check(Mode::AnyAgent, Some(endpoint))
                    .map_err(|fault| Unusable::Variant(name.clone(), fault))?;
            }
            for steps in self.stretches_of(thread) {
                run.stretches.push((
                    index,
                    steps.clone(),
                    walking_cost(thread, steps, self.job.prices)?,
                ));
            }
        }
        self.job.server.allows(trace, &hosts[usize::from(run.api != Api::Messages)])?;
        Ok((run, notes))
    }

    /// What stands in for a run's setup, unless its requests were captured whole.
    pub(crate) fn template_for(
        &self,
        trace: &Trace,
        run: &Run,
    ) -> Result<Option<Template>, Unusable> {
        let main = trace.threads.first().ok_or(Unusable::NoContent)?;
        if run.template.is_none() && is_captured(Bodies::of(trace).as_ref(), main) {
            return Ok(None);
        }
        let agent = trace.agent.as_deref().unwrap_or("the agent");
        let api = usual_api(agent, run.recorded.model.as_deref().unwrap_or_default());
        let template = run
            .template
            .map(|index| self.templates[index].clone())
            .or_else(|| Template::in_log(main, api));
        template.map(Some).ok_or_else(|| Unusable::NoSetup(agent.into()))
    }

    /// What a lever does to the past depends on all that came before, so then a thread stays whole.
    fn stretches_of(&self, thread: &Thread) -> impl Iterator<Item = Range<usize>> {
        let steps = thread.requests.len();
        let is_whole = self.arms.iter().any(|arm| arm.variant.edits_history());
        let parts = if is_whole { 1 } else { (steps / STRETCH_STEPS).max(1) };
        (0..parts).map(move |part| part * steps / parts..(part + 1) * steps / parts)
    }

    /// A seeded random order, with one stretch of every run before a second of any. Whatever comes
    /// first in it is a fair sample.
    pub(crate) fn draw(&mut self) {
        let mut draws = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let source = &run.recorded.source;
            let named =
                run.stretches.iter().enumerate().map(|(stretch, (thread, steps, _))| Draw {
                    run: index,
                    stretch,
                    name: format!("{source}#{thread}:{}-{}", steps.start + 1, steps.end),
                });
            let mut own = Vec::from_iter(named);
            own.sort_by_cached_key(|draw| rank(self.job.seed, &[&draw.name]));
            draws.extend(
                own.into_iter()
                    .enumerate()
                    .map(|(round, draw)| (round, rank(self.job.seed, &[source]), draw)),
            );
        }
        draws.sort_by_key(|(round, rank, _)| (*round, *rank));
        self.draws = draws.into_iter().map(|(.., draw)| draw).collect();
        let totals = Vec::from_iter(self.draws.iter().scan(0.0, |sum, draw| {
            *sum += self.cost_of(draw) * self.arms.len() as f64;
            Some(*sum)
        }));
        let steps =
            self.runs.iter().flat_map(|run| &run.stretches).map(|(_, steps, _)| steps.len());
        let needs = totals.iter().zip(&self.draws).scan(0.0, |worst, (total, draw)| {
            *worst = self.runs[draw.run].worst_case.max(*worst);
            Some(total + *worst)
        });
        let needs = Vec::from_iter(needs);
        let affordable =
            needs.partition_point(|need| self.job.budget_usd.is_none_or(|budget| *need <= budget));
        let estimate = &mut self.estimate;
        (estimate.runs, estimate.stretches) = (self.runs.len(), self.draws.len());
        estimate.requests = steps.sum::<usize>() * self.arms.len();
        estimate.estimated_cost_usd = totals.last().copied().unwrap_or_default();
        estimate.runs_in_budget = affordable.min(self.runs.len());
        estimate.least_budget_usd =
            needs.get(MIN_UNITS - 1).filter(|_| self.runs.len() >= MIN_UNITS).map(|it| it.ceil());
    }

    /// What one arm should cost on a stretch.
    pub(crate) fn cost_of(&self, draw: &Draw) -> f64 {
        self.runs[draw.run].stretches[draw.stretch].2
    }

    /// A variant that the free replay can't do simply has no prediction beside it.
    fn predict(&mut self) {
        let Job { paths, variants, labelling, prices, .. } = self.job;
        let job = poundwise_replay::Job {
            paths,
            since: None,
            by: None,
            variants,
            labelling,
            prices,
            list_refetches: false,
        };
        let replays = poundwise_replay::replay::<()>(&job, None).into_iter();
        self.predicted = replays
            .flat_map(|(replay, _)| replay.comparison.comparisons)
            .filter_map(Replayed::of)
            .collect();
    }
}

impl Outline {
    fn of(trace: &Trace, prices: &Prices) -> Self {
        let main = trace.threads.first();
        Self {
            recorded: Trial::of(trace, prices, Detail::Usage),
            is_captured: main.is_some_and(|main| is_captured(Bodies::of(trace).as_ref(), main)),
            template: Template::of(trace, format!("the trace {}", trace.source)),
            tools: main.into_iter().flat_map(Thread::calls).map(|call| call.name.clone()).collect(),
        }
    }

    fn agent_and_model(&self) -> (&str, &str) {
        let Trial { agent, model, .. } = &self.recorded;
        (agent.as_deref().unwrap_or_default(), bare_name(model.as_deref().unwrap_or_default()))
    }
}

fn arms(names: &[String]) -> Result<Vec<NamedVariant>, Error> {
    let mut arms = vec![NamedVariant { name: AS_RECORDED.into(), variant: Variant::default() }];
    for name in names {
        if name == "all" {
            return Err(Error::NoVariant);
        }
        let mut new = Variant::load(name).map_err(poundwise_replay::Error::from)?;
        if new.variant.class() == Class::ChangesModel {
            return Err(Error::ChangesModel(new.name));
        }
        new.variant
            .check(Mode::AnyAgent, None)
            .map_err(|source| Error::Variant { name: new.name.clone(), source })?;
        if new.name == AS_RECORDED {
            new.name = "replayed".into();
        }
        match arms.iter().find(|arm| arm.name == new.name) {
            Some(same) if same.variant == new.variant => {}
            Some(_) => return Err(poundwise_replay::Error::SameName(new.name).into()),
            None => arms.push(new),
        }
    }
    Ok(arms)
}
