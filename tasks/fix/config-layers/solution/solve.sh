#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace settings/tree.py \
'"""Nested dictionaries."""
' \
'"""Nested dictionaries."""

from copy import deepcopy
'

replace settings/tree.py \
'    merged = dict(base)' \
'    merged = deepcopy(base)'

replace settings/tree.py \
'            merged[key] = value' \
'            merged[key] = deepcopy(value)'
