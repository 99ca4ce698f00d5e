//! One variant's cost and success over its nights, and the shifts and regressions in them.

use poundwise_compare::{DEFAULT_MARGIN, guard_rules};
use poundwise_stats::LEAST_KEPT;
use poundwise_stats::mean::mean;
use poundwise_stats::trend::{self, Findings, Measure, Searched};
use rustc_hash::FxHashMap;

use super::record::{Record, Records, Task};
use super::runs::Row;
use super::{
    Change, Followed, Guard, Moved, Night, Regression, Series, Shift, Tolerances, cause, changes,
    prices,
};

/// Cost is followed in dollars if this share of the metered trials have a price.
const LEAST_PRICED: f64 = 0.8;

/// How many of the tasks that moved most are listed.
const MOST_MOVED: usize = 5;

/// One variant's nights, as the statistics take them.
pub(super) struct History<'a> {
    pub records: Records<'a>,
    /// Cost, and then success.
    pub tracks: [Track<'a>; 2],
    price_changes: Vec<Change>,
}

/// One measure over the nights.
pub(super) struct Track<'a> {
    pub metric: Followed,
    pub history: trend::History,
    /// The task behind each number.
    tasks: Vec<Task<'a>>,
}

impl<'a> Track<'a> {
    /// `value` gives a row's value on a night, and `era` the stretch within which it can be compared.
    fn new(
        metric: Followed,
        nights: &[Record<'a>],
        era: impl Fn(usize) -> usize,
        value: impl Fn(usize, &Row) -> Option<f64>,
    ) -> Self {
        let (mut numbers, mut tasks) = (FxHashMap::default(), Vec::new());
        let values = nights.iter().enumerate().map(|(night, record)| {
            let known = record.rows().filter_map(|(task, row)| {
                let number = numbers.entry((era(night), task)).or_insert_with(|| {
                    tasks.push(task);
                    tasks.len() - 1
                });
                Some((*number, value(night, row)?))
            });
            known.collect()
        });
        let measure = if metric == Followed::Success { Measure::Rate } else { Measure::Amount };
        Self { metric, history: trend::History::new(&Vec::from_iter(values), measure), tasks }
    }

    fn moved_most(&self, shift: &trend::Shift) -> Vec<Moved> {
        let push = |[before, after]: [f64; 2]| (after - before) * shift.estimate.change.signum();
        let mut means = self.history.task_means(&shift.nights[0], &shift.nights[1]);
        means.retain(|(_, means)| push(*means) > 0.0);
        means.sort_by(|a, b| push(b.1).total_cmp(&push(a.1)));
        let moved = |(task, [before, after]): (usize, [f64; 2])| Moved {
            task: self.tasks[task].0.clone(),
            before,
            after,
        };
        means.into_iter().take(MOST_MOVED).map(moved).collect()
    }
}

fn success(row: &Row) -> Option<f64> {
    row.success.map(f64::from)
}

impl<'a> History<'a> {
    pub fn new(records: Records<'a>) -> Self {
        let priced = records.count(|row| row.cost_usd.is_some_and(|cost| cost > 0.0));
        let metered = records.count(|row| row.total_tokens.is_some());
        let nights = &records.nights;
        let (cost, price_changes) = if priced as f64 >= LEAST_PRICED * metered as f64 {
            let links = prices::link(nights);
            let restated = |night: usize, row: &Row| links.factors[night].apply(row);
            (
                Track::new(Followed::CostUsd, nights, |night| links.eras[night], restated),
                links.changes,
            )
        } else {
            (Track::new(Followed::TotalTokens, nights, |_| 0, |_, row| row.total_tokens), vec![])
        };
        let success = Track::new(Followed::Success, nights, |_| 0, |_, row| success(row));
        Self { tracks: [cost, success], records, price_changes }
    }

