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

expect "a scoped break" 2.0.0 "$(bin/next-version 1.4.2 <<<'fix(db)!: new schema')"
expect "a break below 1.0.0" v0.10.0 "$(bin/next-version v0.9.7 <<<'feat!: all new')"
expect "a mark in the wrong place" 1.4.2 "$(bin/next-version 1.4.2 <<<'docs!(api): typo')"

[ "$failures" = 0 ] && echo "all passed"
