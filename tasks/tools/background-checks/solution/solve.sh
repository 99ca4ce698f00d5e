#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace locales/de.txt \
'account.signout=' \
'account.sign_out='

replace locales/fr.txt \
'{montant}' \
'{amount}'
