import unittest

from invoicing.invoice import Invoice, Line


class InvoiceTest(unittest.TestCase):
    def test_total_without_discount(self):
        self.assertEqual(Invoice(1, [Line("Desk", 10000, 2)]).total, 24000)

    def test_mixed_tax_classes(self):
        invoice = Invoice(2, [Line("Lamp", 1000), Line("Book", 2000, tax="reduced")])
        self.assertEqual(invoice.tax, 310)

    def test_discount_lowers_the_tax(self):
        self.assertEqual(Invoice(3, [Line("Desk", 10000)], discount=1000).tax, 1800)

    def test_discount_over_three_lines(self):
        lines = [Line(name, 1000, tax="exempt") for name in ("Map", "Guide", "Atlas")]
        self.assertEqual(Invoice(4, lines, discount=100).total, 2900)

    def test_discount_cannot_exceed_the_order(self):
        self.assertRaises(ValueError, Invoice, 5, [Line("Pen", 100)], discount=101)

    def test_render_ends_with_the_total(self):
        self.assertTrue(Invoice(6, [Line("Pen", 100)]).render().endswith("1.20"))
