import unittest

from parcels.rates import shipping


class ShippingTest(unittest.TestCase):
    def test_two_kilograms(self):
        self.assertEqual(shipping("europe", 2000), 1140)

    def test_large_domestic_order_is_free(self):
        self.assertEqual(shipping("domestic", 2000, order_cents=7500), 0)

    def test_too_heavy(self):
        self.assertRaises(ValueError, shipping, "world", 30_001)
