"""A cycle is named exactly."""

import unittest

from planner import errors
from planner.buildfile import parse


class CycleTest(unittest.TestCase):
    def test_only_the_loop_is_listed(self) -> None:
        with self.assertRaises(errors.CycleError) as caught:
            parse("app: a\na: leaf b\nleaf:\nb: c\nc: a").stages("app")
        self.assertEqual(list(caught.exception.cycle), ["a", "b", "c", "a"])
        self.assertEqual(str(caught.exception), "dependency cycle: a -> b -> c -> a")

    def test_a_target_that_needs_itself(self) -> None:
        with self.assertRaisesRegex(errors.PlanError, "^dependency cycle: a -> a$"):
            parse("a: a").order("a")

    def test_a_loop_elsewhere_does_no_harm(self) -> None:
        self.assertEqual(parse("a:\nb: b").order("a"), ["a"])
