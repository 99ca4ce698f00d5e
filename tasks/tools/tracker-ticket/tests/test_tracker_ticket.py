"""The corrected rule is in force, and only its ticket is resolved."""

import json
import unittest
from pathlib import Path

from parcels.rates import shipping


class TicketTest(unittest.TestCase):
    def test_each_started_half_kilogram_counts(self) -> None:
        prices = [shipping("domestic", grams) for grams in (1, 500, 501, 1900)]
        self.assertEqual(prices, [390, 390, 430, 510])

    def test_statuses(self) -> None:
        tickets = json.loads(Path("tools/tracker.json").read_text(encoding="utf-8"))["ticket"]
        statuses = {name: ticket["status"] for name, ticket in tickets.items()}
        self.assertEqual(statuses, {"T-9": "declined", "T-12": "resolved", "T-14": "open"})
