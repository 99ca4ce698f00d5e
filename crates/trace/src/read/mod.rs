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
mod group;
mod history;
mod input;
mod lines;
mod problems;
mod recognise;
mod resumed;
mod transcript;
mod unread;
mod usual;

use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::duplicates::{Claims, Keys};
use self::group::Run;
use self::input::Reader;
pub use self::input::with_finite_numbers;
pub use self::problems::{Error, Warning};
use self::resumed::Printed;
pub use self::usual::{UsualLogs, usual_logs};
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
    map_logs_keeping(paths, detail, reduce).map(|(results, warnings, _)| (results, warnings))
}

/// Like [`map_logs`], and also returns the means to read some of the runs again.
pub fn map_logs_keeping<T: Send>(
    paths: &[impl AsRef<Path>],
    detail: Detail,
    reduce: impl Fn(Trace) -> T + Sync,
) -> Result<(Vec<T>, Vec<Warning>, Origins), Error> {
    let paths: Vec<PathBuf> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
    let (runs, mut problems) = discover::runs(&paths)?;
    let read = |run, lost: &Lost| {
        let mut results = Vec::new();
        let reading = Reading::of(run, detail, lost, &mut |trace| results.push(reduce(trace)));
        results.shrink_to_fit();
        (results, reading)
    };
    let mut readings: Vec<_> =
        runs.par_iter().with_max_len(1).map(|run| read(run, &Lost::default())).collect();
    let claims = readings.iter_mut().map(|(_, reading)| std::mem::take(&mut reading.claims));
    let requests = duplicates::settle(claims.collect());
    let printed = Vec::from_iter(readings.iter_mut().map(|(_, reading)| reading.printed.take()));
    let lost = requests.into_iter().zip(resumed::earlier(&printed));
    let lost = Vec::from_iter(lost.map(|(requests, totals)| Lost { requests, totals }));
    readings.par_iter_mut().zip(&runs).zip(&lost).for_each(|((reading, run), lost)| {
        if !lost.requests.is_empty() || lost.totals.is_some() {
            *reading = read(run, lost);
        }
    });

    let mut results = Vec::with_capacity(readings.len());
    let (mut damaged, mut origins) = (Vec::new(), Vec::new());
    for (((own, reading), run), lost) in readings.into_iter().zip(runs).zip(lost) {
        origins.push(Origin { run, lost, places: results.len()..results.len() + own.len() });
        results.extend(own);
        damaged.extend(reading.reader.damaged);
        problems.extend(reading.reader.problems);
    }
    let warnings = problems::review(&paths, !results.is_empty(), problems, damaged)?;
    Ok((results, warnings, Origins { detail, origins }))
}

/// Where each of the results of [`map_logs_keeping`] came from.
pub struct Origins {
    detail: Detail,
    origins: Vec<Origin>,
}

struct Origin {
    run: Run,
    lost: Lost,
    /// Its places among the results. One file can hold many runs.
    places: Range<usize>,
}

impl Origins {
    /// Has the runs be read again in this detail.
    #[must_use]
    pub fn in_detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// Reads again the runs at the wanted places among the results, and reduces each with its
    /// place, in order. A run whose file has gone or been damaged since is left out.
    pub fn map_again<T: Send>(
        &self,
        is_wanted: impl Fn(usize) -> bool + Sync,
        reduce: impl Fn(usize, Trace) -> T + Sync,
    ) -> Vec<T> {
        let read = |origin: &Origin| {
            let (mut places, mut results) = (origin.places.clone(), Vec::new());
            if places.clone().any(&is_wanted) {
                Reading::of(&origin.run, self.detail, &origin.lost, &mut |trace| {
                    let place = places.next().filter(|place| is_wanted(*place));
                    results.extend(place.map(|place| reduce(place, trace)));
                });
            }
            results
        };
        let results: Vec<_> = self.origins.par_iter().with_max_len(1).map(read).collect();
        results.into_iter().flatten().collect()
    }
}

/// What a run's files hold that other runs count.
#[derive(Default)]
struct Lost {
    requests: Keys,
    totals: Option<Printed>,
}

/// What came of reading one run's files, besides its traces.
struct Reading {
    claims: Claims,
    printed: Option<Printed>,
    reader: Reader,
}

impl Reading {
    fn of(run: &Run, detail: Detail, lost: &Lost, emit: &mut dyn FnMut(Trace)) -> Self {
        let (mut reader, mut claims) = (Reader::new(detail), Claims::default());
        let mut printed = None;
        let outcome = formats::read(run, &mut reader, &mut |mut trace| {
            let is_trial = run.format.holds_trials(&trace);
            printed = run.totals_of.clone().map(|id| Printed::of(&trace, id));
            lost.totals.iter().for_each(|earlier| earlier.take_off(&mut trace));
            if !is_trial && !claims.keep_own(&mut trace, run.format, &lost.requests) {
                return;
            }
            if trace.source.is_empty() {
                trace.source = run.main.display().to_string();
            }
            emit(trace);
        });
        reader.problems.extend(outcome.err());
        claims.times.1 = reader.first_exit.or(claims.times.1);
        Self { claims, printed, reader }
    }
}
