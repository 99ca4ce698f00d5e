//! Follows each variant across nightly runs, and says whether the newest night is in a regression.

mod cause;
mod changes;
mod describe;
mod history;
mod page;
mod plot;
mod prices;
mod record;
mod runs;
mod sentence;
mod timeline;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use poundwise_compare::Estimate;
use poundwise_results::{Caveats, folder};
pub use poundwise_stats::trend::Status;
use poundwise_trace::Evidence;
use rayon::prelude::*;
use serde::Serialize;

use self::history::History;
use crate::folder::Folder;
use crate::plots::{self, TREND};
use crate::{Error, Options};

/// The changes that are no shift.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerances {
    /// In cost, as a share of it.
    pub cost: f64,
    /// In success, in place of the experiment's margin.
    pub margin: Option<f64>,
}

/// Every variant's history.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Trend {
    /// Whether any variant's newest night is in a regression.
    pub regression: bool,
    /// One entry per experiment, kind of evidence and variant.
    pub series: Vec<Series>,
    /// The reasons to doubt the rows.
    pub caveats: Caveats,
    /// What was unusual about the folders, and the caveats in words.
    pub warnings: Vec<String>,
}

/// One variant's history.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Series {
    /// The experiment's name.
    pub experiment: String,
    /// Where its figures come from.
    pub evidence: Evidence,
    /// The variant.
    pub variant: String,
    /// Whether it is the experiment's baseline.
    pub is_baseline: bool,
    /// Whether it ran on the experiment's newest night. If not, it is in no regression.
    pub is_current: bool,
    /// What stands for cost.
    pub judged_on: Followed,
    /// The ways in which its newest night is worse than its standard.
    pub regressions: Vec<Regression>,
    /// What counts as a regression, and what the newest night could show.
    pub guard: Guard,
    /// Its runs, oldest first.
    pub nights: Vec<Night>,
    /// Shifts, oldest first.
    pub shifts: Vec<Shift>,
    /// What changed between nights.
    pub changes: Vec<Change>,
}

/// How far a variant's present level is from its standard, in one metric.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Regression {
    /// Success, or the series' `judged_on`.
    pub metric: Followed,
    /// Relative for cost, a difference for success.
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// The reach of the guard on one variant.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Guard {
    /// The rise in cost that is tolerated.
    pub tolerance: f64,
    /// The drop in success that is tolerated.
    pub margin: f64,
    /// The smallest rise in cost that the newest night alone would show four times in five.
    pub visible_cost: Option<f64>,
    /// The same for a drop in success.
    pub visible_success: Option<f64>,
}

/// What is followed from night to night.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Followed {
    /// Dollars per task.
    CostUsd,
    /// The share of tasks solved.
    Success,
    /// Tokens per task, which stand for cost where prices are unknown.
    TotalTokens,
}

/// One run of a variant, with all of its shards. Values are means of task means, as billed then.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Night {
    /// The run's id.
    pub run: String,
    /// Its folder. A page is forwarded, so no output holds it.
    #[serde(skip)]
    pub folder: PathBuf,
    /// When it began.
    pub started: Option<Timestamp>,
    /// How much of that time tells it from the variant's other runs.
    #[serde(skip)]
    pub time_format: &'static str,
    /// The harness's commit.
    pub commit: Option<String>,
    /// The tasks with a result.
    pub tasks: usize,
    /// The tasks that were to run.
    pub planned_tasks: usize,
    /// Dollars or tokens per task, as `judged_on` says.
    pub cost: Option<f64>,
    /// The share of tasks solved.
    pub success: Option<f64>,
}

/// A change of level, on unchanged tasks and at constant prices.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Shift {
    /// Success, or the series' `judged_on`.
    pub metric: Followed,
    /// Whether cost rose or success fell.
    pub regression: bool,
    /// What became of it, if it left the variant worse than its standard.
    pub status: Option<Status>,
    /// Whether it built up over the nights from `last_before` to `first_after`.
    pub gradual: bool,
    /// Relative for cost, a difference for success.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// The likeliest first night at the new level, as an index into `nights`.
    pub night: usize,
    /// The last night that was clearly at the old level.
    pub last_before: usize,
    /// The first night that was clearly at the new level.
    pub first_after: usize,
    /// The commits of those two nights, as `git log` takes them, if they differ.
    pub commits: Option<String>,
    /// The number of tasks that it was measured on.
    pub tasks: usize,
    /// The tasks that moved most in its direction.
    pub moved_most: Vec<Moved>,
    /// A variant on the same model whose harness stayed the same, if one ran beside it.
    pub pinned: Option<Pinned>,
    /// What that variant shows to have moved, if it shows enough.
    pub cause: Option<Cause>,
}

