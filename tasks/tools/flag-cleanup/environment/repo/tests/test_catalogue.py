import unittest

from storefront.catalogue import Product, search

PRODUCTS = [Product("Red wool scarf", 2500, 0), Product("Wool socks", 900, 4)]


def names(query, *flags):
    return [product.name for product in search(PRODUCTS, query, set(flags))]


class SearchTest(unittest.TestCase):
    def test_sorted_by_name(self):
        self.assertEqual(names("WOOL"), ["Red wool scarf", "Wool socks"])

    def test_sold_out_is_shown_or_hidden(self):
        self.assertEqual(names("wool", "hide_sold_out"), ["Wool socks"])

    def test_cheapest_first(self):
        self.assertEqual(names("wool", "cheapest_first")[0], "Wool socks")
