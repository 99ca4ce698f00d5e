"""Follows links as a browser would."""

import posixpath
import re

HREF = re.compile(r'href="([^"]*)"')


def broken_links(output, built):
    for link in HREF.findall(built[output]):
        path = link.partition("#")[0]
        if not path or "://" in path:
            continue
        reached = posixpath.normpath(posixpath.join(posixpath.dirname(output), path))
        if reached not in built:
            yield link
