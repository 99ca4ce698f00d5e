//! In a live replay, the signs that a variant would have taken the model off the recorded route.

use poundwise_results::{COLUMNS, Column};

use crate::Candidate;

/// The chance of a false warning, over all the signs.
const FALSE_WARNINGS: f64 = 0.04;

const SIGNS: [(Column, &str); 5] = [
    (COLUMNS.edit_failures, "made edits that would not have applied"),
    (COLUMNS.early_stops, "stopped early"),
    (COLUMNS.other_actions, "took another kind of action"),
    (COLUMNS.other_targets, "turned to other files or commands"),
    (COLUMNS.serial_steps, "made fewer calls in parallel"),
];

/// Why the change in cost can't be trusted, if any sign is commoner than in the control.
pub(crate) fn objection(result: &Candidate) -> Option<String> {
    let risen = SIGNS.iter().filter_map(|(column, words)| {
        let rise = result.metric(column)?.absolute()?;
        let is_clear = rise.change > 0.0 && rise.p? / 2.0 <= FALSE_WARNINGS / SIGNS.len() as f64;
        is_clear.then(|| format!("{words} ({:.1} more times a run)", rise.change))
    });
    let risen = Vec::from_iter(risen).join(", and ");
    (!risen.is_empty()).then(|| {
        format!(
            "The change in cost is not to be trusted, because real runs would have taken another \
             route: the model {risen}. Only `poundwise run` can show what that costs."
        )
    })
}
