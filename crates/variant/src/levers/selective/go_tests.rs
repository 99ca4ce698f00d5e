//! Drops what `go test` prints about the tests and packages that passed.

use std::collections::HashMap;

use super::noise::{ALARM, Line};

/// Up to this many `ok` lines are the summary. More are a list to scroll past.
const MAX_PASSING_PACKAGES: usize = 10;

pub(super) fn drop_passes(lines: &mut [Line]) {
    // A test that crashed or hung has no verdict, so its lines stay.
    let mut running = HashMap::<String, Vec<usize>>::new();
    let mut current = None;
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
    fold_packages(lines);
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
