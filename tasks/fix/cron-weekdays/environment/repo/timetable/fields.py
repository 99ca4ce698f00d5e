"""The five fields of an expression."""

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "sun mon tue wed thu fri sat".split()


class Field:
    """One field's range of values, and the names that they may go by."""

    def __init__(self, label, lowest, highest, names=()):
        self.label = label
        self.lowest = lowest
        self.highest = highest
        self.names = {name: lowest + index for index, name in enumerate(names)}

    def parse(self, text):
        """Return the set of values that the text stands for."""
        values = set()
        for item in text.split(","):
            span, slash, step = item.partition("/")
            if slash and not (step.isdigit() and int(step) > 0):
                raise ValueError(f"{self.label}: bad step in {item!r}")
            first, last = self._span(span, open_ended=bool(slash))
            values.update(range(first, last + 1, int(step or 1)))
        return frozenset(values)

    def _span(self, text, open_ended):
        if text == "*":
            return self.lowest, self.highest
        start, dash, end = text.partition("-")
        first = self._value(start)
        if not dash:
            return first, self.highest if open_ended else first
        last = self._value(end)
        if last < first:
            raise ValueError(f"{self.label}: {text!r} runs backwards")
        return first, last

    def _value(self, text):
        value = int(text) if text.isdigit() else self.names.get(text.lower())
        if value is None or not self.lowest <= value <= self.highest:
            raise ValueError(f"{self.label}: {text!r} is out of range")
        return value


MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY = Field("day of month", 1, 31)
MONTH = Field("month", 1, 12, MONTHS)
WEEKDAY = Field("day of week", 0, 6, WEEKDAYS)
