//! Lays a comparison out in full: the ranking, then each candidate's verdict and figures.

use poundwise_present::number::{self, counted, or_unknown};
use poundwise_present::{Document, Table};
use poundwise_results::{COLUMNS, Unit};
use poundwise_trace::Evidence;

use super::bracketed;
use crate::measure::{SUCCESS, TOKENS, rank};
use crate::{Candidate, Comparison, Metric, Replayed, Subset};

/// The most rows shown of a list that JSON has whole.
const MAX_ROWS: usize = 40;

/// With more candidates than this, they share tables in place of having one each.
const MAX_IN_FULL: usize = 3;

impl Comparison {
    /// The whole comparison, for people.
    pub fn document(&self) -> Document {
        // A lone candidate's own section opens with its verdict.
        let mut document =
            if self.comparisons.len() > 1 { self.answer() } else { Document::default() };
        document.paragraph(self.evidence_note());
        let is_brief = self.comparisons.len() > MAX_IN_FULL;
        for candidate in &self.comparisons {
            document.append(if is_brief {
                candidate.without_metrics()
            } else {
                candidate.document(&self.baseline)
            });
        }
        document.append(self.effects_document());
        if is_brief {
            document.heading("All candidates").table(self.signs());
        }
        let hint = is_brief.then_some(
            "`poundwise compare` with --candidate NAME shows every metric of one candidate.",
        );
        document.list(self.warnings.iter().map(String::as_str).chain(hint));
        document
    }

    /// One row per candidate with the changes that explain its cost.
    fn signs(&self) -> Table {
        let columns = [
            (TOKENS, "Tokens"),
            (COLUMNS.tool_result_bytes.name, "Tool output"),
            (COLUMNS.requests.name, "Requests"),
            (COLUMNS.refetches.name, "Refetches"),
        ];
        let is_known = |(name, _): &(&str, &str)| {
            self.comparisons.iter().any(|result| result.metric(name).is_some())
        };
        let (names, labels): (Vec<&str>, Vec<&str>) = columns.into_iter().filter(is_known).unzip();
        let mut table =
            Table::new(["Change per task (* is beyond chance)"].into_iter().chain(labels))
                .numeric_from(1);
        let change = |metric: &Metric| {
            let [change, _] = metric.change_and_interval();
            format!("{}{change}", if metric.rose() || metric.fell() { "* " } else { "" })
        };
        for result in self.comparisons.iter().filter(|_| !names.is_empty()) {
            let changes = names
                .iter()
                .map(|name| result.metric(name).map_or_else(|| number::UNKNOWN.into(), change));
            table.row([result.candidate.clone()].into_iter().chain(changes));
        }
        table
    }

    /// Where the figures come from, and what they can't show.
    pub fn evidence_note(&self) -> &'static str {
        match self.evidence {
            _ if self.comparisons.iter().any(|candidate| candidate.online.is_some()) => {
                "Source: an online test. Intervals are 95%, clustered by user."
            }
            Evidence::Measured => "Source: real runs. Intervals are 95%, over paired tasks.",
            Evidence::LiveReplay => {
                "Source: live replay. A real model answered each recorded step, which shows what \
                 it is billed and what it asks for again, but not success. Intervals are 95%."
            }
            Evidence::Replay => {
                "Source: replay. Recorded runs were priced again, which can't show success or how \
                 the model would react. Intervals are 95%."
            }
            Evidence::Playback => {
                "Source: playback. Tools really ran, but a script stood in for the model, so this \
                 shows mechanics and never how a real model reacts. Intervals are 95%."
            }
        }
    }

    /// Each lever's effect and each pair's interaction. It is empty without a matrix.
    fn effects_document(&self) -> Document {
        let mut document = Document::default();
        let mut table = Table::new(["Lever", "Tasks", "Cost", "Success"]).numeric_from(1);
        for effect in &self.effects {
            let changes =
                [bracketed(effect.cost, Unit::Usd), bracketed(effect.success, Unit::Rate)];
            table.row(
                [effect.levers.join(" × "), number::count(effect.tasks as f64)]
                    .into_iter()
                    .chain(changes),
            );
        }
        if !self.effects.is_empty() {
            document.heading("Effects of the levers").table(table).paragraph(
                "A lever's effect is averaged over the others. An interaction (×) is what two do \
                 together beyond their separate effects.",
            );
        }
        document
    }
}

impl Candidate {
    /// This candidate's verdict, figures and warnings.
    pub fn document(&self, baseline: &str) -> Document {
        let nights =
            if self.nights > 1 { format!(" over {} nights", self.nights) } else { String::new() };
        let tasks = counted(self.tasks, if self.online.is_some() { "user" } else { "paired task" });
        let mut document = Document::default();
        document
            .heading(format!(
                "{} against {baseline}: {} ({tasks}{nights})",
                self.candidate, self.verdict
            ))
            .finding(self.verdict.tone(), &self.summary)
            .table(self.metrics_table())
            .append(self.details())
            .list(&self.warnings);
        document
    }

    /// The verdict and warnings, with the triggered tasks in a line in place of a table.
    fn without_metrics(&self) -> Document {
        let triggered = self.partly_triggered().map(|subset| {
            let (tasks, cost) =
                (counted(subset.tasks, "task"), cell(subset.metric(&self.judged_on)));
            format!("On the {tasks} of {} that it changed, cost moved {cost}.", self.tasks)
        });
        let mut document = Document::default();
        document
            .finding(self.verdict.tone(), &self.summary)
            .append(self.asked_for())
            .list(triggered.iter().chain(&self.warnings));
        document
    }

