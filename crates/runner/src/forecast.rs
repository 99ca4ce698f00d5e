//! What a run will do, cost and be able to show, before it spends anything.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use poundwise_compare::Options;
use poundwise_compare::plan::{self, Noise, Plan, Question};
use poundwise_present::number::{counted, or_unknown, usd};
use poundwise_present::{Document, Table};
use poundwise_trace::Usage;
use serde::Serialize;

use crate::{Arm, Manifest, Setup, Slot, Summary};

/// With no earlier run to go by, a trial is taken to be this many requests of this size, which is
/// about what a SWE-bench Verified task takes.
const TYPICAL_REQUESTS: f64 = 36.0;
const TYPICAL_REQUEST: Usage = Usage {
    input: 0,
    cache_read: 57_000,
    cache_write_short: 1_000,
    cache_write_long: 0,
    output: 350,
    reasoning: None,
};

/// A run that has not happened yet.
#[derive(Debug, Clone, Serialize)]
pub struct Forecast {
    /// The experiment's name.
    pub name: String,
    /// Fixes the order. Unless the experiment sets one, the real run draws another.
    pub seed: u64,
    /// The trials, in order.
    pub trials: Vec<Slot>,
    /// The cost of one trial of each variant, if its model has a price.
    pub usd_per_trial: BTreeMap<String, Option<f64>>,
    /// The cost of them all. Playback costs nothing.
    pub estimated_cost_usd: Option<f64>,
    /// The run that the estimate comes from. Without one it is for a typical SWE-bench task.
    pub estimated_from: Option<PathBuf>,
    /// What may be spent.
    pub budget_usd: Option<f64>,
    /// What a run of this size can show. Playback, a shard and a lone variant have no such plan.
    pub plan: Option<Plan>,
    #[serde(skip)]
    shape: String,
    #[serde(skip)]
    playback: bool,
}

impl Forecast {
    /// Forecasts a run, going by the newest one like it among the folders in `results`.
    pub fn new(setup: &Setup, results: &Path) -> Self {
        let manifest = Manifest::new(setup, None);
        let playback = setup.is_playback();
        let earlier = if playback { None } else { newest_like(&manifest, results) };
        let cost = |arm: &Arm| {
            (
                arm.name.clone(),
                if playback { Some(0.0) } else { trial_cost(setup, arm, earlier.as_ref()) },
            )
        };
        let usd_per_trial: BTreeMap<_, _> = setup.arms.iter().map(cost).collect();
        let trials: Vec<_> = manifest.slots().collect();
        let estimated_cost_usd: Option<f64> =
            trials.iter().map(|slot| usd_per_trial[&slot.variant]).sum();
        let has_plan = !playback && setup.arms.len() > 1 && setup.options.shard.is_none();
        let [tasks, variants, repeats] = [
            (manifest.tasks.len(), "task"),
            (setup.arms.len(), "variant"),
            (manifest.repeats as usize, "repeat"),
        ]
        .map(|(n, noun)| counted(n, noun));
        Self {
            shape: format!(
                "{}: {tasks} × {variants} × {repeats}, on {} (sandbox: {}).",
                counted(trials.len(), "trial"),
                manifest.model,
                manifest.sandbox
            ),
            plan: has_plan.then(|| power(&manifest, earlier.as_ref())).flatten(),
            estimated_from: earlier.map(|run| run.folder),
            name: manifest.info.name,
            seed: manifest.seed,
            budget_usd: setup.budget_usd,
            trials,
            usd_per_trial,
            estimated_cost_usd,
            playback,
        }
    }

    /// Its size, cost and reach, a paragraph each.
    pub fn paragraphs(&self) -> Vec<String> {
        [self.shape.clone(), self.cost()]
            .into_iter()
            .chain(self.plan.as_ref().map(Plan::summary))
            .collect()
    }

