import unittest

from services import billing, mail, stock


class Client:
    """Answers every call alike, and remembers the timeouts."""

    def __init__(self):
        self.timeouts = []

    def get(self, url, body=None, *, timeout=None):
        self.timeouts.append(timeout)
        return {"on_hand": 5, "reserved": 3, "email": "customer@shop.example"}

    post = get


class ServiceTest(unittest.TestCase):
    def test_reserved_stock_is_not_available(self):
        self.assertIsNone(stock.reserve(Client(), "lamp", 3))

    def test_nothing_to_charge(self):
        self.assertRaises(ValueError, billing.charge, Client(), 1, 0, "key")

    def test_mail_has_timeouts(self):
        client = Client()
        mail.send(client, 1, "receipt")
        self.assertNotIn(None, client.timeouts)

    def test_stock_has_timeouts(self):
        client = Client()
        stock.reserve(client, "lamp", 1)
        self.assertNotIn(None, client.timeouts)
