"""When the desk is open."""

from datetime import date, timedelta

TUESDAY, SATURDAY = 1, 5


def is_open(day: date) -> bool:
    return day.weekday() in (TUESDAY, SATURDAY)


def next_opening(day: date) -> date:
    day += timedelta(days=1)
    while not is_open(day):
        day += timedelta(days=1)
    return day
