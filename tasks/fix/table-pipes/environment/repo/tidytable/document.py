"""Finds tables and rewrites them."""

from .cells import is_rule, pad, split_row, width

FENCES = ("```", "~~~")


def _rule(rule, columns):
    first = ":" if rule.startswith(":") else "-"
    last = ":" if rule.endswith(":") else "-"
    return first + "-" * (columns - 2) + last


def format_table(lines):
    header, rules, *body = map(split_row, lines)
    if len(header) != len(rules):
        return lines
    rows = [(row + [""] * len(header))[: len(header)] for row in [header, *body]]
    widths = [max(3, *map(width, column)) for column in zip(*rows)]
    padded = [list(map(pad, row, widths, rules)) for row in rows]
    padded.insert(1, list(map(_rule, rules, widths)))
    return ["| " + " | ".join(row) + " |" for row in padded]


def format_document(text):
    """Return the text with its tables lined up. Code blocks are left alone."""
    lines = text.split("\n")
    output = []
    fenced = False
    index = 0
    while index < len(lines):
        line = lines[index]
        if line.lstrip().startswith(FENCES):
            fenced = not fenced
        end = index + 1
        if not fenced and "|" in line and end < len(lines) and is_rule(lines[end]):
            while end < len(lines) and "|" in lines[end]:
                end += 1
            output.extend(format_table(lines[index:end]))
        else:
            output.append(line)
        index = end
    return "\n".join(output)
