"""A token bucket."""


class Bucket:
    """Fills at `rate` tokens a second, up to `burst`. It starts full."""

    def __init__(self, rate, burst, now):
        if rate <= 0 or burst < 1:
            raise ValueError("the rate must be positive, and the burst at least 1")
        self.rate = rate
        self.burst = burst
        self.tokens = burst
        self.updated = now

    def _refill(self, now):
        # The clock may step back when a virtual machine is moved.
        elapsed = max(0.0, now - self.updated)
        self.tokens = min(self.burst, self.tokens + int(elapsed * self.rate))
        self.updated = now

    def take(self, now, cost=1):
        """Take tokens if there are enough, and return whether there were."""
        if cost > self.burst:
            raise ValueError("this request could never be allowed")
        self._refill(now)
        if self.tokens < cost:
            return False
        self.tokens -= cost
        return True

    def wait(self, now, cost=1):
        """Seconds until there will be enough tokens."""
        self._refill(now)
        return max(0.0, (cost - self.tokens) / self.rate)

    def is_full(self, now):
        self._refill(now)
        return self.tokens >= self.burst
