//! The trend in words and tables.

use std::collections::{BTreeMap, BTreeSet};

use poundwise_compare::{points, rough};
use poundwise_present::text::listed;
use poundwise_present::{Document, Table, Tone, number};
use poundwise_stats::trend::FIRST_NIGHTS;

use super::sentence::movement;
use super::{ChangeKind, Followed, Night, Series, Shift, Status, Trend};
use crate::{plots, words};

/// The changes, and the shifts that are over, that are listed, counted from the newest.
const MOST_CHANGES: usize = 20;
const MOST_PAST_SHIFTS: usize = 10;

/// A variant's commits are listed only while they change this seldom.
const MOST_COMMITS: usize = 5;

/// A rise in cost, and a share of the solves lost, that one night should be able to show.
const SERIOUS: (f64, f64) = (0.35, 0.4);

/// A night with results on less than this share of its tasks is called incomplete.
const LEAST_COMPLETE: f64 = 0.8;

impl Trend {
    /// The answer, then each variant's state, its shifts and what else changed.
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        document.heading(self.headline()).append(self.findings()).append(self.details());
        document
    }

    pub(super) fn shifts(&self) -> impl Iterator<Item = (&Series, &Shift)> {
        self.series.iter().flat_map(|series| series.shifts.iter().map(move |shift| (series, shift)))
    }

    pub(super) fn headline(&self) -> String {
        let nights = self.series.iter().map(|series| series.nights.len()).max().unwrap_or(0);
        let failing =
            Vec::from_iter(self.current().filter(|series| !series.regressions.is_empty()));
        let span = number::counted(nights, "night");
        match failing[..] {
            [] if nights <= FIRST_NIGHTS => {
                format!("Too early to see a regression: {span}, and it takes {}", FIRST_NIGHTS + 1)
            }
            [] => match self.shifts().count() {
                0 => format!("No regression found in {span}"),
                shifts => format!(
                    "No open regression, after {} in {span}",
                    number::counted(shifts, "shift")
                ),
            },
            [series] => {
                let open = series.shifts.iter().rfind(|shift| shift.status == Some(Status::Open));
                let is_one =
                    series.shifts.iter().filter(|s| s.status == Some(Status::Open)).count() == 1;
                let moved =
                    series.regressions.iter().map(|each| movement(each.metric, each.estimate));
                let when = open
                    .filter(|_| is_one)
                    .map(|shift| format!(" around {}", series.nights[shift.night].day()));
                let moved = Vec::from_iter(moved).join(" and ");
                format!("Regression in {}: {moved}{}", self.name(series), when.unwrap_or_default())
            }
            _ => format!(
                "Regressions in {}",
                listed(&Vec::from_iter(failing.iter().map(|series| self.name(series))))
            ),
        }
    }

    /// The open regressions, and then the shifts that are over, newest first.
    pub(super) fn findings(&self) -> Document {
        let mut document = Document::default();
        let (open, mut past): (Vec<_>, Vec<_>) = self
            .shifts()
            .partition(|(series, shift)| series.is_current && shift.status == Some(Status::Open));
        for (series, shift) in open {
            document
                .finding(Tone::Bad, series.sentence(&self.name(series), shift))
                .table(moved(shift));
        }
        if self.regression {
            document.paragraph(
                "A regression fails `--fail-on regression` until it is fixed. If it is meant, accept it: \
                 run this command again with --accept.",
            );
        }
        past.sort_by_key(|(series, shift)| std::cmp::Reverse(series.nights[shift.night].started));
        for (series, shift) in past.iter().take(MOST_PAST_SHIFTS) {
            let tone = if shift.regression { Tone::Neutral } else { Tone::Good };
            document.finding(tone, series.sentence(&self.name(series), shift));
        }
        if let older @ 1.. = past.len().saturating_sub(MOST_PAST_SHIFTS) {
            document.paragraph(format!(
                "The JSON output has {}.",
                number::counted(older, "older shift")
            ));
        }
        document.list(&self.warnings);
        document
    }

    /// For each variant whose newest night could hide a serious loss, why.
    pub fn blind_spots(&self) -> Vec<String> {
        let passing = self.current().filter(|series| series.regressions.is_empty());
        passing
            .filter_map(|series| Some(format!("{}: {}", self.name(series), blind_spot(series)?)))
            .collect()
    }

    pub(super) fn details(&self) -> Document {
        let mut document = Document::default();
        let header = ["Variant", "Nights", "Latest", "Tasks", "Cost per task", "Success", "Shifts"];
        let mut table = Table::new(header).numeric_from(1);
        for series in &self.series {
            let Some(latest) = series.nights.last() else { continue };
            let cost = number::or_unknown(latest.cost, |cost| match series.judged_on {
                Followed::CostUsd => number::usd(cost),
                _ => format!("{} tokens", number::count(cost)),
            });
            let [nights, tasks, shifts] =
                [series.nights.len(), latest.tasks, series.shifts.len()].map(|n| n.to_string());
            let success = number::or_unknown(latest.success, number::percent);
            table.row([self.name(series), nights, latest.day(), tasks, cost, success, shifts]);
        }
        document.table(table);
        let mut reach = Table::new(["Variant", "Tolerated", "One night shows"]);
        for series in self.current() {
            let guard = series.guard;
            let shown =
                [guard.visible_cost.map(whole_percent), guard.visible_success.map(whole_points)];
            let [cost, success] = shown.map(|shown| shown.unwrap_or_else(|| "nothing".into()));
            reach.row([
                self.name(series),
                format!("{} in cost, {} in success", rough(guard.tolerance), points(guard.margin)),
                format!("{cost} in cost, {success} in success"),
            ]);
        }
        document.table(reach).list(self.blind_spots());
        let changes = self.changes();
        if !changes.is_empty() {
            let skipped = changes.len().saturating_sub(MOST_CHANGES);
            let older = (skipped > 0).then(|| format!("The JSON output has {skipped} older ones."));
            document
                .heading("Changes between nights")
                .list(older.into_iter().chain(changes.into_iter().skip(skipped)));
            document.paragraph(
                "Shifts are judged on unchanged tasks at constant prices, so a new task set or price table is never counted as one.",
            );
        }
        for caveat in self.caveats() {
            document.paragraph(caveat);
        }
        document
    }

    pub(super) fn caveats(&self) -> BTreeSet<&'static str> {
        self.series.iter().filter_map(|series| plots::caveat(series.evidence)).collect()
    }

    /// A variant's name, with whatever else it takes to tell it from the others.
    pub(super) fn name(&self, series: &Series) -> String {
        let mut name = series.variant.clone();
        if self.series.iter().any(|other| other.experiment != series.experiment) {
            name = format!("{name} in {}", series.experiment);
        }
        if self.series.iter().any(|other| other.evidence != series.evidence) {
            name = format!("{name} ({})", words::evidence_name(series.evidence));
        }
        name
    }

    /// Each change once, oldest first, with the variants that it touched unless it touched all.
    fn changes(&self) -> Vec<String> {
        let mut touched: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for series in &self.series {
            let commits = series.changes.iter().filter(|change| change.kind == ChangeKind::Commit);
            let is_moving = commits.count() > MOST_COMMITS;
            for change in
                series.changes.iter().filter(|c| !is_moving || c.kind != ChangeKind::Commit)
            {
                let night = &series.nights[change.night];
                let key = (night.started, night.day(), &change.description);
                touched.entry(key).or_default().push(self.name(series));
            }
        }
        let line = |((_, day, description), names): ((_, String, &String), Vec<String>)| {
            let all = names.len() == self.series.len();
            let whom = if all { String::new() } else { format!(" ({})", names.join(", ")) };
            format!("{day}: {description}{whom}")
        };
        touched.into_iter().map(line).collect()
    }
}

