//! What an inconclusive comparison leaves open, and how many more tasks would settle it.

use poundwise_stats::MIN_UNITS;
use poundwise_stats::plan::Goal;

use crate::judge::{Case, Rules};
use crate::measure::COST;
use crate::plan::{POWER, noise};
use crate::verdict::NEGLIGIBLE;
use crate::{Candidate, Metric, ToSettle};

pub(crate) fn needs(case: &Case, result: &Candidate, rules: &Rules) -> ToSettle {
    let goal = Goal { level: case.level() / rules.family as f64, power: POWER };
    let open_at = |level: f64| {
        let claims = &case.claims;
        let is_flat = claims.cost_not_much_higher.max(claims.cost_not_much_lower) <= level;
        let halves = [
            ("cost", claims.cost_fell > level && !is_flat),
            ("success", claims.success_held > level),
        ];
        halves.into_iter().filter(|(_, is_open)| *is_open).map(|(half, _)| half).collect::<Vec<_>>()
    };
    let mut open = open_at(case.level());
    if open.is_empty() && result.rerun.is_empty() {
        open = open_at(goal.level);
    }
    let repeats = case.scope.paired.repeats();
    let whole_repeats = (repeats.round() as usize).max(1);
    let needed = |half: &&str| match *half {
        "cost" => Some(tasks_for_cost(result.cost()?, goal, whole_repeats)),
        _ => Some(tasks_for_success(result.success()?, goal, whole_repeats, rules.margin)),
    };
    let total = open.iter().map(needed).try_fold(0.0, |most: f64, tasks| Some(most.max(tasks?)));
    // A formula can say that the tasks so far should have been enough. They were not.
    let more = |total: f64| {
        (total.ceil() as usize).saturating_sub(result.tasks).max(result.tasks.div_ceil(10))
    };
    let more_tasks = total.filter(|total| total.is_finite() && !open.is_empty()).map(more);
    let usd_per_task = result.metric(COST).map(|cost| (cost.baseline + cost.candidate) * repeats);
    ToSettle {
        open,
        more_tasks,
        more_usd: more_tasks.zip(usd_per_task).map(|(tasks, usd)| tasks as f64 * usd),
    }
}

/// The tasks that would show the observed change, or else that it is negligible.
fn tasks_for_cost(cost: &Metric, goal: Goal, repeats: usize) -> f64 {
    let observed = noise::cost_variance(&cost.pairs).filter(|_| cost.tasks >= MIN_UNITS);
    let variance = observed.unwrap_or(noise::TYPICAL.cost.at(repeats));
    let change = cost.change.unwrap_or(0.0);
    let room = (NEGLIGIBLE - change.abs()).max(0.0);
    goal.units_for_ratio(variance, change)
        .min(goal.units_for_ratio(variance, room))
        .max(MIN_UNITS as f64)
}

/// The tasks that would rule out the margin, or else show the observed drop.
fn tasks_for_success(success: &Metric, goal: Goal, repeats: usize, margin: f64) -> f64 {
    let observed = noise::success_variance(&success.pairs).filter(|_| success.tasks >= MIN_UNITS);
    let variance = observed.unwrap_or(noise::TYPICAL.success.at(repeats));
    // An observed gain is not counted on: most changes to a harness leave success as it was.
    let drop = (-success.change.unwrap_or(0.0)).max(0.0);
    match (margin - drop).max(drop).min(0.99) {
        0.0 => f64::INFINITY,
        distance => goal.units_for_rate(variance, repeats, distance),
    }
}
