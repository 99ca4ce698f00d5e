import unittest

from pinner.resolve import newest


class NewestTest(unittest.TestCase):
    def test_caret_stops_at_the_next_major(self):
        self.assertEqual(str(newest(["1.2.0", "1.9.1", "2.0.0"], "^1.2.0")), "1.9.1")

    def test_caret_below_one_stops_at_the_next_minor(self):
        self.assertEqual(str(newest(["0.2.5", "0.3.0"], "^0.2.0")), "0.2.5")

    def test_prereleases_are_left_out(self):
        self.assertEqual(str(newest(["1.0.0", "1.1.0-rc.1"], ">=1.0.0")), "1.0.0")

    def test_nothing_fits(self):
        self.assertIsNone(newest(["1.0.0"], ">1.0.0, <2.0.0"))
