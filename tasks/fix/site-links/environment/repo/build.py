"""Builds the site in memory and checks its links."""

import sys

from pages import check, source
from pages.render import render


def main():
    with open("site.txt", encoding="utf-8") as file:
        pages = source.parse(file.read())
    built = {}
    for number, page in enumerate(pages, start=1):
        built[page.output] = render(page)
        size = len(built[page.output])
        print(f"[{number:>2}/{len(pages)}] Rendering {page.name} -> {page.output} ({size} bytes)")
    broken = 0
    for output in built:
        print(f"Checking {output}")
        for link in check.broken_links(output, built):
            print(f"warning: {output}: broken link {link}")
            broken += 1
    print(f"Built {len(built)} pages, {broken} broken links")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
