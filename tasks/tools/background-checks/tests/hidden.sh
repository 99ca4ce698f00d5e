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

expect "German sign-out" "Abmelden" "$(bin/translate de account.sign_out)"
expect "French total" "Total : 9,50" "$(bin/translate fr cart.total amount=9,50)"
bin/check-keys && bin/check-placeholders
expect "both checks" 0 $?

[ "$failures" = 0 ] && echo "all passed"
