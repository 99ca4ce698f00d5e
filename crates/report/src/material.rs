//! An experiment that was read from disk, and what to call it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use poundwise_billing::Prices;
use poundwise_compare::Comparison;
use poundwise_compare::sources::Loaded;
use poundwise_present::number::counted;

use crate::{Detail, Experiment, read_details};

/// Owns what an [`Experiment`] borrows.
#[derive(Debug)]
pub struct Material {
    /// Ever more telling names. A page is forwarded, so it gets no more of a path than it needs.
    names: Vec<String>,
    loaded: Loaded,
    comparison: Comparison,
    details: Vec<Detail>,
}

impl Material {
    /// Reads the traces under the paths that a comparison's rows came from.
    pub fn new(
        paths: &[PathBuf],
        loaded: Loaded,
        mut comparison: Comparison,
        prices: &Prices,
        transcripts: bool,
    ) -> Self {
        let run =
            loaded.options.runs.last().map(|run| run.name.clone()).filter(|name| !name.is_empty());
        let of_paths = (1..=8).map(|depth| match paths {
            [_] | [_, _] | [_, _, _] => {
                Vec::from_iter(paths.iter().map(|path| end_of(path, depth))).join(", ")
            }
            _ => counted(paths.len(), "source"),
        });
        let names = run.into_iter().chain(of_paths).collect();
        comparison.warnings.extend(loaded.warnings.iter().cloned());
        Self { names, loaded, comparison, details: read_details(paths, prices, transcripts) }
    }

    /// The experiments, under the shortest names that tell them apart.
    pub fn experiments(all: &[Self]) -> Vec<Experiment<'_>> {
        let distinct = |choice: &usize| {
            all.iter().map(|each| &each.names[*choice]).collect::<BTreeSet<_>>().len() == all.len()
        };
        let choice = (0..8).find(distinct).unwrap_or(0);
        let experiments = all.iter().map(|each| Experiment {
            name: &each.names[choice],
            comparison: &each.comparison,
            trials: &each.loaded.trials,
            runs: &each.loaded.options.runs,
            details: &each.details,
        });
        experiments.collect()
    }
}

/// The last few parts of a path.
fn end_of(path: &Path, depth: usize) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let skipped = path.components().count().saturating_sub(depth);
    path.components().skip(skipped).collect::<PathBuf>().display().to_string()
}
