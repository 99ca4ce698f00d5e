#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace throttle/bucket.py \
'self.tokens + int(elapsed * self.rate))' \
'self.tokens + elapsed * self.rate)'

replace throttle/middleware.py \
'import time
' \
'import math
import time
'

replace throttle/middleware.py \
'round(bucket.wait(now, cost))' \
'math.ceil(bucket.wait(now, cost))'
