#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace src/unit.rs \
'    for unit in UNITS {
        if text.starts_with(unit.suffix) {' \
'    let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    for unit in UNITS {
        if &text[..letters] == unit.suffix {'

replace src/parse.rs \
'        total += count * unit.millis;' \
'        let part = count.checked_mul(unit.millis).ok_or(ParseError::Overflow)?;
        total = total.checked_add(part).ok_or(ParseError::Overflow)?;'
