#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace shelf/cache.py \
'        while len(self._entries) > self.capacity:' \
'        self._entries.move_to_end(key)
        if len(self._entries) > self.capacity:
            self.purge()
        while len(self._entries) > self.capacity:'

replace shelf/memo.py \
'import functools
' \
'import functools

_MISSING = object()
'

replace shelf/memo.py \
'            result = cache.get(key)
            if result is None:' \
'            result = cache.get(key, _MISSING)
            if result is _MISSING:'
