#!/usr/bin/env bash
set -u
scratch=$(mktemp -d "${TMPDIR:-/tmp}/tests.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
failures=0

# expect NAME WANTED GOT
expect() {
    [ "$2" = "$3" ] && return
    printf 'FAILED %s\n  wanted: %s\n     got: %s\n' "$@"
    failures=$((failures + 1))
}

# value TEXT: KEY, from a file that holds the text and no final newline.
value() {
    printf '%s' "$1" >"$scratch/env"
    bin/with-env "$scratch/env" printenv KEY
}

expect "padding" "YQ==" "$(value 'KEY=YQ==')"
expect "a hash inside a word" "a#b" "$(value 'KEY=a#b # note')"
expect "a hash after a space, in quotes" "a #b" "$(value 'KEY="a #b" # note')"
expect "only a comment" "" "$(value 'KEY= # note')"
expect "the last line" "two" "$(value $'OTHER=one\nKEY=two')"

[ "$failures" = 0 ] && echo "all passed"
