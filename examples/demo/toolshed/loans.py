"""Lending tools and taking them back."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

from toolshed.opening import is_open, next_opening

LOAN_PERIOD = timedelta(days=10)


@dataclass(frozen=True)
class Loan:
    tool: str
    card: int
    due: date
    returned: date | None = None


def lend(book: list[Loan], tool: str, card: int, today: date) -> Loan:
    if any(loan.tool == tool and not loan.returned for loan in book):
        raise ValueError(f"The {tool} is already out.")
    due = today + LOAN_PERIOD
    return Loan(tool, card, due if is_open(due) else next_opening(due))


def take_back(loan: Loan, today: date) -> Loan:
    return replace(loan, returned=today)
