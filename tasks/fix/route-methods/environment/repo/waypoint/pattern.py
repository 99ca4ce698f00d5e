"""Path patterns such as /users/<int:user>/files/<path:name>."""

import re

CONVERTERS = {
    "str": (r"[^/]+", str),
    "int": (r"[0-9]+", int),
    "path": (r".+", str),
}
_PLACEHOLDER = re.compile(r"<(?:(\w+):)?(\w+)>")


class Pattern:
    def __init__(self, text):
        if not text.startswith("/"):
            raise ValueError(f"a pattern must start with a slash: {text}")
        self.text = text
        self.types = {}
        source = ""
        position = 0
        for placeholder in _PLACEHOLDER.finditer(text):
            kind, name = placeholder.groups("str")
            if kind not in CONVERTERS:
                raise ValueError(f"unknown converter: {kind}")
            expression, self.types[name] = CONVERTERS[kind]
            source += re.escape(text[position : placeholder.start()])
            source += f"(?P<{name}>{expression})"
            position = placeholder.end()
        self._regex = re.compile(source + re.escape(text[position:]))

    def match(self, path):
        """Return the path's arguments, or None if it does not fit."""
        found = self._regex.fullmatch(path)
        if found is None:
            return None
        return {name: self.types[name](value) for name, value in found.groupdict().items()}

    def build(self, **arguments):
        return _PLACEHOLDER.sub(lambda found: str(arguments[found.group(2)]), self.text)
