"""Decide whether a note has to do with a query at all. A score only compares notes, so it cannot tell."""

from collections.abc import Mapping
from math import hypot, log

from groundwire.memory.search.terms import is_unspaced, small_talk
from groundwire.memory.search.text.query import Query
from groundwire.memory.search.text.scoring import Shared

# The least closeness that a search accepts, and that grounding does: it was not asked for, so it must be surer.
_FAIR_GUESS, _SURE = 0.3, 0.68
# Reached by a title that holds one of three rare words, but not one of four.
_NEAR = 0.52
# In a handful of notes every word is frequent. Rarity is judged as if there were at least this many.
_FEWEST_NOTES = 50
# A bigram that no note holds most likely straddles two words.
_STRAY_BIGRAM = 0.25
# One mention in a text of this many terms says about half as much as a title does.
_PASSAGE = 300
_SHORT_QUESTION = 10
_COMMONPLACE = 0.2


class Relevance:
    """Each of the query's terms is worth up to 1: the fewer notes hold it, the more."""

    def __init__(self, query: Query, holders: Mapping[str, int], notes: int, *, strict: bool) -> None:
        ignored = small_talk() if strict else frozenset()
        worth = {term: _worth(term, holders.get(term, 0), notes) for term in query.terms if term not in ignored}
        subject = [term for term in query.subject if term in worth]
        is_short = len({query.spellings[term] for term in subject if not is_unspaced(term)}) <= _SHORT_QUESTION
        self._subject = {term: query.spellings[term] for term in subject if is_short and worth[term] > _COMMONPLACE}
        self._weights = {term: query.terms[term] * value for term, value in worth.items()}
        self._length = hypot(*self._weights.values()) or 1
        self._strict = strict

    def admits(self, shared: Shared) -> bool:
        if len({word for term, word in self._subject.items() if term in shared.head.terms}) >= 2:
            return True
        if self._strict:
            all_in_gist = bool(self._weights) and self._weights.keys() <= shared.gist.terms.keys()
            return all_in_gist or self._closeness(shared) >= _SURE
        held = sum(self._weights[term] for term in shared.body.terms)
        return held >= sum(self._weights.values()) / 2 or self._closeness(shared) >= _FAIR_GUESS

    def is_near(self, shared: Shared) -> bool:
        return self._closeness(shared) >= _NEAR

    def _closeness(self, shared: Shared) -> float:
        """Much like a cosine: 1 if the query's only term is in the title, and 0.71 for one term of two."""
        return sum(self._weights.get(term, 0) * _prominence(term, shared) for term in shared.body.terms) / self._length


def _prominence(term: str, shared: Shared) -> float:
    """From 0 to 1, how much a note is about a term that it holds."""
    if term in shared.head.terms:
        return 1.0
    times = shared.body.terms[term]
    return times / (times + 0.25 + shared.body.length / _PASSAGE)


def _worth(term: str, holders: int, notes: int) -> float:
    if not holders:
        return _STRAY_BIGRAM if is_unspaced(term) else 1.0
    notes = max(notes, _FEWEST_NOTES) + 1
    return log(notes / holders) / log(notes)
