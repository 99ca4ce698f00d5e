import unittest

from shelf import Cache, memoize


class CacheTest(unittest.TestCase):
    def setUp(self):
        self.now = 0.0
        self.cache = Cache(2, ttl=10, clock=lambda: self.now)

    def test_returns_what_was_put(self):
        self.cache.put("a", 1)
        self.assertEqual(self.cache.get("a"), 1)

    def test_entry_expires(self):
        self.cache.put("a", 1)
        self.now = 10
        self.assertEqual(self.cache.get("a", "gone"), "gone")

    def test_reading_keeps_an_entry(self):
        self.cache.put("a", 1)
        self.cache.put("b", 2)
        self.cache.get("a")
        self.cache.put("c", 3)
        self.assertNotIn("b", self.cache)

    def test_writing_keeps_an_entry(self):
        for key in "abac":
            self.cache.put(key, 0)
        self.assertIn("a", self.cache)

    def test_purge_counts(self):
        self.cache.put("a", 1, ttl=1)
        self.now = 2
        self.assertEqual(self.cache.purge(), 1)

    def test_memoize_ignores_keyword_order(self):
        add = memoize(self.cache)(lambda a, b: a + b)
        self.assertEqual(add(a=1, b=2), add(b=2, a=1))
        self.assertEqual(self.cache.stats.hit_rate, 0.5)
