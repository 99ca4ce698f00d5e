import unittest
from datetime import datetime

from timetable import Schedule, fields

# A Wednesday.
NOW = datetime(2026, 4, 1, 10, 30)


def following(expression):
    return Schedule(expression).next_after(NOW).isoformat(" ", "minutes")


class FieldTest(unittest.TestCase):
    def test_list_and_range(self):
        self.assertEqual(fields.HOUR.parse("1,4-6"), {1, 4, 5, 6})

    def test_step(self):
        self.assertEqual(fields.MINUTE.parse("5/20"), {5, 25, 45})

    def test_names_in_any_case(self):
        self.assertEqual(fields.MONTH.parse("Jan-MAR"), {1, 2, 3})

    def test_out_of_range(self):
        self.assertRaises(ValueError, fields.MINUTE.parse, "60")


class NextTest(unittest.TestCase):
    def test_every_quarter_hour(self):
        self.assertEqual(following("*/15 * * * *"), "2026-04-01 10:45")

    def test_daily(self):
        self.assertEqual(following("@daily"), "2026-04-02 00:00")

    def test_short_month_is_skipped(self):
        self.assertEqual(following("0 0 31 * *"), "2026-05-31 00:00")

    def test_leap_day(self):
        self.assertEqual(following("0 0 29 feb *"), "2028-02-29 00:00")

    def test_monday(self):
        self.assertEqual(following("0 9 * * mon"), "2026-04-06 09:00")

    def test_weekly(self):
        self.assertEqual(following("@weekly"), "2026-04-05 00:00")
