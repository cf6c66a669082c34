"""Score notes against a query: BM25 over three fields, counting pairs of neighbouring terms as well as terms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress, count, pairwise
from math import log, sqrt
from typing import NamedTuple

from groundwire.memory.search.terms import is_unspaced, word_terms, words

LONGEST_QUERY = 20_000
"""Characters that are read from a search query."""
# The first line of a task or a commit message states its subject.
_FIRST_LINE_WEIGHT = 2.0

Pair = tuple[str, str]

_PAIR_WEIGHT = 0.5
_LENGTH_EFFECT = 0.75


class Query(NamedTuple):
    """Weighted terms and neighbouring pairs of terms.

    `spellings` gives the word as typed for each term, and `subject` is the terms of the first line.
    """

    terms: dict[str, float]
    pairs: dict[Pair, float]
    spellings: dict[str, str]
    subject: frozenset[str]


def parse_query(text: str) -> Query:
    """Punctuation has no meaning, and text past `LONGEST_QUERY` characters is not read."""
    first_line, _, rest = text.strip()[:LONGEST_QUERY].partition("\n")
    leading, following = _spelt_terms(first_line), _spelt_terms(rest)
    subject = [term for term, _ in leading]
    sequence = subject + [term for term, _ in following]
    weights = {term: sqrt(count) for term, count in Counter(sequence).items()}
    weights |= {term: weights[term] * _FIRST_LINE_WEIGHT for term in subject}
    pairs = dict.fromkeys(pairwise(sequence), 1.0) | dict.fromkeys(pairwise(subject), _FIRST_LINE_WEIGHT)
    return Query(weights, pairs, dict(reversed(leading + following)), frozenset(subject))


def _spelt_terms(text: str) -> list[tuple[str, str]]:
    return [(term, term if is_unspaced(term) else word) for word in words(text) for term in word_terms(word)]


class Tuning(NamedTuple):
    weight: float
    saturation: float


HEAD = Tuning(0.5, 1.2)
GIST = Tuning(1.0, 1.2)
BODY = Tuning(1.0, 2.0)


class FieldStatistics(NamedTuple):
    """One field over the whole index. `frequencies` counts the notes that hold each of the query's terms."""

    notes: int
    total_length: int
    frequencies: Mapping[str, int]


class Occurrences(NamedTuple):
    """How often one field of one note holds each of the query's terms and pairs, and how long it is."""

    terms: Counter[str]
    pairs: Counter[Pair]
    length: int


class Shared(NamedTuple):
    """What each field of one note has in common with the query."""

    head: Occurrences
    gist: Occurrences
    body: Occurrences


def find_occurrences(query: Query, text: Sequence[str]) -> Occurrences:
    places = list(compress(count(), map(query.terms.__contains__, text)))
    neighbours = [(text[first], text[second]) for first, second in pairwise(places) if second == first + 1]
    pairs = Counter(filter(query.pairs.__contains__, neighbours))
    return Occurrences(Counter(map(text.__getitem__, places)), pairs, len(text))


def rarity(holders: int, notes: int) -> float:
    """Inverse document frequency, in the form that stays positive for a term that every note holds."""
    return log(1 + (max(notes - holders, 0) + 0.5) / (holders + 0.5))


def score_field(query: Query, found: Sequence[Occurrences], statistics: FieldStatistics, tuning: Tuning) -> list[float]:
    """The score of each of several notes on one field."""
    notes, frequencies = statistics.notes, statistics.frequencies
    weights: dict[str | Pair, float] = {
        term: weight * rarity(frequencies.get(term, 0), notes) for term, weight in query.terms.items()
    }
    for pair, seen in Counter(pair for each in found for pair in each.pairs).items():
        # Pairs are not counted across the index, but nearly all notes that hold a rare one are among these.
        weights[pair] = _PAIR_WEIGHT * query.pairs[pair] * rarity(seen, notes)
    mean_length = max(statistics.total_length, 1) / notes
    scores = []
    for terms, pairs, length in found:
        damping = tuning.saturation * (1 + _LENGTH_EFFECT * (length / mean_length - 1))
        held: list[tuple[str | Pair, int]] = [*terms.items(), *pairs.items()]
        total = sum(weights[unit] * times / (times + damping) for unit, times in held)
        scores.append(tuning.weight * (tuning.saturation + 1) * total)
    return scores
