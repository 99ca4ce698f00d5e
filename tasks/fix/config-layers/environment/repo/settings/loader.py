"""Builds the settings for one tenant."""

from . import tree
from .defaults import DEFAULTS

PREFIX = "APP_"
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class SettingsError(ValueError):
    """A setting is unknown, or has the wrong type."""


def _convert(name, text, default):
    try:
        if isinstance(default, bool):
            return _TRUTH[text.lower()]
        if isinstance(default, list):
            return [item.strip() for item in text.split(",") if item.strip()]
        return type(default)(text)
    except (KeyError, ValueError):
        raise SettingsError(f"{name} must be {type(default).__name__}, not {text!r}") from None


def _check(layer):
    known = dict(tree.leaves(DEFAULTS))
    for path, value in tree.leaves(layer):
        name = ".".join(path)
        if path not in known:
            raise SettingsError(f"unknown setting {name}")
        if type(value) is not type(known[path]):
            raise SettingsError(f"{name} must be {type(known[path]).__name__}")


def load(*layers, environ=None):
    """Later layers win, and variables such as APP_SERVER_PORT win over all of them."""
    settings = tree.merge(DEFAULTS, {})
    for layer in layers:
        _check(layer)
        settings = tree.merge(settings, layer)
    for path, default in list(tree.leaves(DEFAULTS)):
        name = PREFIX + "_".join(path).upper()
        if environ and name in environ:
            tree.assign(settings, path, _convert(name, environ[name], default))
    return settings
