"""Loaded settings are the caller's own."""

import unittest

from settings import load


class IsolationTest(unittest.TestCase):
    def test_changing_a_result_leaves_the_defaults(self) -> None:
        first = load()
        first["server"]["allowed_origins"].append("tenant.example")
        first["database"]["pool"]["size"] = 1
        self.assertEqual(load()["server"]["allowed_origins"], [])
        self.assertEqual(load()["database"]["pool"]["size"], 10)

    def test_changing_a_result_leaves_the_layer(self) -> None:
        layer = {"logging": {"handlers": ["file"]}}
        load(layer)["logging"]["handlers"].append("mail")
        self.assertEqual(layer, {"logging": {"handlers": ["file"]}})
