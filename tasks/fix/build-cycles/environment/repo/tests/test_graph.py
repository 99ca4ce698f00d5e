import unittest

from planner.buildfile import parse
from planner.errors import BuildFileError, PlanError, UnknownTargetError

BUILD = """
app: net ui   # links both
net: core
ui: core
core:
docs:
"""


class GraphTest(unittest.TestCase):
    def test_shared_dependency_is_built_once(self):
        self.assertEqual(parse(BUILD).order("app"), ["core", "net", "ui", "app"])

    def test_stages(self):
        self.assertEqual(parse(BUILD).stages("app"), [["core"], ["net", "ui"], ["app"]])

    def test_stale(self):
        self.assertEqual(parse(BUILD).stale({"ui"}, "app", "docs"), ["ui", "app"])

    def test_unknown_target(self):
        self.assertRaises(UnknownTargetError, parse("a: b").order, "a")

    def test_bad_line(self):
        self.assertRaises(BuildFileError, parse, "a b")

    def test_cycle_is_reported(self):
        with self.assertRaises(PlanError):
            parse("a: b\nb: a").order("a")
