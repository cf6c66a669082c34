"""Decide whether a note has to do with a query at all. A score only compares notes, so it cannot tell."""

from collections.abc import Mapping, Set
from math import log
from typing import NamedTuple

from groundwire.memory.search.query import Query
from groundwire.memory.search.terms import is_unspaced, small_talk

# In a handful of notes every word is frequent. Rarity is judged as if there were at least this many.
_FEWEST_NOTES = 50
# A bigram that no note holds most likely straddles two words.
_STRAY_BIGRAM = 0.25


class Shared(NamedTuple):
    """The query's terms that each field of one note holds."""

    head: Set[str]
    gist: Set[str]
    body: Set[str]


class Relevance:
    """Each of the query's words is worth up to 1: the fewer notes hold it, the more."""

    def __init__(self, query: Query, holders: Mapping[str, int], notes: int, *, strict: bool) -> None:
        ignored = small_talk() if strict else frozenset()
        self._strict = strict
        self._worth = {t: _worth(t, holders.get(t, 0), notes) for t in query.terms if t not in ignored}
        self._spellings = query.spellings
        self._total = sum(self._worth.values())

    def admits(self, shared: Shared) -> bool:
        """Search takes a fair guess. Grounding was not asked for, so it needs the note's subject to come up."""
        head, gist, body = (self._sum(terms) for terms in shared)
        if not body:
            return False
        if not self._strict:
            return body >= self._total / 3 or head >= 0.5 or body >= 1.5
        return self._words(shared.head) >= 2 or gist >= self._total / 2 or head + gist >= 3

    def _sum(self, terms: Set[str]) -> float:
        return sum(self._worth.get(term, 0) for term in terms)

    def _words(self, terms: Set[str]) -> int:
        return len({self._spellings[term] for term in terms if term in self._worth})


def _worth(term: str, holders: int, notes: int) -> float:
    if not holders:
        return _STRAY_BIGRAM if is_unspaced(term) else 1.0
    notes = max(notes, _FEWEST_NOTES) + 1
    return log(notes / holders) / log(notes)
