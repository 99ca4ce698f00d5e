"""The cells of one row."""

import re
import unicodedata

_RULE = re.compile(r":?-+:?")


def split_row(line):
    """Return a row's cells. The pipes at either end are optional."""
    cells = line.strip().split("|")
    if cells and not cells[0]:
        cells.pop(0)
    if cells and not cells[-1]:
        cells.pop()
    return [cell.strip() for cell in cells]


def is_rule(line):
    """Whether this is the row of dashes under a header."""
    cells = split_row(line)
    return "|" in line and bool(cells) and all(_RULE.fullmatch(cell) for cell in cells)


def width(text):
    """Columns in a terminal: wide characters take two, and combining marks none."""
    total = 0
    for character in text:
        if not unicodedata.combining(character):
            total += 2 if unicodedata.east_asian_width(character) in "WF" else 1
    return total


def pad(text, columns, rule):
    """Pad text as the colons in its column's rule ask."""
    spare = columns - width(text)
    if not rule.endswith(":"):
        return text + " " * spare
    left = spare // 2 if rule.startswith(":") else spare
    return " " * left + text + " " * (spare - left)
