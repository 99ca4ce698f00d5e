"""Lines up the tables in a Markdown document."""

from .document import format_document

__all__ = ["format_document"]
