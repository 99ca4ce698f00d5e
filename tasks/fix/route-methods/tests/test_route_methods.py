"""Methods are matched as HTTP asks."""

import unittest

from waypoint import Router


class MethodTest(unittest.TestCase):
    def setUp(self) -> None:
        self.router = Router()
        self.router.route("/items/<name>")(lambda name: name)
        self.router.route("/items/new", methods=["POST"])(lambda: "made")
        self.router.route("/ping", methods=["POST"])(lambda: "pong")

    def test_allow_joins_every_route_that_fits(self) -> None:
        response = self.router.dispatch("PUT", "/items/new")
        self.assertEqual((response.status, response.headers["Allow"]), (405, "GET, HEAD, POST"))
        self.assertEqual(self.router.dispatch("HEAD", "/ping").headers["Allow"], "POST")

    def test_head_keeps_the_headers(self) -> None:
        response = self.router.dispatch("HEAD", "/items/lamp")
        self.assertEqual((response.status, response.body), (200, ""))
        self.assertEqual(response.headers["Content-Length"], "4")
