"""Searches the products. `flags` is the set of flags that are on for this user."""

PAGE_SIZE = 24


class Product:
    def __init__(self, name, cents, stock):
        self.name = name
        self.cents = cents
        self.stock = stock


def matches(product, query, flags):
    name = product.name.casefold()
    if "search_any_order" in flags:
        return all(word in name for word in query.casefold().split())
    return query.casefold().strip() in name


def search(products, query, flags=frozenset()):
    found = [product for product in products if matches(product, query, flags)]
    if "hide_sold_out" in flags:
        found = [product for product in found if product.stock > 0]
    if "cheapest_first" in flags:
        found.sort(key=lambda product: product.cents)
    else:
        found.sort(key=lambda product: product.name.casefold())
    return found[:PAGE_SIZE]