    fn cost(&self) -> String {
        if self.playback {
            return "Playback is free: tools really run, but a script stands in for the model."
                .to_owned();
        }
        let Some(total) = self.estimated_cost_usd else {
            return "The cost is unknown, because a model has no price.".to_owned();
        };
        let basis = match &self.estimated_from {
            Some(folder) => format!("going by {}", folder.display()),
            None => format!(
                "if each trial is like a SWE-bench task of {TYPICAL_REQUESTS} requests; small tasks cost far less"
            ),
        };
        let budget = match self.budget_usd {
            Some(budget) if budget < total => format!(
                " At that rate the budget of {} ends the run after about {:.0}% of it.",
                usd(budget),
                100.0 * budget / total
            ),
            Some(budget) => format!(" The budget is {}.", usd(budget)),
            None if total > 0.0 => " It needs a `budget_usd` before it can run.".to_owned(),
            None => String::new(),
        };
        format!("Estimated cost: {}, {basis}.{budget}", usd(total))
    }

    /// Every trial, and then the rest.
    pub fn document(&self) -> Document {
        let mut table =
            Table::new(["#", "task", "variant", "repeat", "estimate"]).numeric([0, 3, 4]);
        for (number, Slot { task, variant, repeat }) in (1..).zip(&self.trials) {
            let cost = or_unknown(self.usd_per_trial[variant], usd);
            table.row([
                u64::to_string(&number),
                task.clone(),
                variant.clone(),
                repeat.to_string(),
                cost,
            ]);
        }
        let mut document = Document::default();
        document.heading(format!("Dry run of {}, with seed {}", self.name, self.seed)).table(table);
        for paragraph in self.paragraphs() {
            document.paragraph(paragraph);
        }
        document
    }
}

fn newest_like(manifest: &Manifest, results: &Path) -> Option<Summary> {
    let describe = |entry: std::fs::DirEntry| {
        let run: Manifest =
            serde_json::from_slice(&std::fs::read(entry.path().join("run.json")).ok()?).ok()?;
        (run.info.name == manifest.info.name && run.model == manifest.model)
            .then(|| (run.info.started, entry.path()))
    };
    let alike: BTreeMap<_, _> =
        std::fs::read_dir(results).ok()?.flatten().filter_map(describe).collect();
    let mut runs = alike.values().rev().filter_map(|folder| Summary::read(folder).ok());
    runs.find(|run| run.trials.iter().any(|trial| trial.cost_usd.is_some()))
}

/// A variant that the earlier run lacks is taken to cost what its others did, on the same model.
fn trial_cost(setup: &Setup, arm: &Arm, earlier: Option<&Summary>) -> Option<f64> {
    let mean = |same_variant: bool| {
        let alike = earlier?.trials.iter().filter(|trial| match same_variant {
            true => trial.variant.as_ref() == Some(&arm.name),
            false => arm.variant.model.is_none(),
        });
        let costs: Vec<f64> = alike.filter_map(|trial| trial.cost_usd).collect();
        (!costs.is_empty()).then(|| costs.iter().sum::<f64>() / costs.len() as f64)
    };
    let typical =
        || Some(setup.prices.cost(&arm.model.name, &TYPICAL_REQUEST)?.total() * TYPICAL_REQUESTS);
    mean(true).or_else(|| mean(false)).or_else(typical)
}

fn power(manifest: &Manifest, earlier: Option<&Summary>) -> Option<Plan> {
    let measured = earlier
        .and_then(|run| Noise::of(&run.trials, &Options::for_run(run.manifest.info.clone())).ok());
    let question = Question {
        margin: manifest.info.margin?,
        candidates: manifest.variants.len() - 1,
        stop_early: manifest.info.early_stop.is_some(),
        tasks: Some(manifest.tasks.len()),
        repeats: Some(manifest.repeats as usize),
        ..Question::default()
    };
    plan::plan(question, Noise { usd_per_trial: None, ..measured.unwrap_or(plan::TYPICAL) }).ok()
}
