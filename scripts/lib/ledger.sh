# shellcheck shell=bash
# Runs agents against a server that bills known token counts, and checks their logs against its bill.
# Use it from within the scratch folder.

# record NAME [VARIABLE=VALUE]... COMMAND...: runs an agent with its home in NAME/.
record() {
    local name=$1
    shift
    mkdir -p "$name"
    isolated python "$ROOT/scripts/real/programs/counting_model.py" "$name.bill" \
        timeout 100 env HOME="$SCRATCH/$name" "$@" >"$name.out" 2>"$name.err" ||
        fail "$name did not finish: $(tail -5 "$name.err")"
}

# apart NAME PATTERN: saves what each of an agent's runs printed as a file in NAME.apart/. A line
# that matches the pattern starts a run.
apart() {
    mkdir "$1.apart"
    csplit --quiet --elide-empty-files --prefix "$1.apart/run" "$1.out" "/$2/" '{*}'
}

# check NAME PATH [COLUMN]: the rows add up to the bill, but for a column that the log can't know.
check() {
    "$POUNDWISE" metrics "$2" --format json >rows.json
    jq -e --slurpfile bill "$1.bill" --arg unknown "${3:-}" '. as $rows | all(.estimated | not)
        and ($bill[0] | del(.[$unknown]) | to_entries | all(.key as $key | .value == ($rows | map(.[$key]) | add)))' rows.json >/dev/null ||
        fail "$2 gives $(cat rows.json), but the server billed $(cat "$1.bill")"
    echo "$2: equal to the bill"
}
