"""Tokens accrue steadily, and Retry-After is long enough."""

import unittest

from throttle.bucket import Bucket
from throttle.middleware import Throttle


def retry_after(rate: float) -> str:
    headers: dict[str, str] = {}
    throttle = Throttle(lambda *_: [], rate=rate, burst=1, clock=lambda: 0.0)
    for _ in range(2):
        request = {"REMOTE_ADDR": "192.0.2.1", "REQUEST_METHOD": "GET"}
        throttle(request, lambda _, given: headers.update(given))
    return headers["Retry-After"]


class RefillTest(unittest.TestCase):
    def test_the_rate_holds_under_polling(self) -> None:
        bucket = Bucket(rate=0.5, burst=3, now=0.0)
        self.assertEqual(sum(bucket.take(step / 8) for step in range(161)), 13)

    def test_retry_after_rounds_up(self) -> None:
        self.assertEqual([retry_after(rate) for rate in (4, 0.8, 0.5)], ["1", "2", "2"])
