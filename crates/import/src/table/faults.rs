//! Runs that a table counts as failed, though their provider failed them.

use poundwise_present::number::counted;
use poundwise_results::Trial;
use poundwise_trace::{Fault, Outcome};

use super::words::is_unknown;
use super::{Column, Table};

/// Columns that may say why a run ended, the most telling first.
#[rustfmt::skip]
const REASONS: [&str; 11] = [
    RESPONSE_ERROR, "error", "error_message", "error_type", "exception", "exception_type",
    "exception_message", FAILURE_REASON, "exit_status", "status", "stop_reason",
];

/// promptfoo's columns for a call that failed, and for the sort of a failure: 1 is an assertion's,
/// whose words are the test's own, and 2 is an error.
const RESPONSE_ERROR: &str = "response_error";
const FAILURE_REASON: &str = "failure_reason";

/// Makes those runs infrastructure errors, and returns a warning if there were any.
pub(super) fn mark(table: &Table, trials: &mut [Trial]) -> Option<String> {
    let named = |key: &str| table.columns.iter().find(|column| column.key == key);
    let reasons: Vec<&Column> = REASONS.into_iter().filter_map(named).collect();
    let (sort, mut marked) = (named(FAILURE_REASON), Vec::new());
    for (row, trial) in trials.iter_mut().enumerate() {
        let may_be_failure = trial.success != Some(true)
            && trial.outcome.is_none_or(|outcome| outcome == Outcome::Failed);
        let mut said = reasons.iter().filter(|column| !is_unknown(column.cell(row)));
        let fault = match sort.map(|sort| sort.cell(row)) {
            _ if !may_be_failure => None,
            Some("1") => None,
            sort => said.find_map(|column| match column.cell(row) {
                cell if sort == Some("2") || column.key == RESPONSE_ERROR => {
                    Some(Fault::of_failed_call(cell))
                }
                // Further lines may quote what the task's own tests printed.
                cell => Fault::in_text(cell.lines().next()?),
            }),
        };
        if let Some(Fault::Provider(detail)) = fault {
            (trial.success, trial.outcome) = (None, Some(Outcome::InfraError));
            trial.detail = Some(detail);
            marked.push(table.row_numbers[row]);
        }
    }
    let (first, runs) = (marked.first()?, counted(marked.len(), "run"));
    let path = table.path.display();
    Some(format!(
        "{path}: left out {runs} that a provider's error ended, the first being row {first}"
    ))
}
