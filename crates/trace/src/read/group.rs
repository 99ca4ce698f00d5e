//! Groups the files that make up one run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::formats::{Format, Identity};

/// How deep subagents may nest, which also ends a loop of logs that name each other as parent.
const MAX_NESTING: usize = 64;

/// The files of one run.
pub(super) struct Run {
    pub format: Format,
    pub main: PathBuf,
    /// Subagents' logs, and continuations.
    pub parts: Vec<PathBuf>,
    /// For each of the run's files that is a fork, the logs that it descends from, nearest first.
    pub ancestors: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// The run's variant, where its job has several.
    pub variant: Option<String>,
    /// As in [`Identity`].
    pub totals_of: Option<String>,
}

/// A file that was recognised.
pub(super) struct Log {
    pub path: PathBuf,
    pub identity: Identity,
    /// Whether it was only found beside a named log, and counts only as a part of one.
    pub is_neighbour: bool,
}

/// The runs among logs that are in path order.
pub(super) fn runs(logs: &[Log]) -> Vec<Run> {
    let mut sessions: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, Log { identity, path, .. }) in logs.iter().enumerate() {
        // A resumed session can open with lines that bear its old id, but its file has the new one.
        let stem = path
            .file_stem()
            .and_then(|stem| stem.to_str())
            .filter(|stem| Some(*stem) != identity.session.as_deref());
        for session in identity.session.iter().flat_map(|id| [Some(id.as_str()), stem]).flatten() {
            sessions.entry(session).or_default().push(index);
        }
    }
    let nearest = |index: usize, session: &Option<String>| {
        let path = &logs[index].path;
        let candidates = sessions.get(session.as_deref()?)?;
        // Copies of a session can share its id. The nearest in path order is one of these two.
        let after = candidates.partition_point(|candidate| *candidate < index);
        let nearby = candidates[after.saturating_sub(1)..].iter().take(2).copied();
        nearby.max_by_key(|candidate| shared_bytes(path, &logs[*candidate].path))
    };
    let parent_of = |index: usize| nearest(index, &logs[index].identity.parent);
    let ancestors_of = |index: usize| {
        let origin = |index: &usize| nearest(*index, &logs[*index].identity.forked_from);
        let mut seen = FxHashSet::default();
        let line = std::iter::successors(origin(&index), origin).take_while(|at| seen.insert(*at));
        let paths: Vec<_> = line.map(|at| logs[at].path.clone()).collect();
        (!paths.is_empty()).then(|| (logs[index].path.clone(), paths))
    };
    let mut runs: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, log) in logs.iter().enumerate() {
        let mut line =
            std::iter::successors(Some(index), |index| parent_of(*index)).take(MAX_NESTING);
        let root = line.find(|index| parent_of(*index).is_none()).unwrap_or(index);
        if !logs[root].is_neighbour {
            // A part in another format is a second account of the same run.
            let is_part = root != index && log.identity.format == logs[root].identity.format;
            runs.entry(root).or_default().extend(is_part.then_some(index));
        }
    }
    let mixed_jobs = jobs_with_several_arms(logs);
    let run = |(root, parts): (usize, Vec<usize>)| {
        let log = &logs[root];
        let variant = log.identity.arm.clone().filter(|_| mixed_jobs.contains(&log.job()));
        let ancestors = parts.iter().copied().chain([root]).filter_map(ancestors_of).collect();
        let parts = parts.iter().map(|part| logs[*part].path.clone()).collect();
        let (format, totals_of) = (log.identity.format, log.identity.totals_of.clone());
        Run { format, main: log.path.clone(), parts, ancestors, variant, totals_of }
    };
    runs.into_iter().map(run).collect()
}

fn jobs_with_several_arms(logs: &[Log]) -> FxHashSet<Option<&Path>> {
    let mut first_arms = FxHashMap::default();
    let arms = logs.iter().filter_map(|log| Some((log.job(), log.identity.arm.as_ref()?)));
    arms.filter(|(job, arm)| first_arms.entry(*job).or_insert(*arm) != arm)
        .map(|(job, _)| job)
        .collect()
}

impl Log {
    /// The folder that holds this trial's folder.
    fn job(&self) -> Option<&Path> {
        self.path.ancestors().nth(2)
    }
}

fn shared_bytes(a: &Path, b: &Path) -> usize {
    let [a, b] = [a, b].map(|path| path.as_os_str().as_encoded_bytes());
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
