"""Shares of an amount sum to it, and fall where the instruction says."""

import unittest

from invoicing import money


class AllocateTest(unittest.TestCase):
    def test_largest_remainders_win(self) -> None:
        self.assertEqual(money.allocate(10, [1, 2, 4]), [1, 3, 6])
        self.assertEqual(money.allocate(5, [0, 3, 0, 3]), [0, 3, 0, 2])

    def test_earlier_lines_win_ties(self) -> None:
        self.assertEqual(money.allocate(101, [1, 1, 1]), [34, 34, 33])

    def test_refunds_mirror_charges(self) -> None:
        self.assertEqual(money.allocate(-100, [1, 1, 1]), [-34, -33, -33])

    def test_no_cent_is_lost(self) -> None:
        for cents in [*range(200), 10**18 + 1]:
            self.assertEqual(sum(money.allocate(cents, [7, 13, 29, 1])), cents)
