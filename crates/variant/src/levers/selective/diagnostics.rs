//! Shortens warnings and lint findings. Each keeps its place and its message, and loses the source
//! excerpt under it. Errors stay whole.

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
    drop_excerpts(lines);
    drop_raisers(lines);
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
        } else if LINT_FINDING.matches(message)
            && !message.ends_with("(typecheck)")
            && text.contains(".go:")
        {
            let is_excerpt = |next: &&mut Line| {
                !PLACE.matches(&next.text)
                    && !next.text.ends_with(" issues:")
                    && !next.text.starts_with(['[', '<', 'm'])
            };
            let ends_in_caret = later.get(1).is_some_and(|next| next.text.trim_start() == "^");
            let length = if ends_in_caret {
                2
            } else if message.ends_with("(dupl)") {
                later.len()
            } else {
                0
            };
            later
                .iter_mut()
                .take(length)
                .take_while(is_excerpt)
                .for_each(|next| next.is_kept = false);
        }
    }
}

fn drop_raisers(lines: &mut [Line]) {
    let Some(start) = lines.iter().position(|line| line.text.contains("= warnings summary ="))
    else {
        return;
    };
    let summary = lines[start + 1..].iter_mut().take_while(|line| !line.text.starts_with("=="));
    summary
        .for_each(|line| line.is_kept &= !RAISED_BY.matches(&line.text) && !line.text.is_empty());
}

/// Says a message once, followed by every other place that has it.
fn group_by_message(lines: &mut [Line]) {
    let mut groups = HashMap::<String, Vec<usize>>::new();
    for (index, line) in
        lines.iter().enumerate().filter(|(_, line)| line.is_kept && !line.in_failure)
    {
        let is_warning = |message: &&str| {
            message.starts_with("warning: ")
                || PYTHON_WARNING.matches(message)
                || (LINT_FINDING.matches(message) && !line.text.starts_with(' '))
        };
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
