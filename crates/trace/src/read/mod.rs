//! Finds agent logs, recognises their formats by content, and reads each run as a [`Trace`].
//!
//! Runs are read in parallel and handed over one at a time, so memory does not grow with the size
//! of the logs. Results do not depend on the order of the paths or the number of threads.

mod builder;
mod content;
mod discover;
mod duplicates;
mod estimate;
mod formats;
mod input;
mod problems;
mod recognise;
mod transcript;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::discover::Run;
use self::duplicates::{Claims, Keys};
use self::input::Reader;
pub use self::problems::{Error, Warning};
use crate::Trace;

/// How much of a log to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only what was billed. Blocks may be missing, and times approximate.
    Usage,
    /// Everything.
    Full,
}

/// Whether a file is a log in any known format.
pub fn is_log(path: &Path) -> bool {
    matches!(recognise::recognise(path), Ok(Some(_)))
}

/// Reads every run under these files and folders, in path order.
pub fn logs(
    paths: &[impl AsRef<Path>],
    detail: Detail,
) -> Result<(Vec<Trace>, Vec<Warning>), Error> {
    map_logs(paths, detail, |trace| trace)
}

/// Reduces every run under these files and folders, in path order, keeping only the results.
///
/// A request that several runs hold stays in one of them. The others are read again without it,
/// so `reduce` may be called twice for a run, and should have no side effects.
pub fn map_logs<T: Send>(
    paths: &[impl AsRef<Path>],
    detail: Detail,
    reduce: impl Fn(Trace) -> T + Sync,
) -> Result<(Vec<T>, Vec<Warning>), Error> {
    let paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
    let (runs, mut problems) = discover::runs(&paths)?;
    let read = |run, lost: &Keys| Reading::of(run, detail, lost, &reduce);
    let mut readings: Vec<_> =
        runs.par_iter().with_max_len(1).map(|run| read(run, &Keys::default())).collect();
    let lost =
        duplicates::settle(readings.iter_mut().map(|r| std::mem::take(&mut r.claims)).collect());
    readings.par_iter_mut().zip(&runs).zip(&lost).for_each(|((reading, run), lost)| {
        if !lost.is_empty() {
            *reading = read(run, lost);
        }
    });

    let mut results = Vec::with_capacity(readings.len());
    let mut damaged = Vec::new();
    for reading in readings {
        results.extend(reading.results);
        damaged.extend(reading.reader.damaged);
        problems.extend(reading.reader.problems);
    }
    let warnings = problems::review(&paths, !results.is_empty(), problems, damaged)?;
    Ok((results, warnings))
}

/// What came of reading one run's files.
struct Reading<T> {
    results: Vec<T>,
    claims: Claims,
    reader: Reader,
}

impl<T> Reading<T> {
    fn of(run: &Run, detail: Detail, lost: &Keys, reduce: impl Fn(Trace) -> T) -> Self {
        let mut reader = Reader::new(detail);
        let (mut results, mut claims) = (Vec::new(), Claims::default());
        let outcome = formats::read(run, &mut reader, &mut |mut trace| {
            let is_trial = run.format.holds_trials(&trace);
            if !is_trial && !claims.keep_own(&mut trace, run.format, lost) {
                return;
            }
            if trace.source.is_empty() {
                trace.source = run.main.display().to_string();
            }
            results.push(reduce(trace));
        });
        reader.problems.extend(outcome.err());
        results.shrink_to_fit();
        Self { results, claims, reader }
    }
}
