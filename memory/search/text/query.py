"""What a query asks for."""

from collections import Counter
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from groundwire.memory.search.terms import is_unspaced, word_terms, words

LONGEST_QUERY = 20_000
# The first line of a task or a commit message states its subject.
_FIRST_LINE_WEIGHT = 2.0

Pair = tuple[str, str]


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
