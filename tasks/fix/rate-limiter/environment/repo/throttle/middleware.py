"""Answers 429 when a client's bucket is empty."""

import time

from .bucket import Bucket

COSTS = {"GET": 1, "HEAD": 1, "POST": 2, "PUT": 2, "DELETE": 2}
SWEEP_EVERY = 1000


class Throttle:
    def __init__(self, application, rate, burst, clock=time.monotonic):
        self.application = application
        self.rate = rate
        self.burst = burst
        self.clock = clock
        self.buckets = {}
        self.requests = 0

    def __call__(self, environ, start_response):
        now = self.clock()
        self.requests += 1
        if self.requests % SWEEP_EVERY == 0:
            self.sweep(now)
        client = environ.get("REMOTE_USER") or environ["REMOTE_ADDR"]
        if client not in self.buckets:
            self.buckets[client] = Bucket(self.rate, self.burst, now)
        bucket = self.buckets[client]
        cost = COSTS.get(environ["REQUEST_METHOD"], 1)
        if bucket.take(now, cost):
            return self.application(environ, start_response)
        retry_after = round(bucket.wait(now, cost))
        headers = [("Content-Type", "text/plain"), ("Retry-After", str(retry_after))]
        start_response("429 Too Many Requests", headers)
        return [b"Slow down.\n"]

    def sweep(self, now):
        """A full bucket is the same as a new one, so it need not be kept."""
        self.buckets = {
            client: bucket for client, bucket in self.buckets.items() if not bucket.is_full(now)
        }
