#!/usr/bin/env bash
# shellcheck disable=SC2016 # The quoted text is source code.
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace lib/backups.sh \
'    local path
    for path in "$1/$2"-*.tar.gz; do
        if [ -f "$path" ]; then' \
'    local path stamp='\''[0-9]{8}-[0-9]{6}'\''
    for path in "$1/$2"-*.tar.gz; do
        if [ -f "$path" ] && [[ ${path##*/} =~ ^$2-$stamp[.]tar[.]gz$ ]]; then'

replace bin/prune \
'for path in $(expired_backups "$folder" "$job" "$keep"); do' \
'while IFS= read -r path; do'

replace bin/prune \
'    removed=$((removed + 1))
done' \
'    removed=$((removed + 1))
done < <(expired_backups "$folder" "$job" "$keep")'
