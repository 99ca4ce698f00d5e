# Helpers for tests/run.sh. The output is TAP.
scratch=$(mktemp -d "${TMPDIR:-/tmp}/tests.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
count=0
failures=0

# is NAME WANTED GOT
is() {
    count=$((count + 1))
    if [ "$2" = "$3" ]; then
        echo "ok $count - $1"
        return
    fi
    failures=$((failures + 1))
    echo "not ok $count - $1"
    echo "#   at ${BASH_SOURCE[1]} line ${BASH_LINENO[0]}"
    echo "#   wanted: $2"
    echo "#      got: $3"
}

finish() {
    echo "1..$count"
    echo "# $((count - failures)) passed, $failures failed"
    [ "$failures" = 0 ]
}
