"""Every call has the timeout that the policy gives it."""

import unittest

from services import billing, mail, stock
from tests.test_services import Client


class PolicyTest(unittest.TestCase):
    def test_timeouts(self) -> None:
        client = Client()
        billing.balance(client, 1)
        billing.charge(client, 1, 100, "key")
        billing.statement(client, 1, "2026-03")
        stock.reserve(client, "lamp", 1)
        mail.send(client, 1, "receipt")
        self.assertEqual(client.timeouts, [2, 10, 30, 2, 10, 2, 10])
