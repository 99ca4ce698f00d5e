"""Days of the week follow standard cron."""

import unittest
from datetime import date

from timetable import Schedule


def april_days(day: str, weekday: str) -> list[int]:
    schedule = Schedule(f"0 0 {day} * {weekday}")
    return [number for number in range(1, 15) if schedule.runs_on(date(2026, 4, number))]


class WeekdayTest(unittest.TestCase):
    def test_sunday_is_zero_or_seven(self) -> None:
        for sunday in ["0", "7", "sun"]:
            self.assertEqual(april_days("*", sunday), [5, 12])
        self.assertEqual(april_days("*", "6-7"), [4, 5, 11, 12])
        self.assertRaises(ValueError, Schedule, "0 0 * * 8")

    def test_either_restricted_field_is_enough(self) -> None:
        self.assertEqual(april_days("1,2", "mon"), [1, 2, 6, 13])

    def test_a_starred_field_is_not_restricted(self) -> None:
        self.assertEqual(april_days("*/2", "mon"), [13])
        self.assertEqual(april_days("3", "*"), [3])
