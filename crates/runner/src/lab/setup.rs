//! An experiment checked whole against this machine, before anything runs or is written.

use std::collections::BTreeMap;
use std::sync::Arc;

use poundwise_agent::AgentSpec;
use poundwise_billing::Prices;
use poundwise_present::number::counted;
use poundwise_sandbox::Kind;
use poundwise_tasks::Task;

use super::isolation::{Isolation, Needs};
use super::{Arm, Host, Site};
use crate::{Error, Experiment, Shard};

/// The most trials in one run folder.
const MOST_TRIALS: usize = 1_000_000;

/// The most trials at once. Each takes one of the runtime's 512 spare threads, and may need another.
const MOST_JOBS: usize = 250;

/// Choices made on the command line.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Runs commands on the host, whatever the tasks and the model.
    pub no_sandbox: bool,
    /// Nothing will run, so no key, budget or sandbox is needed.
    pub dry_run: bool,
    /// Trials to run at once, in place of the experiment's.
    pub jobs: Option<usize>,
    /// The part of the tasks to run.
    pub shard: Option<Shard>,
    /// What this folder may spend, in place of the experiment's budget or a shard's share of it.
    pub budget_usd: Option<f64>,
    /// Fixes the order, in place of the experiment's seed.
    pub seed: Option<u64>,
    /// Whether the run will be split into shards, which can't stop early.
    pub sharded: bool,
    /// Keeps each attempt's workspace and home in the run folder.
    pub keep: bool,
    /// Where harnesses are built, if not in the run folder.
    pub builds: Option<std::path::PathBuf>,
}

/// Everything that an experiment's trials need, resolved and checked.
pub struct Setup {
    /// The experiment.
    pub experiment: Experiment,
    /// The command line's choices.
    pub options: Options,
    /// The variants.
    pub arms: Vec<Arm>,
    /// The tasks that will run, by name.
    pub sites: Vec<Arc<Site>>,
    /// The price table.
    pub prices: Arc<Prices>,
    /// What may be spent.
    pub budget_usd: Option<f64>,
    /// What the user should know before it runs.
    pub warnings: Vec<String>,
    /// The versions of Poundwise and of the outside agents.
    pub versions: BTreeMap<String, String>,
    isolation: Isolation,
}

impl Setup {
    /// Checks an experiment, with the tasks that it names.
    pub async fn new(experiment: Experiment, options: Options) -> Result<Self, Error> {
        let tasks = poundwise_tasks::find(&experiment.keys.tasks, &experiment.folder);
        let tasks = tasks.map_err(|fault| experiment.fault(&["tasks"], fault))?;
        Self::with_tasks(experiment, tasks, options).await
    }

    /// Checks an experiment, with other tasks in place of its own.
    pub async fn with_tasks(
        experiment: Experiment,
        tasks: Vec<Task>,
        options: Options,
    ) -> Result<Self, Error> {
        let keys = &experiment.keys;
        let prices =
            Prices::load(keys.prices.as_ref().map(|path| experiment.folder.join(path)).as_deref())?;
        let arms = Arm::all(&experiment, tasks.iter().any(|task| !task.mcp_servers.is_empty()))?;
        let needs = Needs {
            choice: keys.sandbox,
            waived: options.no_sandbox,
            scripted: arms.iter().all(|arm| arm.model.host == Host::Playback)
                && tasks.iter().all(Task::is_bundled),
            builtin: arms.iter().all(|arm| arm.agent == AgentSpec::Builtin),
        };
        let all = tasks.len();
        let tasks = held_by(options.shard, tasks);
        let share = keys.budget_usd.map(|budget| budget * tasks.len() as f64 / all as f64);
        let budget_usd = options.budget_usd.or(share);
        let versions = super::versions::of(&arms);
        let mut setup = Self {
            experiment,
            options,
            arms,
            sites: Vec::new(),
            prices: prices.into(),
            budget_usd,
            warnings: Vec::new(),
            versions,
            isolation: Isolation::NONE,
        };
        if !setup.options.dry_run {
            setup.check_ready().await?;
        }
        match Isolation::choose(needs, &tasks).await {
            Ok(isolation) => setup.isolation = isolation,
            Err(fault) if setup.options.dry_run => {
                setup.warnings.push(format!("a real run would stop, because {fault}"))
            }
            Err(fault) => return Err(fault),
        }
        setup.add_sites(tasks).await?;
        setup.check_agents()?;
        setup.check_size()?;
        Ok(setup)
    }

    /// Whether the embedded stand-in answers in place of a model.
    pub fn is_playback(&self) -> bool {
        self.arms.iter().all(|arm| arm.model.host == Host::Playback)
    }

    /// Whether running it may cost money.
    pub fn is_paid(&self) -> bool {
        self.arms.iter().any(|arm| arm.is_paid(&self.prices))
    }

    /// The sandbox that tasks run in, unless they need an image of their own.
    pub fn sandbox(&self) -> Kind {
        self.isolation.usual
    }

    /// Trials to run at once.
    pub fn jobs(&self) -> usize {
        // A trial spends much of its time waiting, for the model or for the kernel.
        let usual = || 2 * std::thread::available_parallelism().map_or(1, usize::from);
        self.options.jobs.or(self.experiment.keys.jobs).unwrap_or_else(usual).min(MOST_JOBS)
    }

    /// Makes a further task ready, such as a probe's scenario.
    pub async fn site(&self, task: Task) -> Result<Site, Error> {
        let kind = self.isolation.of(&task);
        Site::new(task, kind, self.is_playback()).await
    }

