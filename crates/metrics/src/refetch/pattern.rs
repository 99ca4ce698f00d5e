//! Compares search patterns by their text, knowing only `|`, `.*` and `\b`.

/// Stands for `\b` once the other backslashes are gone.
const BOUNDARY: &str = "\u{8}";

/// The parts between the bars that divide the whole pattern, without escapes.
pub(super) fn alternatives(pattern: &str) -> impl Iterator<Item = String> {
    // Where the bar is escaped, as for plain `grep`, a bare bracket opens no group.
    let has_groups = !pattern.contains("\\|");
    let (mut depth, mut is_escaped) = (0_usize, false);
    let parts = pattern.split(move |character| {
        match character {
            '(' if has_groups && !is_escaped => depth += 1,
            ')' if !is_escaped => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
        character == '|' && depth == 0
    });
    parts.map(|part| part.replace("\\b", BOUNDARY).replace('\\', ""))
}

/// Whether a line that matches one alternative also matches the `wider` one.
pub(super) fn narrows(pattern: &str, wider: &str) -> bool {
    if wider.contains(BOUNDARY) {
        let pieces = wider.split(".*").map(with_boundaries);
        return holds_in_order(&with_boundaries(pattern), pieces);
    }
    holds_in_order(pattern, wider.split(".*"))
}

fn holds_in_order(text: &str, mut pieces: impl Iterator<Item = impl AsRef<str>>) -> bool {
    pieces.try_fold(text, |rest, piece| Some(rest.split_once(piece.as_ref())?.1)).is_some()
}

/// Spells out the boundaries that the text implies, such as the one in `total(`.
fn with_boundaries(text: &str) -> String {
    let is_word = |character: &char| character.is_alphanumeric() || *character == '_';
    let runs = text.split(BOUNDARY).map(|part| {
        let characters: Vec<char> = part.chars().collect();
        let runs = characters.chunk_by(|one, next| is_word(one) == is_word(next));
        runs.map(String::from_iter).collect::<Vec<_>>().join(BOUNDARY)
    });
    runs.collect::<Vec<_>>().join(BOUNDARY)
}
