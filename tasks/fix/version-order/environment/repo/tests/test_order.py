"""Every pair of these versions is checked, each as a test of its own."""

import itertools
import unittest

from pinner.version import Version

ASCENDING = """
    0.0.9 0.9.0 0.10.0 1.0.0-alpha 1.0.0-alpha.1 1.0.0-beta
    1.0.0-rc.2 1.0.0-rc.11 1.0.0 1.0.10 1.2.0 10.0.0
""".split()


class OrderTest(unittest.TestCase):
    pass


def _before(older, newer):
    def test(self):
        self.assertLess(Version.parse(older), Version.parse(newer))

    return test


for _older, _newer in itertools.combinations(ASCENDING, 2):
    setattr(OrderTest, f"test_{_older}_before_{_newer}", _before(_older, _newer))
