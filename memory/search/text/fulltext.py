"""Find notes by their words: FTS5 picks a pool of candidates, which are then scored closely."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from groundwire.memory.search.index.catalog import Catalog
from groundwire.memory.search.index.filters import Filters, as_list
from groundwire.memory.search.terms import is_unspaced
from groundwire.memory.search.text.query import Query
from groundwire.memory.search.text.relevance import Relevance
from groundwire.memory.search.text.scoring import (
    BODY,
    GIST,
    HEAD,
    FieldStatistics,
    Shared,
    find_occurrences,
    score_field,
)

_POOL = 30
_NEAR_MISSES = 3
# FTS5 ranks every note that holds any term, so the commonest terms sit out once the rarer ones have this many
# holders for each place in the pool.
_POSTINGS = 60
_MOST_TERMS = 64
_TERMS_TOGETHER = 5
_LONE_CHARACTERS = 4
_WORDS_IN_A_REASON = 6


class TextMatch(NamedTuple):
    key: int
    score: float
    reason: str


def match_text(catalog: Catalog, query: Query, filters: Filters, limit: int, *, eager: bool) -> list[TextMatch]:
    """The relevant notes among the best candidates, best first. Retired notes that have a successor are included.

    With `eager`, the few that score best pass even if they narrowly miss the cut.
    """
    query = _with_lone_characters(catalog, query)
    rows = catalog.connection.execute(
        "SELECT term, head, body FROM terms WHERE term IN (SELECT value FROM json_each(?))",
        (as_list(list(query.terms)),),
    ).fetchall()
    in_head, in_body = ({row[0]: row[column] for row in rows if row[column]} for column in (1, 2))
    size = max(_POOL, 2 * limit)
    keys = {
        *_candidates(catalog, "head_index", in_head, filters, size // 2),
        *_candidates(catalog, "body_index", in_body, filters, size),
    }
    pool = catalog.connection.execute(
        "SELECT note, head, gist, body FROM texts WHERE note IN (SELECT value FROM json_each(?))", (as_list(keys),)
    ).fetchall()
    if not pool:
        return []
    notes, *lengths = catalog.sizes()
    found = [Shared(*(find_occurrences(query, field) for field in fields)) for _, *fields in pool]
    by_field = zip(zip(*found, strict=True), lengths, (in_head, in_body, in_body), (HEAD, GIST, BODY), strict=True)
    scores = [score_field(query, each, FieldStatistics(notes, n, held), tuning) for each, n, held, tuning in by_field]
    relevance = Relevance(query, in_body, notes, strict=filters.grounding)
    totals = map(sum, zip(*scores, strict=True))
    ranked = sorted(zip(pool, found, totals, strict=True), key=lambda candidate: -candidate[2])
    return [
        TextMatch(row[0], score, _reason(query, shared, in_body))
        for place, (row, shared, score) in enumerate(ranked)
        if relevance.admits(shared) or (eager and place < _NEAR_MISSES and relevance.is_near(shared))
    ]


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
