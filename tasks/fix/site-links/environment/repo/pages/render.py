"""Turns a page into HTML."""

import re
from html import escape

LINK = re.compile(r"\[([^\]]+)\]\(([^)\s]+)\)")
LAYOUT = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<h1>{title}</h1>
<p>{body}</p>
"""


def url(page, target):
    """The address by which a page reaches a target."""
    if "://" in target or target.startswith("#"):
        return target
    name, mark, fragment = target.partition("#")
    return f"{name}.html{mark}{fragment}"


def render(page):
    def anchor(link):
        return f'<a href="{url(page, link.group(2))}">{link.group(1)}</a>'

    return LAYOUT.format(title=escape(page.title), body=LINK.sub(anchor, escape(page.text)))
