//! Drops what `go test` prints about the tests and packages that passed.

use std::collections::HashMap;

use super::noise::{ALARM, Line};

/// Up to this many `ok` lines are the summary. More are a list to scroll past.
const MAX_PASSING_PACKAGES: usize = 10;
/// A verbose run is how one sees which tests `-run` chose, so up to this many names stay.
const MAX_NAMES: usize = 40;

pub(super) fn drop_passes(lines: &mut [Line]) {
    // A test that crashed or hung has no verdict, so its lines stay.
    let mut running = HashMap::<String, Vec<usize>>::new();
    let mut current = None;
    let mut names = Vec::new();
    for index in 0..lines.len() {
        let text = &*lines[index].text;
        let words: Vec<&str> = text.split_whitespace().take(3).collect();
        match words[..] {
            ["===", "RUN" | "CONT" | "NAME" | "PAUSE", test] => {
                running.entry(test.into()).or_default().push(index);
                current = Some(test.to_owned());
            }
            ["---", verdict @ ("PASS:" | "FAIL:" | "SKIP:"), test] => {
                let own = running.remove(test).unwrap_or_default();
                current = None;
                if verdict == "PASS:" {
                    names.extend((!test.contains('/')).then(|| (index, test.to_owned())));
                    for passed in own.into_iter().chain([index]) {
                        lines[passed].is_kept = false;
                    }
                }
            }
            // The test's own log is indented. Anything else may be another's, or the runtime's.
            _ if text.starts_with("    ") && !ALARM.matches(text) => {
                current
                    .as_ref()
                    .and_then(|test| running.get_mut(test))
                    .into_iter()
                    .for_each(|own| own.push(index));
            }
            _ if !text.starts_with("    ") && ALARM.matches(text) => current = None,
            _ => {}
        }
    }
    name_passes(lines, names);
    fold_packages(lines);
}

/// Lists the passing tests in place of the last one's verdict.
fn name_passes(lines: &mut [Line], passes: Vec<(usize, String)>) {
    let (places, names): (Vec<usize>, Vec<String>) = passes.into_iter().unzip();
    if let Some(&last) = places.last().filter(|_| names.len() <= MAX_NAMES) {
        lines[last].text = format!("[passed: {}]", names.join(" ")).into();
        lines[last].is_kept = true;
    }
}

fn fold_packages(lines: &mut [Line]) {
    let mut passed: Vec<&mut Line> = lines
        .iter_mut()
        .filter(|line| line.text.starts_with("ok  \t") && !line.text.contains("coverage:"))
        .collect();
    let count = passed.len();
    if let Some((last, others)) = passed.split_last_mut().filter(|_| count > MAX_PASSING_PACKAGES) {
        others.iter_mut().for_each(|line| line.is_kept = false);
        last.text = format!("{}\n[{} more packages passed]", last.text, others.len()).into();
        lines.iter_mut().filter(|line| line.text == "PASS").for_each(|line| line.is_kept = false);
    }
}
