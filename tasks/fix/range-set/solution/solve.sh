#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace src/set.rs \
'            span.start = span.start.min(joined.start);' \
'            span.start = span.start.min(joined.start);
            span.end = span.end.max(joined.end);'

replace src/set.rs \
'    /// How many bytes have arrived.' \
'    /// The first run of missing bytes in a file of this length.
    pub fn first_gap(&self, length: u64) -> Option<Span> {
        let (start, later) = match self.spans() {
            [first, later @ ..] if first.start == 0 => (first.end, later),
            all => (0, all),
        };
        let end = later.first().map_or(length, |next| next.start.min(length));
        (start < end).then(|| Span::new(start, end))
    }

    /// How many bytes have arrived.'

replace src/lib.rs \
'    #[test]
    fn empty_spans_are_ignored() {' \
'    #[test]
    fn a_contained_span_changes_nothing() {
        assert_eq!(set_of(&[(0, 9), (2, 3)]).first_gap(12), Some(Span::new(9, 12)));
    }

    #[test]
    fn empty_spans_are_ignored() {'
