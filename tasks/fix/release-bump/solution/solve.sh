#!/usr/bin/env bash
# shellcheck disable=SC2016 # The quoted text is source code.
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace lib/commits.sh \
''\''^([a-z]+)(!?)(\([^)]*\))?: '\''' \
''\''^([a-z]+)(\([^)]*\))?(!?): '\'''

replace lib/commits.sh \
'[ -n "${BASH_REMATCH[2]}" ]' \
'[ -n "${BASH_REMATCH[3]}" ]'

replace lib/version.sh \
'    major) major=$((major + 1)) ;;
    minor) minor=$((minor + 1)) ;;' \
'    major) major=$((major + 1)) minor=0 patch=0 ;;
    minor) minor=$((minor + 1)) patch=0 ;;'
