"""Tries again after faults that may pass."""

import time

from .errors import Unavailable


def delays(attempts, first=0.5, longest=8.0):
    """The pause after each failed attempt."""
    return [min(first * 2**number, longest) for number in range(attempts)]


def with_retries(action, attempts=4, sleep=time.sleep):
    """Return what the action returns."""
    for delay in delays(attempts):
        try:
            return action()
        except Unavailable:
            sleep(delay)
