import unittest

from settings import SettingsError, load


class EnvironmentTest(unittest.TestCase):
    def test_number(self):
        self.assertEqual(load(environ={"APP_SERVER_PORT": "9000"})["server"]["port"], 9000)

    def test_list(self):
        settings = load(environ={"APP_LOGGING_HANDLERS": "file, syslog"})
        self.assertEqual(settings["logging"]["handlers"], ["file", "syslog"])

    def test_bad_flag(self):
        self.assertRaises(SettingsError, load, environ={"APP_DATABASE_POOL_RECYCLE": "maybe"})


class LayerTest(unittest.TestCase):
    def test_defaults(self):
        self.assertEqual(load()["server"]["port"], 8080)

    def test_siblings_survive(self):
        pool = load({"database": {"pool": {"size": 2}}})["database"]["pool"]
        self.assertEqual((pool["size"], pool["overflow"]), (2, 5))

    def test_last_layer_wins(self):
        settings = load({"logging": {"level": "debug"}}, {"logging": {"level": "error"}})
        self.assertEqual(settings["logging"]["level"], "error")

    def test_unknown_setting(self):
        self.assertRaises(SettingsError, load, {"server": {"prot": 1}})

    def test_wrong_type(self):
        self.assertRaises(SettingsError, load, {"server": {"port": "80"}})
