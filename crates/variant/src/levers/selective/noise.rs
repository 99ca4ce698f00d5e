//! Drops the routine lines of install, build, test and lint output.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::families::{Family, Pattern};
use super::{diagnostics, go_tests};

/// Words that keep a line that would otherwise be chatter.
pub(super) static ALARM: Pattern = Pattern::new(&[
    r"(?i)(.*[^\w./-])?(errors?|err!|warn(ing)?s?|fail(s|ed|ures?)?|fatal|panic(ked)?|exception|denied|cannot)($|[^\w./-]|\.( |$))",
]);

/// One line of output, and whether it stays.
pub(super) struct Line<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) is_kept: bool,
    /// Whether it is part of a failure's report, which stays whole.
    pub(super) in_failure: bool,
}

/// The lines that stay, and how many went.
pub(super) fn reduce(payload: &str, families: &[Family]) -> (String, usize) {
    let mut lines: Vec<Line> = payload
        .lines()
        .map(|line| Line { text: as_displayed(line), is_kept: true, in_failure: false })
        .collect();
    families.iter().for_each(|family| mark_failures(&mut lines, *family));
    for line in lines.iter_mut().filter(|line| !line.in_failure) {
        let matches = |family: &Family| {
            let rules = family.rules();
            rules.routine.matches(&line.text)
                || (rules.chatter.matches(&line.text) && !ALARM.matches(&line.text))
        };
        line.is_kept = !families.iter().any(matches);
    }
    if families.contains(&Family::Go) {
        go_tests::drop_passes(&mut lines);
    }
    diagnostics::shorten(&mut lines);
    // Whatever a tool says last is the nearest thing to its summary.
    if let Some(last) = lines.iter_mut().rfind(|line| !line.text.is_empty()) {
        last.is_kept = true;
    }
    let mut text = String::new();
    let mut omitted = lines.iter().filter(|line| !line.is_kept).count();
    let kept: Vec<&Line> = lines.iter().filter(|line| line.is_kept).collect();
    for run in kept.chunk_by(|one, next| one.text == next.text && !next.in_failure) {
        omitted += run.len() - 1;
        text += &run[0].text;
        if run.len() > 1 && !run[0].text.is_empty() {
            text += &format!(" [{} times]", run.len());
        }
        text.push('\n');
    }
    (text, omitted)
}

fn mark_failures(lines: &mut [Line], family: Family) {
    let rules = family.rules();
    let mut is_inside = false;
    for line in lines {
        is_inside = if is_inside {
            !rules.after_failure.matches(&line.text)
        } else {
            rules.failure.matches(&line.text)
        };
        line.in_failure |= is_inside;
    }
}

/// The line as a terminal would leave it: without colours, or what a progress bar drew over.
fn as_displayed(line: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("the pattern is valid"));
    let line = line.trim_end();
    let line = match line.rsplit_once('\r') {
        Some((before, last)) if !ALARM.matches(before) => last,
        _ => line,
    };
    if line.contains('\x1b') {
        ESCAPES.replace_all(line, "").trim_end().to_owned().into()
    } else {
        line.into()
    }
}
