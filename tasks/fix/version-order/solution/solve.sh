#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace pinner/version.py \
'        return (self.release, not self.prerelease, self.prerelease)' \
'        labels = tuple(
            (0, int(label), "") if label.isdigit() else (1, 0, label)
            for label in self.prerelease.split(".")
        )
        return (self.release, not self.prerelease, labels)'
