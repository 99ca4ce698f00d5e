"""Pre-releases sort by their identifiers."""

import unittest

from pinner.resolve import newest
from pinner.version import Version


class PrereleaseTest(unittest.TestCase):
    def test_order(self) -> None:
        labels = ["2", "10", "1a", "a", "a.1", "a.1.0", "a.b", "a-b", "b.2", "b.11"]
        versions = [Version.parse(f"1.0.0-{label}") for label in reversed(labels)]
        self.assertEqual([version.prerelease for version in sorted(versions)], labels)

    def test_build_is_ignored(self) -> None:
        self.assertEqual(len({Version.parse("1.0.0-rc.1+a"), Version.parse("1.0.0-rc.1+b")}), 1)

    def test_the_reported_case(self) -> None:
        found = newest(["2.0.0-rc.9", "2.0.0-rc.10"], ">=2.0.0-rc.1")
        self.assertEqual(str(found), "2.0.0-rc.10")
