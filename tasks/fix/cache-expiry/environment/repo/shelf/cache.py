"""A least-recently-used cache whose entries expire."""

import time
from collections import OrderedDict

from .stats import Stats


class Cache:
    """Holds at most `capacity` entries, each for at most `ttl` seconds."""

    def __init__(self, capacity, ttl=60.0, clock=time.monotonic):
        if capacity < 1:
            raise ValueError("the capacity must be at least 1")
        self.capacity = capacity
        self.ttl = ttl
        self.stats = Stats()
        self._clock = clock
        # Key to (value, deadline), the least recently used first.
        self._entries = OrderedDict()

    def get(self, key, default=None):
        entry = self._entries.get(key)
        if entry is not None and entry[1] <= self._clock():
            del self._entries[key]
            self.stats.expired += 1
            entry = None
        if entry is None:
            self.stats.misses += 1
            return default
        self._entries.move_to_end(key)
        self.stats.hits += 1
        return entry[0]

    def put(self, key, value, ttl=None):
        lifetime = self.ttl if ttl is None else ttl
        self._entries[key] = (value, self._clock() + lifetime)
        while len(self._entries) > self.capacity:
            self._entries.popitem(last=False)
            self.stats.evicted += 1

    def discard(self, key):
        """Return whether the key was there."""
        return self._entries.pop(key, None) is not None

    def purge(self):
        """Drop every expired entry, and return how many there were."""
        now = self._clock()
        stale = [key for key, (_, deadline) in self._entries.items() if deadline <= now]
        for key in stale:
            del self._entries[key]
        self.stats.expired += len(stale)
        return len(stale)

    def __contains__(self, key):
        entry = self._entries.get(key)
        return entry is not None and entry[1] > self._clock()

    def __len__(self):
        return len(self._entries)
