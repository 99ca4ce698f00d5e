//! What a person knows a session by.

use std::path::Path;
use std::sync::LazyLock;

use poundwise_present::text::shorten;
use poundwise_trace::{Block, Trace};
use regex::Regex;

const LONGEST_TITLE: usize = 60;
const LONGEST_ID: usize = 20;

static UUID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-").expect("the pattern is valid"));

/// A session's date, project and first request.
#[derive(Debug, Clone, Default)]
pub struct Session {
    /// When it began in UTC, its project, and enough of its log's name to find it by. A log with no
    /// times has only its path for a name.
    pub name: Option<String>,
    /// The name of the folder that the agent worked in.
    pub project: Option<String>,
    /// The start of what the user first asked, which is private.
    pub title: Option<String>,
}

impl Session {
    /// Names a run.
    pub fn of(trace: &Trace) -> Self {
        let folders = trace.repo.iter().flat_map(|repo| repo.rsplit(['/', '\\']));
        let project = folders.filter(|name| !name.is_empty()).map(String::from).next();
        let name = trace.start().map(|start| {
            let project = project.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
            format!("{}{project} ({})", start.strftime("%Y-%m-%d %H:%M"), id(&trace.source))
        });
        Self { name, project, title: title(trace) }
    }
}

fn id(source: &str) -> String {
    match UUID.find_iter(source).last() {
        Some(uuid) => uuid.as_str()[..8].to_owned(),
        None => {
            let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
            shorten(&stem, LONGEST_ID).into_owned()
        }
    }
}

/// Harnesses put their own words first, in tags or under a heading.
fn title(trace: &Trace) -> Option<String> {
    let mut blocks = trace.threads.first()?.requests.first()?.input.iter();
    blocks.find_map(|block| {
        let Block::User { text } = block else { return None };
        let line = text.trim_start().lines().next()?;
        (!line.starts_with(['<', '#'])).then(|| shorten(line, LONGEST_TITLE).into_owned())
    })
}
