//! What a replay predicted, from the JSON that it printed or saved.

use std::io;
use std::path::Path;

use poundwise_results::COLUMNS;
use poundwise_results::folder::COMPARISON;

use crate::{Candidate, Comparison, Error, Replayed};

impl Replayed {
    /// What a replay found for one variant, if it found a change in cost.
    pub fn of(result: Candidate) -> Option<Self> {
        let cost = result.cost().or(result.metric(COLUMNS.cost_usd))?.estimate()?;
        let requests = result.metric(COLUMNS.requests).map(|requests| requests.baseline);
        let Candidate { candidate: variant, tasks, best_case, break_even_requests, .. } = result;
        Some(Self { variant, tasks, cost, best_case, break_even_requests, requests })
    }
}

/// Reads the folder of `replay --out`, or the output of `replay --format json`.
pub fn read_replay(path: &Path) -> Result<Vec<Replayed>, Error> {
    let path = if path.is_dir() { path.join(COMPARISON) } else { path.to_owned() };
    let read = poundwise_files::read_text(&path).and_then(|text| {
        let saved: Comparison = serde_json::from_str(&text)?;
        let is_replay = saved.evidence.is_replay();
        is_replay.then_some(saved).ok_or(io::Error::other("its evidence is not `replay`"))
    });
    let saved = read.map_err(|source| Error::Replayed { path, source })?;
    Ok(saved.comparisons.into_iter().filter_map(Replayed::of).collect())
}
