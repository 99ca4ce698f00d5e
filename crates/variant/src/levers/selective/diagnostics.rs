//! Shortens warnings and lint findings. Each keeps its place and its message, and a warning loses
//! the source excerpt under it. Errors stay whole.

use std::collections::{HashMap, HashSet};

use super::families::Pattern;
use super::noise::Line;

/// The place at the start of a line from a C compiler, Python or a Go linter.
static PLACE: Pattern = Pattern::new(&[r" *[^\s:]+:\d+(:\d+)?: "]);
static PYTHON_WARNING: Pattern = Pattern::new(&[r"\w*Warning: "]);
static LINT_FINDING: Pattern = Pattern::new(&[r".* \([a-z][a-z0-9]+\)$"]);
/// A line of source, or the marks under it, as rustc and gcc print them.
static EXCERPT: Pattern =
    Pattern::new(&[r" *\d* +\|", r"\d+ +[-+~]( |$)", r"\.\.\.( |$)", r" += help: for further"]);
static ESLINT_WARNING: Pattern = Pattern::new(&[r" +\d+:\d+ +warning +"]);
/// What pytest lists above a warning: each test that raised it.
static RAISED_BY: Pattern = Pattern::new(&[r"\S+\.py(::\S.*|: \d+ warnings?)$"]);

pub(super) fn shorten(lines: &mut [Line]) {
    open_pytest_warnings(lines);
    drop_excerpts(lines);
    group_by_message(lines);
    group_eslint(lines);
}

fn message(line: &str) -> Option<&str> {
    line.get(PLACE.length(line)?..)
}

fn drop_excerpts(lines: &mut [Line]) {
    let mut in_warning = false;
    for index in 0..lines.len() {
        let (line, later) = lines[index..].split_first_mut().expect("the index is in range");
        let (text, message) = (&*line.text, message(&line.text).unwrap_or_default());
        if line.in_failure
            || text.is_empty()
            || text.starts_with("error")
            || message.contains("error: ")
        {
            in_warning = false;
        } else if text.starts_with("warning") || message.starts_with("warning: ") {
            in_warning = true;
        } else if in_warning && EXCERPT.matches(text) {
            line.is_kept = false;
        } else if PYTHON_WARNING.matches(message) {
            let indent = |text: &str| text.len() - text.trim_start().len();
            if let Some(source) =
                later.first_mut().filter(|next| indent(&next.text) == indent(text) + 2)
            {
                source.is_kept = false;
            }
        } else if LINT_FINDING.matches(message) && text.contains(".go:") {
            drop_lint_excerpt(message, later);
        }
    }
}

/// One line of source stays, because the fix is an edit to it. A whole duplicated function goes.
fn drop_lint_excerpt(message: &str, later: &mut [Line]) {
    if message.ends_with("(dupl)") {
        let is_source = |line: &&mut Line| {
            line.text.is_empty()
                || line.text.starts_with(['\t', '}'])
                || line.text.starts_with("func ")
                || line.text.starts_with("//")
        };
        later.iter_mut().take_while(is_source).for_each(|line| line.is_kept = false);
    } else if let Some(caret) = later.get_mut(1).filter(|line| line.text.trim_start() == "^") {
        caret.is_kept = false;
    }
}

/// The summary is found from its last line, because an agent may have cut its heading out.
fn open_pytest_warnings(lines: &mut [Line]) {
    let is_end = |line: &Line| line.text.starts_with("-- Docs: https://docs.pytest.org");
    let Some(end) = lines.iter().rposition(is_end) else { return };
    let is_inside = |line: &&mut Line| {
        !line.text.starts_with(['=', '_', '<', '>']) && !line.text.starts_with("E ")
    };
    for line in lines[..end].iter_mut().rev().take_while(is_inside) {
        line.in_failure = false;
        line.is_kept &= !RAISED_BY.matches(&line.text) && !line.text.is_empty();
    }
}

/// Says a message once, followed by every other place that has it.
fn group_by_message(lines: &mut [Line]) {
    let mut groups = HashMap::<String, Vec<usize>>::new();
    for (index, line) in
        lines.iter().enumerate().filter(|(_, line)| line.is_kept && !line.in_failure)
    {
        let is_warning =
            |message: &&str| message.starts_with("warning: ") || PYTHON_WARNING.matches(message);
        if let Some(message) = message(&line.text).filter(is_warning) {
            groups.entry(message.into()).or_default().push(index);
        }
    }
    for (message, members) in groups {
        let mut places = HashSet::new();
        let mut others = Vec::new();
        for (rank, &index) in members.iter().enumerate() {
            let line = &mut lines[index];
            let place =
                line.text[..line.text.len() - message.len() - ": ".len()].trim_start().to_owned();
            line.is_kept = rank == 0;
            if places.insert(place.clone()) && rank > 0 {
                others.push(place);
            }
        }
        append_places(&mut lines[members[0]], &others);
    }
}

/// ESLint lists findings under their file, so places are grouped within a file. A message that an
/// earlier file had is named by its rule alone.
fn group_eslint(lines: &mut [Line]) {
    let mut said = HashSet::new();
    for file in lines.chunk_by_mut(|_, next| next.text.starts_with(' ')) {
        let mut groups = HashMap::<String, (usize, Vec<String>)>::new();
        for (index, line) in file.iter_mut().enumerate().filter(|(_, line)| !line.in_failure) {
            if !ESLINT_WARNING.matches(&line.text) {
                continue;
            }
            let words: Vec<&str> = line.text.split_whitespace().collect();
            let (place, message) = (words[0], words[2..].join(" "));
            if let Some((_, others)) = groups.get_mut(&message) {
                others.push(place.into());
                line.is_kept = false;
                continue;
            }
            let shown =
                if said.insert(message.clone()) { &message } else { words[words.len() - 1] };
            line.text = format!("  {place} warning {shown}").into();
            groups.insert(message, (index, Vec::new()));
        }
        groups.into_values().for_each(|(first, others)| append_places(&mut file[first], &others));
    }
}

fn append_places(line: &mut Line, places: &[String]) {
    if !places.is_empty() {
        line.text = format!("{} [also at {}]", line.text, places.join(" ")).into();
    }
}
