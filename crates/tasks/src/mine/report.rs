//! What became of each commit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use poundwise_present::number::counted;
use poundwise_present::text::shorten;
use poundwise_present::{Document, Table, Tone};
use serde::Serialize;

/// The yield of mining a repository.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The folder that holds the tasks.
    pub out: PathBuf,
    /// How many commits changed both code and tests, and so were tried.
    pub tried: usize,
    /// How many became tasks.
    pub kept: usize,
    /// How many of those have a flag.
    pub flagged: usize,
    /// Every commit that was looked at, newest first.
    pub commits: Vec<Commit>,
}

/// One commit, and what became of it.
#[derive(Debug, Clone, Serialize)]
pub struct Commit {
    /// Its full hash.
    pub id: String,
    /// The first line of its message.
    pub subject: String,
    /// The task's name, if it became one.
    pub task: Option<String>,
    /// Why the task may be unfair.
    pub flags: Vec<String>,
    /// Why it did not become one.
    pub dropped: Option<Dropped>,
    /// The evidence for that, such as the tests' last lines.
    pub detail: Option<String>,
}

/// Why a commit is not a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dropped {
    /// It has several parents.
    Merge,
    /// It is the first commit, or the first of a shallow clone.
    NoParent,
    /// It adds or changes no test file.
    NoTests,
    /// It changes only tests and prose.
    NoCode,
    /// It changes too many files.
    TooLarge,
    /// The tests pass without it.
    PassesBefore,
    /// The tests fail even with it.
    FailsAfter,
    /// The tests don't always give the same result.
    Flaky,
    /// It could not be read, or its tests gave no result.
    Unusable,
}

impl Dropped {
    fn label(self) -> &'static str {
        match self {
            Self::Merge => "is a merge",
            Self::NoParent => "has no parent",
            Self::NoTests => "changes no tests",
            Self::NoCode => "changes no code",
            Self::TooLarge => "changes over 100 files",
            Self::PassesBefore => "tests pass before it",
            Self::FailsAfter => "tests fail after it",
            Self::Flaky => "tests are flaky",
            Self::Unusable => "could not be tried",
        }
    }
}

impl Commit {
    pub(super) fn new(id: git2::Oid, subject: &str) -> Self {
        Self {
            id: id.to_string(),
            subject: subject.to_owned(),
            task: None,
            flags: Vec::new(),
            dropped: None,
            detail: None,
        }
    }

    pub(super) fn dropped(self, reason: Dropped, detail: Option<String>) -> Self {
        Self { dropped: Some(reason), detail, ..self }
    }
}

impl Report {
    pub(super) fn new(out: PathBuf, tried: usize, commits: Vec<Commit>) -> Self {
        let kept = commits.iter().filter(|commit| commit.task.is_some()).count();
        let flagged = commits.iter().filter(|commit| !commit.flags.is_empty()).count();
        Self { out, tried, kept, flagged, commits }
    }

    /// The dropped commits with their reasons, the tasks with their flags, and the totals.
    pub fn document(&self) -> Document {
        let mut dropped = Table::new(["Dropped", "Subject", "Why"]);
        let mut kept = Table::new(["Task", "Subject", "Flags"]);
        let mut reasons = BTreeMap::<Dropped, usize>::new();
        for commit in &self.commits {
            let subject = shorten(&commit.subject, 50);
            if let Some(reason) = commit.dropped {
                *reasons.entry(reason).or_default() += 1;
                let detail =
                    commit.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
                dropped.row([&commit.id[..10], &subject, &format!("{}{detail}", reason.label())]);
            } else if let Some(task) = &commit.task {
                kept.row([task, &*subject, &commit.flags.join("; ")]);
            }
        }
        let mut totals = Table::new(["Why dropped", "Commits"]).numeric_from(1);
        for (reason, count) in reasons {
            totals.row([reason.label().to_owned(), count.to_string()]);
        }
        let mut document = Document::default();
        document.table(dropped).table(kept).table(totals);
        document.finding(if self.kept > 0 { Tone::Good } else { Tone::Bad }, self.summary());
        document
    }

    fn summary(&self) -> String {
        let looked = format!(
            "Of {}, {} changed both code and tests.",
            counted(self.commits.len(), "commit"),
            self.tried
        );
        match (self.kept, self.tried) {
            (0, 0) => format!(
                "{looked} Look further back with --commits, or name the tests with --test-files."
            ),
            (0, _) => format!(
                "{looked} None became a task. If the tests always fail, check --test-command and --setup."
            ),
            (kept, _) => format!(
                "{looked} Wrote {} to {}, {} with a flag.",
                counted(kept, "task"),
                self.out.display(),
                self.flagged
            ),
        }
    }
}
