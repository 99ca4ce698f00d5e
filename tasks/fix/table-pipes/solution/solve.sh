#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace tidytable/cells.py \
'    cells = line.strip().split("|")' \
'    cells = [""]
    for token in re.findall(r"\\.|.", line.strip()):
        if token == "|":
            cells.append("")
        else:
            cells[-1] += token'

replace tidytable/document.py \
'    if len(header) != len(rules):' \
'    if len(header) != len(rules) or any(len(row) > len(header) for row in body):'
