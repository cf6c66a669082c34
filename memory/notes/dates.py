"""Read dates as people spell them."""

import re
from datetime import UTC, date, datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)|(\d\d)(\d\d))(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(?!\d)")
_NAMED = re.compile(r"(?:(\d\d?)(?:st|nd|rd|th)?[ -])?([a-z]{3})[a-z]*\.?(?: (\d\d?)(?:st|nd|rd|th)?)?,?[ -](\d{4})")


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def days_between(earlier: str, later: str) -> int:
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days


def parse_date(text: str) -> str:
    """The date that `text` starts with, as YYYY-MM-DD. Raises `ValueError` for none, and for one such as 01/02/2026."""
    year, month, day = _parts(text.strip().lower())
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        raise ValueError(f"`{text}` is not a date. Write it as YYYY-MM-DD") from None


def _parts(text: str) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.match(text):
        return int(match[1]), int(match[2] or match[4]), int(match[3] or match[5])
    if match := _YEAR_LAST.match(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if match[2] != "." and first != second and max(first, second) <= 12:
            raise ValueError(f"`{text}` could be day first or month first. Write it as YYYY-MM-DD")
        return (year, first, second) if second > 12 else (year, second, first)
    if (match := _NAMED.search(text)) and match[2] in _MONTHS:
        return int(match[4]), _MONTHS.index(match[2]) + 1, int(match[1] or match[3] or 0)
    return 0, 0, 0
