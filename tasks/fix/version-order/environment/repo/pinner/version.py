"""Semantic versions."""

import functools
import re

_NUMBER = r"(0|[1-9]\d*)"
_LABELS = r"([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)"
_VERSION = re.compile(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABELS})?(?:\+{_LABELS})?")


@functools.total_ordering
class Version:
    """MAJOR.MINOR.PATCH, with an optional pre-release and build."""

    def __init__(self, major, minor, patch, prerelease="", build=""):
        self.release = (major, minor, patch)
        self.prerelease = prerelease
        self.build = build

    @classmethod
    def parse(cls, text):
        match = _VERSION.fullmatch(text.strip())
        if match is None:
            raise ValueError(f"not a version: {text!r}")
        major, minor, patch, prerelease, build = match.groups("")
        return cls(int(major), int(minor), int(patch), prerelease, build)

    def next_breaking(self):
        """The first version that may break this one's users."""
        major, minor, patch = self.release
        if major:
            return Version(major + 1, 0, 0)
        if minor:
            return Version(0, minor + 1, 0)
        return Version(0, 0, patch + 1)

    def _key(self):
        # A release comes after all of its pre-releases.
        return (self.release, not self.prerelease, self.prerelease)

    def __eq__(self, other):
        if not isinstance(other, Version):
            return NotImplemented
        return self._key() == other._key()

    def __lt__(self, other):
        if not isinstance(other, Version):
            return NotImplemented
        return self._key() < other._key()

    def __hash__(self):
        return hash(self._key())

    def __str__(self):
        text = ".".join(map(str, self.release))
        if self.prerelease:
            text += f"-{self.prerelease}"
        if self.build:
            text += f"+{self.build}"
        return text

    def __repr__(self):
        return f"Version({self})"
