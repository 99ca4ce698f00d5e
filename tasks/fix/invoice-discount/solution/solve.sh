#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace invoicing/money.py \
'    return [round(cents * weight / total) for weight in weights]' \
'    if cents < 0:
        return [-share for share in allocate(-cents, weights)]
    parts = [divmod(cents * weight, total) for weight in weights]
    shares = [share for share, _ in parts]
    by_remainder = sorted(range(len(parts)), key=lambda index: -parts[index][1])
    for index in by_remainder[: cents - sum(shares)]:
        shares[index] += 1
    return shares'
