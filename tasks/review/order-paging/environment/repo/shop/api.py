"""Handlers. `query` holds the request's query string, as text."""

from . import orders

MAX_PAGE_SIZE = 100


class BadRequest(Exception):
    """Answered with status 400."""


def _positive(query, name, default):
    text = query.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise BadRequest(f"{name} must be a positive number")
    return int(text)


def list_orders(database, customer_id, query):
    """Pages are numbered from 1."""
    page = _positive(query, "page", 1)
    size = min(_positive(query, "size", 20), MAX_PAGE_SIZE)
    sort = query.get("sort", "placed_at")
    found = orders.of_customer(database, customer_id, sort, size, page * size)
    total = orders.count(database, customer_id)
    return {"orders": found, "page": page, "pages": -(-total // size)}


def cancel_order(database, customer_id, query):
    if not orders.cancel(database, customer_id, _positive(query, "id", 0)):
        raise BadRequest("no open order has this id")
    return {"cancelled": True}