    fn partly_triggered(&self) -> Option<&Subset> {
        self.triggered.as_ref().filter(|subset| (1..self.tasks).contains(&subset.tasks))
    }

    /// The tables that only some comparisons have: triggered tasks, breakdowns, a replay, reruns.
    fn details(&self) -> Document {
        let mut document = Document::default();
        if let Some(triggered) = self.partly_triggered() {
            let whole =
                Subset { name: "all".into(), tasks: self.tasks, metrics: self.metrics.clone() };
            document
                .table(self.subsets_table("Tasks that the variant changed", [&whole, triggered]));
        }
        document.append(self.asked_for());
        document
    }

    /// The tables that an option asked for, or that the verdict refers to.
    pub(super) fn asked_for(&self) -> Document {
        if let Some(online) = &self.online {
            return online.document();
        }
        let mut document = Document::default();
        for breakdown in &self.breakdowns {
            document.table(self.subsets_table(&format!("By {}", breakdown.by), &breakdown.groups));
        }
        if let Some(replayed) = &self.replayed {
            document.append(self.beside_replay(replayed));
        }
        let mut reruns = Table::new(["Rerun", "Task", "Repeat"]).numeric([2]);
        for rerun in self.rerun.iter().take(MAX_ROWS) {
            reruns.row([
                &rerun.variant,
                &rerun.task,
                &or_unknown(rerun.repeat.map(f64::from), number::count),
            ]);
        }
        document.table(reruns);
        if self.rerun.len() > MAX_ROWS {
            document.paragraph(format!("--format json lists all {}.", self.rerun.len()));
        }
        document
    }

    /// The main metrics, leaving out those that are zero in both arms. JSON has them all.
    fn metrics_table(&self) -> Table {
        let mut table =
            Table::new(["Metric", "Baseline", "Candidate", "Change", "95% interval", "p"])
                .numeric_from(1);
        let details = rank(COLUMNS.input_tokens)..usize::MAX;
        let has_total = self.metric(TOKENS).is_some();
        for (name, metric) in self.known_metrics().into_iter().filter(|_| self.online.is_none()) {
            let is_idle = metric.baseline == 0.0
                && metric.candidate == 0.0
                && rank(name) > rank(COLUMNS.refetches);
            if is_idle || (has_total && details.contains(&rank(name))) {
                continue;
            }
            let label = match metric.tasks {
                tasks if tasks < self.tasks => {
                    format!("{} ({})", metric.label, counted(tasks, "task"))
                }
                _ => metric.label.clone(),
            };
            let values = [metric.baseline, metric.candidate].map(|value| metric.unit.value(value));
            let p = or_unknown(
                metric.difference.map_or(metric.p, |difference| difference.p),
                super::p_value,
            );
            table.row(
                [label].into_iter().chain(values).chain(metric.change_and_interval()).chain([p]),
            );
        }
        table
    }

    fn subsets_table<'a>(
        &self,
        title: &str,
        subsets: impl IntoIterator<Item = &'a Subset>,
    ) -> Table {
        let mut table = Table::new([title, "Tasks", "Cost", "Success"]).numeric_from(1);
        for subset in subsets {
            let changes = [self.judged_on.as_str(), SUCCESS].map(|name| cell(subset.metric(name)));
            table.row(
                [subset.name.clone(), number::count(subset.tasks as f64)]
                    .into_iter()
                    .chain(changes),
            );
        }
        table
    }

    fn beside_replay(&self, replayed: &Replayed) -> Document {
        let mut table = Table::new(["Replay beside live", "Source", "Figure"]).numeric([2]);
        let source = format!("replayed, {}", counted(replayed.tasks, "run"));
        table.row(["Change in cost", &source, &bracketed(Some(replayed.cost), Unit::Usd)]);
        table.row(["Best case", &source, &or_unknown(replayed.best_case, number::change)]);
        // The live runs may be far shorter or longer than the recorded ones, so shares are compared.
        let even =
            replayed.break_even_requests.zip(replayed.requests).map(|(more, all)| more / all);
        table.row(["Break-even, change in requests", &source, &or_unknown(even, number::change)]);
        let live = format!("live, {}", counted(self.tasks, "task"));
        let requests = self.metric(COLUMNS.requests);
        table.row(["Change in requests", &live, &cell(requests)]);
        let refetches = self.metric(COLUMNS.refetches).and_then(Metric::absolute);
        let refetches = refetches.map_or_else(|| number::UNKNOWN.into(), super::absolute);
        table.row(["Extra refetches per run", &live, &refetches]);
        table.row(["Change in cost", &live, &cell(self.cost())]);
        if self.success().is_some() {
            table.row(["Change in success", &live, &cell(self.success())]);
        }
        let mut document = Document::default();
        document.table(table);
        if let Some((requests, even)) = requests.zip(even) {
            document.paragraph(match (requests.low, requests.high) {
                (_, Some(high)) if high < even => "Live requests stayed below the break-even, so they do not erase the replayed saving.",
                (Some(low), _) if low > even => "Live requests passed the break-even, so they erase the replayed saving.",
                _ => "The live run can't yet tell whether extra requests erase the replayed saving.",
            });
        }
        document
    }
}

pub(super) fn cell(metric: Option<&Metric>) -> String {
    bracketed(metric.and_then(Metric::estimate), metric.map_or(Unit::Count, |metric| metric.unit))
}
