"""Links lead to their targets from any depth."""

import re
import unittest
from urllib.parse import urljoin

from pages.render import render
from pages.source import Page

SITE = "https://site.example/manual/"


def reached(name: str, target: str) -> str:
    links: list[str] = re.findall('href="(.*?)"', render(Page(name, "Title", f"[a]({target})")))
    return urljoin(f"{SITE}{name}.html", links[0])


class LinkTest(unittest.TestCase):
    def test_every_pair_of_depths(self) -> None:
        names = ["index", "a", "a/one", "a/two", "a/b/three", "c/four"]
        for name in names:
            for target in names:
                self.assertEqual(reached(name, f"{target}#part"), f"{SITE}{target}.html#part")

    def test_other_links_are_untouched(self) -> None:
        self.assertEqual(reached("a/one", "https://other.example/x"), "https://other.example/x")
        self.assertEqual(reached("a/one", "#top"), f"{SITE}a/one.html#top")
