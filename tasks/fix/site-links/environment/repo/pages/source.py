"""Reads `name | title | text` lines."""


class Page:
    def __init__(self, name, title, text):
        self.name = name
        self.title = title
        self.text = text

    @property
    def output(self):
        return f"{self.name}.html"


def parse(text):
    pages = []
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip():
            continue
        fields = [field.strip() for field in line.split("|", 2)]
        if len(fields) != 3:
            raise ValueError(f"line {number}: expected name | title | text")
        pages.append(Page(*fields))
    return pages