    /// Judges this variant, which is one of `all`.
    pub fn follow(&self, all: &[Self], tolerances: Tolerances) -> Series {
        let (records, newest) = (&self.records.nights, self.records.newest());
        let mut nights = Vec::from_iter(records.iter().map(|record| self.night(record)));
        for finer in ["%F %H:%M", "%F %T"] {
            let names = Vec::from_iter(nights.iter().map(Night::day));
            for later in (1..names.len()).filter(|later| names[*later] == names[later - 1]) {
                nights[later - 1..=later].iter_mut().for_each(|night| night.time_format = finer);
            }
        }
        let margin = tolerances.margin.or(newest.manifest().margin).unwrap_or(DEFAULT_MARGIN);
        let margin = within_reach(margin, &nights);
        let measures = 2 * all.iter().filter(|each| each.records.is_current).count();
        let search = |track: usize, tolerance| {
            self.tracks[track].history.search(guard_rules(tolerance, measures))
        };
        let searched = rayon::join(|| search(0, tolerances.cost), || search(1, margin)).into();
        let findings = self.judge(&searched);
        let (mut shifts, mut regressions) = (Vec::new(), Vec::new());
        for (index, (track, found)) in self.tracks.iter().zip(&findings).enumerate() {
            shifts.extend(found.shifts.iter().map(|shift| self.shift(index, shift, all)));
            let excess = found.excess.filter(|_| self.records.is_current);
            regressions
                .extend(excess.map(|estimate| Regression { metric: track.metric, estimate }));
        }
        let mut changes = [changes::between(records), self.price_changes.clone()].concat();
        shifts.sort_by_key(|shift| (shift.night, shift.metric));
        changes.sort_by_key(|change| change.night);
        let [visible_cost, visible_success] =
            [0, 1].map(|index| searched[index].visible(&findings[index].standard));
        let manifest = newest.manifest();
        Series {
            experiment: manifest.name.clone(),
            evidence: manifest.evidence,
            variant: newest.variant.to_owned(),
            is_baseline: manifest.baseline.as_deref() == Some(newest.variant),
            is_current: self.records.is_current,
            judged_on: self.tracks[0].metric,
            regressions,
            guard: Guard { tolerance: tolerances.cost, margin, visible_cost, visible_success },
            nights,
            shifts,
            changes,
        }
    }

    /// A level that was bought with a regression in the other measure sets no standard.
    fn judge(&self, [cost, success]: &[Searched; 2]) -> [Findings; 2] {
        let nights = self.records.nights.iter().enumerate();
        let accepted = Vec::from_iter(nights.filter(|(_, night)| night.is_accepted()).map(|n| n.0));
        let cost = cost.judge(&accepted, &success.judge(&accepted, &[]).regressed);
        let success = success.judge(&accepted, &cost.regressed);
        [cost, success]
    }

    fn night(&self, record: &Record) -> Night {
        let in_dollars = self.tracks[0].metric == Followed::CostUsd;
        let billed = |row: &Row| if in_dollars { row.cost_usd } else { row.total_tokens };
        Night {
            run: record.manifest().id.clone(),
            folder: record.shards[0].0.path.clone(),
            started: record.manifest().started,
            time_format: "%F",
            commit: record.commit().cloned(),
            tasks: record.task_means(|_| Some(0.0)).len(),
            planned_tasks: record.shards.iter().map(|(run, _)| run.tasks.len()).sum(),
            cost: mean(record.task_means(billed)),
            success: mean(record.task_means(success)),
        }
    }

    fn shift(&self, track: usize, found: &trend::Shift, all: &[Self]) -> Shift {
        let (metric, nights) = (self.tracks[track].metric, &self.records.nights);
        let (last_before, first_after) = (found.began.start() - 1, *found.began.end());
        let commits = nights[last_before].commit().zip(nights[first_after].commit());
        let (pinned, cause) = cause::of(self, track, found, all).unzip();
        Shift {
            metric,
            regression: (found.estimate.change > 0.0) == (metric != Followed::Success),
            status: found.status,
            gradual: found.is_gradual,
            estimate: found.estimate,
            night: found.night,
            last_before,
            first_after,
            commits: commits.filter(|(a, b)| a != b).map(|(a, b)| format!("{a:.12}..{b:.12}")),
            tasks: found.tasks,
            moved_most: self.tracks[track].moved_most(found),
            pinned,
            cause: cause.flatten(),
        }
    }
}

/// The margin, or less where so few are solved that losing most of them would stay inside it.
fn within_reach(margin: f64, nights: &[Night]) -> f64 {
    let rates = Vec::from_iter(nights.iter().filter_map(|night| night.success));
    let weeks = rates.windows(rates.len().clamp(1, 7));
    let best = weeks.filter_map(|week| mean(week.iter().copied())).fold(0.0, f64::max);
    if best > 0.0 { margin.min(best * (1.0 - LEAST_KEPT)) } else { margin }
}
