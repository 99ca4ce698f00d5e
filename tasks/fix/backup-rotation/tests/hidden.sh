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

folder="$scratch/nightly backups"
mkdir "$folder"
for name in db-2026010{1,2,3}-020000 db-replica-20260101-020000 db-1-20250101-020000 db-manual; do
    : >"$folder/$name.tar.gz"
done

expect "a dry run" "2 expired" "$(bin/prune --dry-run --keep 1 "$folder" db)"
expect "the count" "2 expired" "$(bin/prune --keep 1 "$folder" db)"
expect "what is left" \
    "db-1-20250101-020000.tar.gz db-20260103-020000.tar.gz db-manual.tar.gz db-replica-20260101-020000.tar.gz" \
    "$(cd "$folder" && echo *)"

[ "$failures" = 0 ] && echo "all passed"
