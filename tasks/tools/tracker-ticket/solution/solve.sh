#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace parcels/rates.py \
'    return base + grams // 1000 * per_kilogram' \
'    started_halves = -(-grams // 500)
    return base + started_halves * per_kilogram // 2'

python3 -B tools/tracker.py <<'END'
{"id": 1, "method": "tools/call", "params": {"name": "set_status", "arguments": {"id": "T-12", "status": "resolved"}}}
END
