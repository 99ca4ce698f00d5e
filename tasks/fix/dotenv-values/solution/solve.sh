#!/usr/bin/env bash
# shellcheck disable=SC2016 # The quoted text is source code.
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace lib/dotenv.sh \
'    dotenv_trim "${1%%#*}"' \
'    dotenv_trim "$1"'

replace lib/dotenv.sh \
'        REPLY=${REPLY%%"$quote"*}
' \
'        REPLY=${REPLY%%"$quote"*}
    else
        dotenv_trim "${1%%[[:space:]]#*}"
'

replace lib/dotenv.sh \
'        IFS='\''='\'' read -r _name _text _rest <<<"$_line"' \
'        _name=${_line%%=*}
        _text=${_line#*=}'

replace lib/dotenv.sh \
'_text _rest _number=0' \
'_text _number=0'

replace lib/dotenv.sh \
'while IFS= read -r _line; do' \
'while IFS= read -r _line || [ -n "$_line" ]; do'
