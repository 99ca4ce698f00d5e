"""Reads lines of the form `target: dependency dependency`."""

from .errors import BuildFileError
from .graph import Graph


def parse(text):
    graph = Graph()
    for number, line in enumerate(text.splitlines(), start=1):
        line = line.partition("#")[0].strip()
        if not line:
            continue
        target, colon, needs = line.partition(":")
        if not colon or len(target.split()) != 1:
            raise BuildFileError(number, "expected `target: dependencies`")
        graph.add(target.strip(), needs.split())
    return graph
