import unittest

from invoicing import money


class ParseTest(unittest.TestCase):
    def test_whole_amount(self):
        self.assertEqual(money.parse("12"), 1200)

    def test_one_decimal(self):
        self.assertEqual(money.parse("12.5"), 1250)

    def test_thousands(self):
        self.assertEqual(money.parse("1,204.50"), 120450)

    def test_negative(self):
        self.assertEqual(money.parse("-0.07"), -7)

    def test_three_decimals_are_refused(self):
        self.assertRaises(money.MoneyError, money.parse, "1.234")


class DisplayTest(unittest.TestCase):
    def test_pads_cents(self):
        self.assertEqual(money.display(5), "0.05")

    def test_negative_thousands(self):
        self.assertEqual(money.display(-123456), "-1,234.56")


class ShareTest(unittest.TestCase):
    def test_half_a_cent_rounds_up(self):
        self.assertEqual(money.percent_of(10, 500), 1)

    def test_refund_rounds_away_from_zero(self):
        self.assertEqual(money.percent_of(-10, 500), -1)

    def test_even_shares(self):
        self.assertEqual(money.allocate(900, [1, 1, 1]), [300, 300, 300])

    def test_zero_weights_are_refused(self):
        self.assertRaises(money.MoneyError, money.allocate, 100, [0, 0])
