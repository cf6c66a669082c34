"""Turn text into the terms that are indexed and searched for.

A term holds only letters and digits, so it is safe inside a quoted FTS5 query.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

from Stemmer import Stemmer

from groundwire.memory.search.text.cyrillic import stem_cyrillic
from groundwire.memory.search.text.stopwords import SMALL_TALK, STOPWORDS

LONGEST_WORD = 80
_CHUNKS_REMEMBERED = 200_000

# Kana, Han and Hangul, which are written without spaces or glue their particles on.
_UNSPACED = (("\u3040", "\u30ff"), ("\u3400", "\u9fff"), ("\uac00", "\ud7af"), ("\U00020000", "\U000323af"))
_WORD = re.compile(r"\w+(?:'\w+)*(?:(?:\+\+|#)(?!\w))?")
_ASCII_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z']+\d*|\d+")
_LANGUAGE_MARKS = (("++", "plusplus"), ("#", "sharp"))


class _Chunks(dict[str, str]):
    """The terms of each run of text between spaces, each with a space after it. Indexing is mostly this lookup."""

    def __missing__(self, chunk: str) -> str:
        found = "".join(f"{term} " for word in words(chunk) for term in word_terms(word))
        if len(self) >= _CHUNKS_REMEMBERED:
            self.clear()
        if len(chunk) <= LONGEST_WORD:
            self[chunk] = found
        return found


_CHUNKS = _Chunks()


def terms(text: str) -> list[str]:
    """Stems in order, without stopwords. An identifier gives its parts and then the whole; Chinese gives bigrams."""
    return term_string(text).split()


def term_string(text: str) -> str:
    """The same as `terms`, as one string with a space after each."""
    return "".join(map(_CHUNKS.__getitem__, text.split()))


def words(text: str) -> list[str]:
    """The words as written, stopwords included."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = text.replace("’", "'").replace("ʼ", "'").replace("\u0301", "").replace("\u00ad", "")
    return _WORD.findall(text)


def word_terms(word: str) -> tuple[str, ...]:
    """The terms of one item of `words`."""
    if word.isascii():
        return _spaced_terms(word)
    found: list[str] = []
    for run in _script_runs(word):
        found += _bigrams(run) if is_unspaced(run) else _spaced_terms(run)
    return tuple(found)


def is_unspaced(term: str) -> bool:
    """Whether a term is of a script whose words the tokenizer cannot tell apart."""
    return term >= _UNSPACED[0][0] and any(first <= term[0] <= last for first, last in _UNSPACED)


@cache
def small_talk() -> frozenset[str]:
    return frozenset(terms(SMALL_TALK))


def _script_runs(word: str) -> list[str]:
    edges = [place for place in range(1, len(word)) if is_unspaced(word[place - 1]) != is_unspaced(word[place])]
    return [word[start:end] for start, end in pairwise([0, *edges, len(word)])]


def _bigrams(run: str) -> list[str]:
    grams = [first + second for first, second in pairwise(run)] or [run]
    return [gram for gram in grams if gram.isalnum() and gram not in STOPWORDS]


def _spaced_terms(word: str) -> tuple[str, ...]:
    if len(word) > LONGEST_WORD or word.casefold() in STOPWORDS:
        return ()
    for mark, name in _LANGUAGE_MARKS:
        if word.endswith(mark):
            word = word.removesuffix(mark) + (name if len(word) == len(mark) + 1 else "")
            word = word.lower() if word.endswith(name) else word
    parts = _ASCII_PART.findall(word) if word.isascii() else [part for part in word.split("_") if part]
    stems = [_stem(part) for part in parts if part.casefold() not in STOPWORDS]
    if len(parts) > 1:
        stems.append(_stem("".join(parts)))
    return tuple(stem for stem in stems if stem)


@lru_cache(maxsize=50_000)
def _stem(part: str) -> str:
    if part.isdecimal():
        return part.lstrip("0") or "0"
    if part.endswith("s") and part[:-1].isupper() and len(part) > 2:  # APIs, PRs
        part = part[:-1]
    part = part.casefold()
    if "\u0400" <= part[:1] <= "\u04ff":
        stem = stem_cyrillic(part)
    else:
        unaccented = part if part.isascii() else "".join(filter(str.isalnum, unicodedata.normalize("NFKD", part)))
        # A stemmer must not be shared between threads, and making one is cheap.
        stem = Stemmer("english", 0).stemWord(unaccented)
    return stem if stem.isalnum() else "".join(filter(str.isalnum, stem))
