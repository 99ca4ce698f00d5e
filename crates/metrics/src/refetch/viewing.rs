//! Which lines of which files a shell pipeline shows.

use std::ops::Range;

use poundwise_trace::shell::Command;

use super::programs::{SEARCHERS, VIEWERS};

/// The files and lines that a pipeline such as `nl -ba FILE | sed -n 10,20p` shows.
pub(super) fn viewed(pipeline: &[Command]) -> Option<(Vec<&str>, Range<u64>)> {
    let mut lines = 1..u64::MAX;
    let mut paths = Vec::new();
    for command in pipeline {
        let (files, part) = selection(command)?;
        let offset = lines.start - 1;
        lines = part.start.saturating_add(offset)..part.end.saturating_add(offset).min(lines.end);
        paths.extend(files);
    }
    (!paths.is_empty() && !lines.is_empty()).then_some((paths, lines))
}

/// The one file of which a pipeline such as `sed -n '/fn a/,/^}/p' FILE` shows unnumbered lines.
pub(super) fn excerpted(pipeline: &[Command]) -> Option<&str> {
    let (source, filters) = pipeline.split_first()?;
    let files = match source.program.as_str() {
        "sed" if source.has_option(&["-n"]) => source.operands(&[]).get(1..)?.to_vec(),
        "head" | "tail" => source.operands(&["-n", "-c"]),
        _ => selection(source)?.0,
    };
    let only_picks = filters.iter().all(|filter| {
        let program = filter.program.as_str();
        (VIEWERS.contains(&program) || SEARCHERS.contains(&program))
            && !filter.takes_piped_arguments
    });
    (only_picks && files.len() == 1).then(|| files[0])
}

fn selection(command: &Command) -> Option<(Vec<&str>, Range<u64>)> {
    let count = || {
        command
            .arguments
            .iter()
            .find_map(|word| word.trim_start_matches(['-', 'n']).parse::<u64>().ok())
    };
    match command.program.as_str() {
        "cat" | "nl" | "bat" => Some((command.operands(&["-b", "-w", "-s"]), 1..u64::MAX)),
        "head" if !command.has_option(&["-c"]) => {
            Some((command.operands(&["-n"]), 1..count().unwrap_or(10).saturating_add(1)))
        }
        "tail" if command.arguments.iter().any(|word| word.contains('+')) => {
            Some((command.operands(&["-n"]), count()?.max(1)..u64::MAX))
        }
        "sed" if command.has_option(&["-n"]) => {
            let operands = command.operands(&[]);
            let (script, files) = operands.split_first()?;
            let range = script.strip_suffix('p')?;
            let (first, last) = range.split_once(',').unwrap_or((range, range));
            let end =
                if last == "$" { u64::MAX } else { last.parse::<u64>().ok()?.saturating_add(1) };
            Some((files.to_vec(), first.parse::<u64>().ok()?.max(1)..end))
        }
        _ => None,
    }
}
