"""No text is lost from a table."""

import unittest

from tidytable import format_document
from tidytable.cells import split_row


class PipeTest(unittest.TestCase):
    def test_escapes(self) -> None:
        self.assertEqual(split_row(r"a \\| b"), [r"a \\", "b"])
        self.assertEqual(split_row(r"a | b \|"), ["a", r"b \|"])
        self.assertEqual(split_row("a | b\\"), ["a", "b\\"])

    def test_a_formatted_table_is_stable(self) -> None:
        text = "| code   | is  |\n| ------ | --- |\n| a \\| b | or  |"
        self.assertEqual(format_document(text), text)

    def test_a_long_row_leaves_the_table_alone(self) -> None:
        text = "a|b\n-|-\n1|2|3\n"
        self.assertEqual(format_document(text), text)
