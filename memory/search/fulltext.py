"""Find notes by their words: FTS5 picks candidates, which are scored closely and cut off where relevance ends."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from math import hypot, log
from typing import NamedTuple

from groundwire.memory.search.catalog import Catalog, Filters, as_list
from groundwire.memory.search.scoring import (
    BODY,
    GIST,
    HEAD,
    FieldStatistics,
    Query,
    Shared,
    find_occurrences,
    parse_query,
    score_field,
)
from groundwire.memory.search.terms import is_unspaced, small_talk

_POOL = 30
_SMALL_POOL = 10
_NEAR_MISSES = 3
# FTS5 ranks every note that holds any term, so the commonest terms sit out once the rarer ones have this many
# holders for each place in the pool. If every term is in thousands of notes, only some of those are ranked.
_POSTINGS = 60
_MOST_TERMS = 64
_TERMS_TOGETHER = 5
_LONE_CHARACTERS = 4
_WORDS_IN_A_REASON = 6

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


class TextMatch(NamedTuple):
    key: int
    score: float
    reason: str


class Scored(NamedTuple):
    key: int
    score: float
    shared: Shared


class Nearness(NamedTuple):
    """`share` is 1 for the best of the notes weighed. One that `is_near` has to do with the text in its own right."""

    share: float
    is_near: bool


def match_text(catalog: Catalog, query: Query, filters: Filters, limit: int, *, eager: bool) -> list[TextMatch]:
    """The relevant notes among the best candidates, best first. Retired notes that have a successor are included.

    With `eager`, the few that score best pass even if they narrowly miss the cut.
    """
    query = _with_lone_characters(catalog, query)
    holders = _holders(catalog, query)
    pool = _texts(catalog, _pool(catalog, holders, filters, max(_POOL, 2 * limit)))
    relevance = Relevance(query, holders[1], catalog.sizes().notes, strict=filters.grounding)
    return [
        TextMatch(key, score, _reason(query, shared, holders[1]))
        for place, (key, score, shared) in enumerate(_score(catalog, query, holders, pool))
        if relevance.admits(shared) or (eager and place < _NEAR_MISSES and relevance.is_near(shared))
    ]


def weigh_texts(
    catalog: Catalog, texts: Sequence[str], filters: Filters, also: Iterable[int]
) -> list[dict[int, Nearness]]:
    """For each text, how near it is to the best candidates of all the texts, and to the notes in `also`.

    Each is scored apart, so that a long one does not drown a short one.
    """
    queries = [parse_query(f".\n{text}") for text in texts]  # No line of code is a subject.
    holders = [_holders(catalog, query) for query in queries]
    pool = _texts(catalog, {*also, *(key for each in holders for key in _pool(catalog, each, filters, _SMALL_POOL))})
    weighed = []
    for query, own in zip(queries, holders, strict=True):
        scored = _score(catalog, query, own, pool) if own[1] else []
        relevance = Relevance(query, own[1], catalog.sizes().notes, strict=True)
        weighed.append(
            {key: Nearness(n / scored[0].score, relevance.is_near(shared)) for key, n, shared in scored if n}
        )
    return weighed


def _pool(catalog: Catalog, holders: Sequence[Mapping[str, int]], filters: Filters, size: int) -> set[int]:
    return {
        *_candidates(catalog, "head_index", holders[0], filters, size // 2),
        *_candidates(catalog, "body_index", holders[1], filters, size),
    }


def _texts(catalog: Catalog, keys: set[int]) -> dict[int, list[list[str]]]:
    """The terms of each note's three fields."""
    rows = catalog.connection.execute(
        "SELECT note, head, gist, body FROM texts WHERE note IN (SELECT value FROM json_each(?))", (as_list(keys),)
    )
    return {key: [field.split() for field in fields] for key, *fields in rows}


def _score(
    catalog: Catalog, query: Query, holders: Sequence[Mapping[str, int]], pool: Mapping[int, list[list[str]]]
) -> list[Scored]:
    """The best first."""
    if not pool:
        return []
    notes, *lengths = catalog.sizes()
    found = [Shared(*(find_occurrences(query, field) for field in fields)) for fields in pool.values()]
    by_field = zip(zip(*found, strict=True), lengths, (*holders, holders[1]), (HEAD, GIST, BODY), strict=True)
    scores = [score_field(query, each, FieldStatistics(notes, n, held), tuning) for each, n, held, tuning in by_field]
    return sorted(map(Scored, pool, map(sum, zip(*scores, strict=True)), found), key=lambda each: -each.score)


def _holders(catalog: Catalog, query: Query) -> list[dict[str, int]]:
    """How many notes hold each of the query's terms in their head, and how many anywhere."""
    rows = catalog.connection.execute(
        "SELECT term, head, body FROM terms WHERE term IN (SELECT value FROM json_each(?))",
        (as_list(list(query.terms)),),
    ).fetchall()
    return [{row[0]: row[column] for row in rows if row[column]} for column in (1, 2)]


def _with_lone_characters(catalog: Catalog, query: Query) -> Query:
    """Chinese is indexed in bigrams, so a query of one character stands for the bigrams that hold it."""
    if not all(len(term) == 1 and is_unspaced(term) for term in query.terms):
        return query
    found = {
        bigram: character
        for character in list(query.terms)[:_LONE_CHARACTERS]
        for (bigram,) in catalog.connection.execute(
            "SELECT term FROM terms WHERE term >= '\u3040' AND instr(term, ?) ORDER BY body DESC LIMIT ?",
            (character, _MOST_TERMS),
        )
    }
    return Query(dict.fromkeys(found, 1.0), {}, found, frozenset())


def _candidates(catalog: Catalog, index: str, holders: Mapping[str, int], filters: Filters, size: int) -> list[int]:
    condition, values = filters.sql(or_replaced=True)
    statement = (
        f"SELECT key FROM (SELECT key, bm25({index}) AS cost FROM {index} CROSS JOIN notes ON key = {index}.rowid"
        f" WHERE {index} MATCH ? AND {condition} LIMIT ?) ORDER BY cost LIMIT ?"
    )
    budget, keys = size * _POSTINGS, list[int]()
    for expression in _expressions(holders, budget):
        keys += (key for (key,) in catalog.connection.execute(statement, (expression, *values, budget, size)))
    return keys


def _expressions(holders: Mapping[str, int], budget: int) -> list[str]:
    """Any of the rarer terms; and where few are that rare, all of the rarest together."""
    ordered = sorted(holders, key=holders.__getitem__)[:_MOST_TERMS]
    totals = accumulate(holders[term] for term in ordered)
    rare = ordered[: max(sum(total <= budget for total in totals), 1)]
    expressions = [" OR ".join(f'"{term}"' for term in rare)] if rare else []
    if len(rare) < min(len(ordered), _TERMS_TOGETHER):
        expressions.append(" AND ".join(f'"{term}"' for term in ordered[:_TERMS_TOGETHER]))
    return expressions


def _reason(query: Query, shared: Shared, holders: Mapping[str, int]) -> str:
    places = (("title or labels", shared.head.terms.keys()), ("text", shared.body.terms.keys() - shared.head.terms))
    parts = []
    for place, terms in places:
        spelt = dict.fromkeys(query.spellings[term] for term in sorted(terms, key=lambda t: (holders.get(t, 0), t)))
        if spelt:
            parts.append(f"{place}: {', '.join(list(spelt)[:_WORDS_IN_A_REASON])}")
    return "; ".join(parts)


# Whether a note has to do with a query at all. A score only compares notes, so it cannot tell.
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
