"""Moves an order from open to paid."""

import time
import uuid

from .errors import Declined
from .retry import with_retries


class Order:
    def __init__(self, number, cents, card):
        self.number = number
        self.cents = cents
        self.card = card
        self.status = "open"
        self.receipt = None


def pay(order, gateway, sleep=time.sleep):
    """Charge the order's card. If the gateway is unavailable, raise and leave the order open."""
    if order.status == "paid":
        return order.receipt
    if order.cents <= 0:
        raise ValueError("there is nothing to pay")

    def charge():
        key = str(uuid.uuid4())
        return gateway.charge(order.card, order.cents, idempotency_key=key)

    try:
        order.receipt = with_retries(charge, sleep=sleep)
    except Declined:
        order.status = "declined"
        return None
    order.status = "paid"
    return order.receipt


def refund(order, gateway):
    if order.status != "paid":
        raise ValueError(f"order {order.number} is {order.status}")
    gateway.refund(order.receipt, idempotency_key=f"refund-{order.number}")
    order.status = "refunded"
