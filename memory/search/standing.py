"""How far a note is to be trusted. Standing settles near ties; it never outweighs a clearly better match."""

from contextlib import suppress
from datetime import date
from typing import NamedTuple

from groundwire.memory.search.index.catalog import Card

_STATUS = {"active": 1.0, "draft": 0.9, "superseded": 0.85, "deprecated": 0.8, "archived": 0.8}
_VERIFICATION = {"single-source": 1.0, "corroborated": 1.04, "confirmed": 1.08}
_EXPIRED = 0.6
_INDEX_PAGE = 0.5
_FRESHNESS = 0.04
_HALF_LIFE_DAYS = 365
_FEEDBACK = 0.2


class Standing(NamedTuple):
    factor: float
    remarks: tuple[str, ...]


def standing(card: Card, today: date, applied: int = 0, corrected: int = 0) -> Standing:
    """`applied` and `corrected` count how often the note helped a change, and how often a person put it right."""
    factor = _STATUS[card.status] * _VERIFICATION[card.verification] * (_INDEX_PAGE if card.type == "index" else 1)
    factor *= 1 + _FRESHNESS * _freshness(card.dated, today)
    factor *= 1 + _FEEDBACK * (applied - 2 * corrected) / (applied + 2 * corrected + 3)
    expired = has_expired(card.expires, today)
    remarks = {
        f"expired on {card.expires}": expired,
        f"applied {applied}×": applied > 0,
        f"corrected {corrected}×": corrected > 0,
    }
    return Standing(factor * (_EXPIRED if expired else 1), tuple(remark for remark, holds in remarks.items() if holds))


def has_expired(expires: str, today: date) -> bool:
    return "" < expires < today.isoformat()


def _freshness(dated: str, today: date) -> float:
    """1 for a note of today, falling towards 0 with age. An undated note counts as a year old."""
    days = _HALF_LIFE_DAYS
    with suppress(ValueError):
        days = max((today - date.fromisoformat(dated[:10])).days, 0)
    return float(0.5 ** (days / _HALF_LIFE_DAYS))
