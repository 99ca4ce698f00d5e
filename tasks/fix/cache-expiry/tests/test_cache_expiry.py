"""The cache keeps what is live and recent."""

import unittest

from shelf import Cache, memoize


class ExpiryTest(unittest.TestCase):
    def test_expired_entries_go_first(self) -> None:
        now = [0]
        cache = Cache(2, ttl=100, clock=lambda: now[0])
        cache.put("old", 1)
        cache.put("brief", 2, ttl=1)
        now[0] = 5
        cache.put("new", 3)
        self.assertEqual((cache.get("old"), cache.get("new")), (1, 3))
        self.assertEqual((cache.stats.expired, cache.stats.evicted), (1, 0))

    def test_none_is_cached(self) -> None:
        calls: list[int] = []
        record = memoize(Cache(4))(calls.append)
        self.assertEqual([record(7), record(7)], [None, None])
        self.assertEqual(calls, [7])
