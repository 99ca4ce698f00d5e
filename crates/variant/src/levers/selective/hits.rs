//! Regroups search hits under their file, and file names under their folder.
//!
//! ```text
//! src/a.rs:3:let x = 1;        src/a.rs:          src/a.rs        src/
//! src/a.rs-4-let y = 2;   ->   3:let x = 1;       src/b.rs   ->    a.rs
//! src/a.rs:9:x + y             4-let y = 2;                        b.rs
//!                              9:x + y
//! ```

/// The regrouped text, provided that it expands to exactly the same bytes.
pub(super) fn regroup(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut grouped = String::with_capacity(text.len());
    let mut rest = lines.as_slice();
    while let Some((first, later)) = rest.split_first() {
        let heading = heading(rest);
        let members = heading.map_or(0, |heading| {
            rest.iter().take_while(|line| member(heading, line).is_some()).count()
        });
        let Some(heading) = heading.filter(|_| members > 1) else {
            grouped += first;
            rest = later;
            continue;
        };
        grouped.extend([heading, "\n"]);
        grouped.extend(rest[..members].iter().filter_map(|line| member(heading, line)).flatten());
        rest = &rest[members..];
    }
    (expand_hits(&grouped) == text).then_some(grouped)
}

/// Turns regrouped search output back into what the tool printed.
pub fn expand_hits(grouped: &str) -> String {
    let mut text = String::with_capacity(grouped.len() * 2);
    let mut lines = grouped.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let heading = line.strip_suffix('\n').filter(|heading| {
            heading.ends_with([':', '/']) && is_path(&heading[..heading.len() - 1])
        });
        let expand = |member: &str| expanded(heading?, member);
        if lines.peek().is_none_or(|next| expand(next).is_none()) {
            text += line;
        }
        while let Some(hit) = lines.peek().and_then(|next| expand(next)) {
            text += &hit;
            lines.next();
        }
    }
    text
}

/// `FILE:` or `FOLDER/` for the group that starts here. Context lines come before their hit, and
/// only the hit shows for sure where the file's name ends.
fn heading<'a>(lines: &[&'a str]) -> Option<&'a str> {
    const MAX_CONTEXT: usize = 50;
    let first = lines[0];
    let mut files =
        lines.iter().take(MAX_CONTEXT).filter_map(|line| Some(&line[..=line.find(':')?]));
    let file = files.find(|file| {
        is_path(&file[..file.len() - 1])
            && member(file, first).is_some()
            && file.contains(['.', '/'])
            && !is_context(file)
    });
    file.or_else(|| {
        let path = first.trim_end_matches('\n');
        Some(&path[..=path.trim_end_matches('/').rfind('/')?])
            .filter(|folder| is_path(&folder[..folder.len() - 1]))
    })
}

/// What stands for this line under the heading: an indent, if it needs one, and the rest of it.
fn member<'a>(heading: &str, line: &'a str) -> Option<[&'a str; 2]> {
    let Some(file) = heading.strip_suffix(':') else {
        let name = line.strip_prefix(heading)?;
        return (!name.trim_end().trim_end_matches('/').contains(['/', ':'])
            && !name.trim().is_empty())
        .then_some([" ", name]);
    };
    if line == "--\n" {
        return Some(["", line]);
    }
    let (separator, rest) = line.strip_prefix(file)?.split_at_checked(1)?;
    match number_separator(rest) {
        Some(after_number) if after_number == separator => Some(["", rest]),
        _ => (separator == ":").then_some([" ", rest]),
    }
}

fn expanded(heading: &str, member: &str) -> Option<String> {
    if let Some(rest) = member.strip_prefix(' ') {
        return Some([heading, rest].concat());
    }
    let file = heading.strip_suffix(':')?;
    if member == "--\n" {
        Some(member.into())
    } else {
        Some([file, number_separator(member)?, member].concat())
    }
}

/// The `:` of a hit or the `-` of a context line, after the line number that the text starts with.
fn number_separator(text: &str) -> Option<&str> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    text.get(digits..=digits).filter(|separator| digits > 0 && matches!(*separator, ":" | "-"))
}

/// Whether this holds `-N-`, so that it is more likely the start of a context line than a name.
fn is_context(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.split_once('.').is_some_and(|(_, after)| {
        after.match_indices('-').any(|(at, _)| number_separator(&after[at + 1..]) == Some("-"))
    })
}

fn is_path(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(' ')
        && !text.contains([':', '\t'])
        && number_separator(text).is_none()
}