    async fn add_sites(&mut self, tasks: Vec<Task>) -> Result<(), Error> {
        let on_host = tasks.iter().filter(|task| !self.isolation.of(task).is_container());
        let unusable =
            self.isolation.unusable(on_host.flat_map(|task| &task.toolchains).collect()).await;
        for task in tasks {
            let on_host = !self.isolation.of(&task).is_container();
            let missing = task.toolchains.iter().filter(|name| on_host && unusable.contains(*name));
            let missing: Vec<_> = missing.map(String::as_str).collect();
            if missing.is_empty() {
                self.sites.push(self.site(task).await?.into());
            } else {
                self.warnings.push(format!(
                    "skipping {}, which needs {}",
                    task.name,
                    missing.join(" and ")
                ));
            }
        }
        if !self.sites.is_empty() {
            return Ok(());
        }
        let problem = match self.options.shard.filter(|_| self.warnings.is_empty()) {
            Some(shard) => format!("there are too few tasks for {}", counted(shard.count, "shard")),
            None => format!("no task can run on this machine:\n  {}", self.warnings.join("\n  ")),
        };
        Err(self.experiment.fault(&["tasks"], problem))
    }

    fn check_agents(&mut self) -> Result<(), Error> {
        let in_containers = self.sites.iter().filter(|site| site.kind.is_container()).count();
        for arm in self.arms.iter().filter(|arm| arm.agent != AgentSpec::Builtin) {
            let fault =
                |problem: String| self.experiment.variant_fault(&arm.name, "agent", problem);
            if in_containers > 0 && !cfg!(target_os = "linux") {
                let problem = "an outside agent in a container needs a Linux host, whose programs and \
                               sockets the container can share; run Poundwise in a Linux virtual machine";
                return Err(fault(problem.to_owned()));
            }
            if let AgentSpec::Adapter(adapter) = &arm.agent
                && in_containers < self.sites.len()
            {
                adapter.toolchain().map_err(|missing| fault(missing.to_string()))?;
            }
        }
        let at_head = self
            .arms
            .iter()
            .filter(|arm| arm.variant.revision.as_ref().is_none_or(|revision| revision == "HEAD"));
        if at_head
            .filter_map(|arm| arm.harness.as_ref())
            .any(|harness| harness.has_uncommitted_changes())
        {
            self.warnings.push(
                "the harness is built from its last commit, without your uncommitted changes"
                    .to_owned(),
            );
        }
        Ok(())
    }

    fn check_size(&mut self) -> Result<(), Error> {
        let keys = &self.experiment.keys;
        if keys.stop_early && !self.stops_early() {
            self.warnings
                .push("shards can't see each other's results, so `stop_early` is off".to_owned());
        }
        let trials = (self.sites.len() * self.arms.len()).saturating_mul(keys.repeats as usize);
        if trials > MOST_TRIALS {
            let problem = format!(
                "that makes {trials} trials, and one folder's limit is {MOST_TRIALS}; use fewer, or --shard"
            );
            return Err(self.experiment.fault(&["repeats"], problem));
        }
        Ok(())
    }

    /// Whether the run follows the five-look design.
    pub(crate) fn stops_early(&self) -> bool {
        self.experiment.keys.stop_early && self.options.shard.is_none() && !self.options.sharded
    }

    /// Checks that spending is bounded, and that the bound can be enforced.
    fn check_budget(&self) -> Result<(), Error> {
        if self.is_paid() && self.budget_usd.is_none() {
            let problem = "a paid model needs a limit on spending; add one above the variants, as in \
                           `budget_usd = 20` (--dry-run estimates the cost)";
            return Err(self.experiment.fault(&["model"], problem));
        }
        if self.budget_usd.is_none() && self.experiment.keys.limits.cost_usd.is_none() {
            return Ok(());
        }
        for arm in &self.arms {
            if let Some(model) = arm.models().find(|model| self.prices.get(model).is_none()) {
                let problem = format!(
                    "`{model}` has no price, so spending on it can't be limited; check its spelling, or give \
                     its price in a file named by `prices` (a free model on this machine needs no budget)"
                );
                return Err(self.experiment.variant_fault(&arm.name, "model", problem));
            }
        }
        Ok(())
    }

    /// Checks what only a run that really spends needs: a budget, API keys, and search models.
    async fn check_ready(&self) -> Result<(), Error> {
        let servers = self.arms.iter().filter_map(|arm| arm.server.as_ref());
        let keys =
            servers.into_iter().try_for_each(|server| server.endpoint(&self.experiment).map(drop));
        match (keys, self.check_budget()) {
            (Err(Error::Invalid { place, problem }), Err(also)) => {
                return Err(Error::Invalid { place, problem: format!("{problem}\n{also}") });
            }
            (keys, budget) => keys.and(budget)?,
        }
        for arm in self.arms.iter().filter(|arm| arm.agent == AgentSpec::Builtin) {
            let prepared = poundwise_agent::builtin::prepare(&arm.variant).await;
            prepared.map_err(|fault| self.experiment.variant_fault(&arm.name, "tools", fault))?;
        }
        Ok(())
    }
}

fn held_by(shard: Option<Shard>, mut tasks: Vec<Task>) -> Vec<Task> {
    tasks.sort_by(|a, b| a.name.cmp(&b.name));
    let held = |(position, _): &(usize, Task)| shard.is_none_or(|shard| shard.holds(*position));
    tasks.into_iter().enumerate().filter(held).map(|(_, task)| task).collect()
}
