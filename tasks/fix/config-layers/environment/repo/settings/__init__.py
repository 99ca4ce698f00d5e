"""Layered settings: defaults, then files, then the environment."""

from .loader import SettingsError, load

__all__ = ["SettingsError", "load"]