impl Night {
    pub(super) fn day(&self) -> String {
        match self.started {
            Some(time) => time.strftime(self.time_format).to_string(),
            None => self.run.clone(),
        }
    }

    /// The day, counted from 1970.
    pub(super) fn day_number(&self) -> Option<i64> {
        self.started.map(|time| time.as_second().div_euclid(86_400))
    }
}

fn moved(shift: &Shift) -> Table {
    let mut table = Table::new(["Tasks that moved most", "Before", "After"]).numeric_from(1);
    for task in &shift.moved_most {
        let [before, after] = [task.before, task.after].map(|mean| shift.metric.unit().value(mean));
        table.row([task.task.clone(), before, after]);
    }
    table
}

fn blind_spot(series: &Series) -> Option<String> {
    let (night, guard) = (series.newest(), series.guard);
    if series.nights.len() <= FIRST_NIGHTS {
        return Some(format!("it can't be judged until it has {FIRST_NIGHTS} earlier nights."));
    }
    if (night.tasks as f64) < LEAST_COMPLETE * night.planned_tasks as f64 {
        return Some(format!(
            "the newest night has results for only {} of {}, and says nothing of the rest.",
            night.tasks,
            number::counted(night.planned_tasks, "task")
        ));
    }
    let earlier = series.nights.iter().rev().take(FIRST_NIGHTS + 1);
    let solved = earlier.filter_map(|night| night.success).reduce(f64::max);
    let drop = guard.visible_success.filter(|&drop| Some(drop) <= solved);
    let sees_cost = guard.visible_cost.is_some_and(|rise| rise <= SERIOUS.0);
    if sees_cost && solved.is_none_or(|solved| drop.is_some_and(|drop| drop <= SERIOUS.1 * solved))
    {
        return None;
    }
    let rise = guard.visible_cost.map(|rise| format!("a rise in cost of {}", whole_percent(rise)));
    let drop = drop.map(|drop| format!("a drop in success of {}", whole_points(drop)));
    Some(format!(
        "one night of {} is too small to see a serious loss. It can see {} and {}.",
        number::counted(night.tasks, "task"),
        rise.as_deref().unwrap_or("no rise in cost"),
        drop.as_deref().unwrap_or("no drop in success")
    ))
}

fn whole_percent(share: f64) -> String {
    rough((share * 100.0).ceil() / 100.0)
}

fn whole_points(difference: f64) -> String {
    points((difference * 100.0).ceil() / 100.0)
}
