#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace pages/render.py \
'import re
' \
'import posixpath
import re
'

replace pages/render.py \
'    return f"{name}.html{mark}{fragment}"' \
'    path = posixpath.relpath(f"/{name}.html", posixpath.dirname(f"/{page.output}"))
    return f"{path}{mark}{fragment}"'
