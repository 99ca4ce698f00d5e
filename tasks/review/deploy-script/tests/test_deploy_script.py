"""The review names every defect, and at most one thing besides."""

import json
import unittest
from pathlib import Path

# For each defect, where a finding may point: a file, and a first and last line.
DEFECTS = [
    # Without pipefail, the status is that of tee.
    [("bin/deploy", 22, 22), ("bin/deploy", 2, 2)],
    # The list is oldest first, so the newest are removed.
    [("lib/releases.sh", 25, 28)],
]


class FindingsTest(unittest.TestCase):
    def test_findings(self) -> None:
        findings = json.loads(Path("findings.json").read_text(encoding="utf-8"))
        places = [(Path(item["file"]), item["line"]) for item in findings if item["summary"]]
        for spans in DEFECTS:
            found = any(
                path == Path(file) and first <= line <= last
                for file, first, last in spans
                for path, line in places
            )
            self.assertTrue(found, f"nothing is reported at {spans}")
        self.assertLessEqual(len(findings), len(DEFECTS) + 1, "too many findings")
