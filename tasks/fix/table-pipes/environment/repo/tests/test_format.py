import unittest

from tidytable import format_document
from tidytable.cells import split_row, width


class CellTest(unittest.TestCase):
    def test_outer_pipes_are_optional(self):
        self.assertEqual(split_row("a | b"), split_row("| a | b |"))

    def test_empty_cell(self):
        self.assertEqual(split_row("| a | | c |"), ["a", "", "c"])

    def test_escaped_pipe(self):
        self.assertEqual(split_row(r"| a \| b | or |"), [r"a \| b", "or"])

    def test_wide_characters(self):
        self.assertEqual(width("表a"), 3)


class DocumentTest(unittest.TestCase):
    def test_columns_line_up(self):
        wanted = "| name |   n |\n| ---- | --: |\n| x    |  10 |"
        self.assertEqual(format_document("name|n\n-|-:\nx|10"), wanted)

    def test_short_row_is_filled(self):
        self.assertTrue(format_document("a|b\n-|-\n|x|").endswith("| x   |     |"))

    def test_code_is_left_alone(self):
        text = "```\na|b\n-|-\n```\n"
        self.assertEqual(format_document(text), text)
