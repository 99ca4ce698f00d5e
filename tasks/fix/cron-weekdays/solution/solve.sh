#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace timetable/fields.py \
'Field("day of week", 0, 6, WEEKDAYS)' \
'Field("day of week", 0, 7, WEEKDAYS)'

replace timetable/schedule.py \
'        self.weekdays = fields.WEEKDAY.parse(parts[4])' \
'        self.weekdays = {day % 7 for day in fields.WEEKDAY.parse(parts[4])}
        self.either_day = not parts[2].startswith("*") and not parts[4].startswith("*")'

replace timetable/schedule.py \
'        return date.day in self.days and date.weekday() in self.weekdays' \
'        matches = (date.day in self.days, date.isoweekday() % 7 in self.weekdays)
        return any(matches) if self.either_day else all(matches)'
