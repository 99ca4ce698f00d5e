import unittest

from throttle.middleware import Throttle


def application(environ, start_response):
    start_response("200 OK", [])
    return [b""]


class ThrottleTest(unittest.TestCase):
    def setUp(self):
        self.now = 0.0
        self.throttle = Throttle(application, rate=1, burst=2, clock=lambda: self.now)

    def status(self, at, client="192.0.2.1", method="GET"):
        self.now = at
        seen = []
        environ = {"REMOTE_ADDR": client, "REQUEST_METHOD": method}
        self.throttle(environ, lambda status, headers: seen.append(int(status[:3])))
        return seen[0]

    def test_burst_then_refusal(self):
        self.assertEqual([self.status(0) for _ in range(3)], [200, 200, 429])

    def test_clients_are_apart(self):
        self.status(0, method="POST")
        self.assertEqual(self.status(0, client="192.0.2.2"), 200)

    def test_patient_client_gets_back_in(self):
        self.status(0, method="POST")
        self.assertEqual(self.status(1), 200)

    def test_impatient_client_gets_back_in(self):
        self.status(0, method="POST")
        self.assertEqual([self.status(step / 4) for step in range(1, 5)], [429, 429, 429, 200])

    def test_sweep_drops_idle_clients(self):
        self.status(0)
        self.throttle.sweep(60)
        self.assertEqual(self.throttle.buckets, {})
