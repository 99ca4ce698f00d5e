"""Counters for the status page."""


class Stats:
    def __init__(self):
        self.hits = 0
        self.misses = 0
        self.expired = 0
        self.evicted = 0

    @property
    def hit_rate(self):
        """None until something has been looked up."""
        lookups = self.hits + self.misses
        return self.hits / lookups if lookups else None
