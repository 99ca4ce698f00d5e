//! What the shards' journals say, and how they share one budget.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use poundwise_compare::RUN_COLUMN;
use poundwise_metrics::Trial;

use crate::folder::JOURNAL;
use crate::journal::{Journal, State};
use crate::{Error, Summary};

/// Each shard's journal, by its index from 1.
pub struct Shards(pub BTreeMap<usize, State>);

/// The folder that holds the shards' folders.
pub fn folder(run: &Path) -> PathBuf {
    run.join("shards")
}

impl Shards {
    pub fn read(run: &Path, count: usize) -> Result<Self, Error> {
        let read = |index: usize| {
            Ok((index, Journal::peek(&folder(run).join(index.to_string()).join(JOURNAL))?))
        };
        (1..=count).map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_complete(&self, index: usize) -> bool {
        self.0.get(&index).is_some_and(|state| {
            state.manifest.is_some() && state.finished() == state.planned().len()
        })
    }

    /// What each of `starting` may have spent by its end. They share evenly whatever is neither
    /// spent nor promised to a shard in `promised`, so that the limits never add up to more.
    pub fn limits(
        &self,
        budget: f64,
        promised: &BTreeMap<usize, f64>,
        starting: &[usize],
    ) -> Vec<f64> {
        let taken = |(index, state): (&usize, &State)| {
            state.spent_usd().max(promised.get(index).copied().unwrap_or_default())
        };
        let share =
            (budget - self.0.iter().map(taken).sum::<f64>()).max(0.0) / starting.len() as f64;
        starting
            .iter()
            .map(|index| self.0.get(index).map_or(0.0, State::spent_usd) + share)
            .collect()
    }

    /// Puts the shards' rows in place of a whole run's unfinished ones.
    pub fn merge_into(&self, summary: &mut Summary) {
        let key = |row: &Trial| (row.task.clone(), row.variant.clone(), row.repeat);
        let mut planned = std::mem::take(&mut summary.trials);
        for (index, state) in &self.0 {
            summary.add(state, &format!("shards/{index}/"));
        }
        let mut found: HashMap<_, _> =
            summary.trials.drain(..).map(|row| (key(&row), row)).collect();
        for row in &mut planned {
            if let Some(real) = found.remove(&key(row)) {
                *row = real;
                row.extra.insert(RUN_COLUMN.to_owned(), summary.manifest.info.id.as_str().into());
            }
        }
        summary.trials = planned;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::{Entry, Line};

    fn having_spent(usd: f64) -> State {
        let mut state = State::default();
        state.apply(Line {
            at: jiff::Timestamp::UNIX_EPOCH,
            entry: Entry::Settled { attempt: 1, request: 1, usd, tokens: 0 },
        });
        state
    }

    #[test]
    fn a_dropped_shard_gets_only_what_no_other_has_spent_or_been_promised() {
        let shards = Shards((1..).zip([1.0, 2.0, 0.5, 0.0].map(having_spent)).collect());
        let running = BTreeMap::from([(1, 3.0)]);
        assert_eq!(shards.limits(10.0, &running, &[3, 4]), [2.75, 2.25]);
        assert_eq!(shards.limits(4.0, &running, &[3]), [0.5]);
    }
}
