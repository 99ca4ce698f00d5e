"""The flag is gone from the code, and archived in the service."""

import json
import unittest
from pathlib import Path

from storefront.catalogue import Product, search


class CleanupTest(unittest.TestCase):
    def test_the_new_behaviour_needs_no_flag(self) -> None:
        self.assertEqual(len(search([Product("Red wool scarf", 1, 1)], "scarf red")), 1)
        self.assertNotIn("search_any_order", Path("storefront/catalogue.py").read_text())

    def test_only_that_flag_is_archived(self) -> None:
        projects = json.loads(Path("tools/flags.json").read_text(encoding="utf-8"))
        archived = [key for flags in projects.values() for key in flags if flags[key]["archived"]]
        self.assertEqual(archived, ["search_any_order"])
