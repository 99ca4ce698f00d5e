"""When an expression fires."""

from datetime import datetime, time, timedelta

from . import fields

ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}

# The 29th of February can be eight years away.
SEARCH_DAYS = 8 * 366


class Schedule:
    def __init__(self, expression):
        parts = ALIASES.get(expression, expression).split()
        if len(parts) != 5:
            raise ValueError(f"expected five fields, found {len(parts)}")
        self.minutes = sorted(fields.MINUTE.parse(parts[0]))
        self.hours = sorted(fields.HOUR.parse(parts[1]))
        self.days = fields.DAY.parse(parts[2])
        self.months = fields.MONTH.parse(parts[3])
        self.weekdays = fields.WEEKDAY.parse(parts[4])

    def runs_on(self, date):
        if date.month not in self.months:
            return False
        return date.day in self.days and date.weekday() in self.weekdays

    def next_after(self, moment):
        """The first time that it fires strictly after the moment."""
        for offset in range(SEARCH_DAYS):
            date = moment.date() + timedelta(days=offset)
            if not self.runs_on(date):
                continue
            for hour in self.hours:
                for minute in self.minutes:
                    candidate = datetime.combine(date, time(hour, minute))
                    if candidate > moment:
                        return candidate
        raise ValueError("the schedule never fires")
