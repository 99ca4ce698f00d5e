//! Finds the logs under some paths, and groups the files that make up one run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::Error;
use super::formats::{self, Format, Identity};
use super::recognise::recognise;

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
}

struct Log {
    path: PathBuf,
    identity: Identity,
    /// Whether it was only found beside a named log, and counts only as a part of one.
    is_neighbour: bool,
}

/// The runs in path order, and what could not be looked at.
pub(super) fn runs(paths: &[PathBuf]) -> Result<(Vec<Run>, Vec<Error>), Error> {
    let mut problems = Vec::new();
    // Keyed by real path, so that a file reached in two ways is read once.
    let mut files = BTreeMap::new();
    let mut named = paths.to_vec();
    named.sort();
    for root in &named {
        let real = root.canonicalize().map_err(|source| Error::unreadable(root, source))?;
        if !real.is_dir() && !real.is_file() {
            return Err(Error::unusable(root, "it is not a regular file; save the log to one"));
        }
        for (real, path) in walk(root, &real, &mut problems) {
            files.entry(real).or_insert(path);
        }
    }
    let mut logs = identify(files.values().cloned().collect(), false, &mut problems);
    logs.sort_by(|a, b| a.path.cmp(&b.path));
    for root in &named {
        let first = logs.get(logs.partition_point(|log| log.path < *root));
        if !first.is_some_and(|log| log.path.starts_with(root)) && !is_known(root, &files) {
            problems.push(Error::NoLog { path: root.clone() });
        }
    }
    let named_logs = logs.iter().filter(|log| named.binary_search(&log.path).is_ok());
    let mut neighbours =
        formats::neighbours(named_logs.map(|log| (&*log.path, log.identity.format)));
    neighbours.retain(|path| path.canonicalize().is_ok_and(|real| !files.contains_key(&real)));
    logs.extend(identify(neighbours, true, &mut Vec::new()));
    let owned: FxHashSet<_> =
        logs.iter_mut().flat_map(|log| std::mem::take(&mut log.identity.owns)).collect();
    if !owned.is_empty() {
        logs.retain(|log| !log.path.ancestors().any(|path| owned.contains(path)));
    }
    logs.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((group(logs), problems))
}

/// Whether the files under `root` were reached through another path first.
fn is_known(root: &Path, files: &BTreeMap<PathBuf, PathBuf>) -> bool {
    let Ok(real) = root.canonicalize() else { return false };
    let first = files.range(real.clone()..).next();
    first.is_some_and(|(file, shown)| file.starts_with(real) && !shown.starts_with(root))
}

/// Each file's real path and the path by which it was reached.
fn walk(root: &Path, real_root: &Path, problems: &mut Vec<Error>) -> Vec<(PathBuf, PathBuf)> {
    let mut files = Vec::new();
    let mut has_links = false;
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git") {
        match entry {
            Ok(entry) => {
                has_links |= entry.path_is_symlink();
                if entry.file_type().is_file() {
                    let path = entry.into_path();
                    let real = match path.strip_prefix(root) {
                        Ok(inner) if !has_links => real_root.join(inner),
                        _ => path.canonicalize().unwrap_or_else(|_| path.clone()),
                    };
                    files.push((real, path));
                }
            }
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                // Loops and dangling links hide nothing.
                let source = error.into_io_error().filter(|_| path.exists());
                problems.extend(source.map(|source| Error::Unreadable { path, source }));
            }
        }
    }
    files
}

fn identify(paths: Vec<PathBuf>, is_neighbour: bool, problems: &mut Vec<Error>) -> Vec<Log> {
    let outcomes: Vec<_> = paths.par_iter().map(|path| recognise(path)).collect();
    let mut logs = Vec::new();
    for (path, outcome) in paths.into_iter().zip(outcomes) {
        match outcome {
            Ok(identity) => {
                logs.extend(identity.map(|identity| Log { path, identity, is_neighbour }))
            }
            Err(problem) => problems.push(problem),
        }
    }
    logs
}

fn group(logs: Vec<Log>) -> Vec<Run> {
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
        const MAX_NESTING: usize = 64;
        let mut line =
            std::iter::successors(Some(index), |index| parent_of(*index)).take(MAX_NESTING);
        let root = line.find(|index| parent_of(*index).is_none()).unwrap_or(index);
        if !logs[root].is_neighbour {
            // A part in another format is a second account of the same run.
            let is_part = root != index && log.identity.format == logs[root].identity.format;
            runs.entry(root).or_default().extend(is_part.then_some(index));
        }
    }
    let mixed_jobs = jobs_with_several_arms(&logs);
    let run = |(root, parts): (usize, Vec<usize>)| {
        let log = &logs[root];
        let variant = log.identity.arm.clone().filter(|_| mixed_jobs.contains(&log.job()));
        let ancestors = parts.iter().copied().chain([root]).filter_map(ancestors_of).collect();
        let parts = parts.iter().map(|part| logs[*part].path.clone()).collect();
        Run { format: log.identity.format, main: log.path.clone(), parts, ancestors, variant }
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