/// One task's mean on either side of a shift.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Moved {
    /// The task.
    pub task: String,
    /// Its mean at the old level.
    pub before: f64,
    /// Its mean at the new level.
    pub after: f64,
}

/// What a pinned variant did over another variant's shift.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Pinned {
    /// Its name.
    pub variant: String,
    /// Its change in the same metric, between the same nights.
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// What moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The pinned variant held.
    Harness,
    /// The pinned variant moved as much.
    Model,
    /// The pinned variant moved, but clearly less.
    Both,
}

/// Something that changed before one night.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    /// The first night after the change, as an index into `nights`.
    pub night: usize,
    /// What changed.
    pub kind: ChangeKind,
    /// The change in words.
    pub description: String,
}

/// What can change between nights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Tasks were added, removed or edited. That is never a shift.
    Tasks,
    /// The price table changed. That is never a shift.
    Prices,
    /// The harness is at another commit.
    Commit,
    /// Another model answered. It may explain a shift.
    Model,
    /// The variant's settings changed. They may explain a shift.
    Settings,
    /// The agent, or Poundwise itself, has another version. It may explain a shift.
    Version,
}

impl Trend {
    /// Follows the variants of every run folder in or under these folders, or only those named.
    pub fn read(
        folders: &[PathBuf],
        only: &[String],
        tolerances: Tolerances,
    ) -> Result<Self, Error> {
        let mut warnings = Vec::new();
        let runs = runs::read(folders, &mut warnings)?;
        let all = Vec::from_par_iter(record::gather(&runs).into_par_iter().map(History::new));
        let known = Vec::from_iter(all.iter().map(|each| each.records.newest().variant.to_owned()));
        if let Some(name) = only.iter().find(|name| !known.contains(name)) {
            return Err(
                poundwise_compare::Error::UnknownVariant { name: name.clone(), known }.into()
            );
        }
        let wanted =
            all.par_iter().zip(&known).filter(|(_, name)| only.is_empty() || only.contains(name));
        let series = Vec::from_par_iter(wanted.map(|(each, _)| each.follow(&all, tolerances)));
        let mut caveats = Caveats::default();
        for run in &runs {
            caveats.merge(&run.caveats);
            warnings.extend(run.warning.clone());
        }
        warnings.splice(..0, caveats.sentences());
        let regression = series.iter().any(|series| !series.regressions.is_empty());
        Ok(Self { regression, series, caveats, warnings })
    }

    /// Makes the newest level of each variant in a regression its standard, or with `every`, of each
    /// variant that still runs. Returns their names.
    pub fn accept(&self, every: bool) -> Result<Vec<String>, Error> {
        let chosen = self.current().filter(|series| every || !series.regressions.is_empty());
        let accept = |series: &Series| {
            folder::accept(&series.newest().folder, &series.variant)?;
            Ok(self.name(series))
        };
        chosen.map(accept).collect()
    }

    fn current(&self) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(|series| series.is_current)
    }

    /// Writes `trend.html`, `trend.md` and the plot, and returns the page's path.
    pub fn write(&self, dir: &Path, options: &Options) -> Result<PathBuf, Error> {
        let figures =
            plots::render(Vec::from_iter(self.plot().map(|plot| (TREND, plot))), options)?;
        let page = self.page(dir).render(&figures, options)?;
        let folder = Folder { dir, page: "trend.html", plots: &[TREND] };
        folder.write(
            &page,
            &figures,
            &[("trend.md", &options.public(self.document()).to_markdown())],
        )
    }
}

impl Series {
    fn newest(&self) -> &Night {
        &self.nights[self.nights.len() - 1]
    }
}
