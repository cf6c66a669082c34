"""Compare what two texts state: the same thing, more, or perhaps the opposite.

The comparison is by words, so it errs towards "new": a paraphrase may be stored twice, but a fact is not dropped.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from groundwire.memory.notes.markdown import split_blocks, split_sections, without_blocks, without_comments
from groundwire.memory.notes.note import Section
from groundwire.memory.notes.roles import role_of
from groundwire.memory.search.terms import is_unspaced, word_terms

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[。！？；]")
_TOKEN = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|-?\d+(?:[.,]\d+)*|[^\W\u3040-\u9fff]+(?:\+\+|#)?|[<>=!]=|[<>=+%/$€£¥₴₽]"
)
_FILLER = re.compile("a|an|the|is|are|be|do|does|we|our|it|its|that|which|also|always|must|shall|should")
_NEGATION = re.compile("not|no|never|cannot|without|avoid|forbidden|не|нет|никогда|нельзя|без|ні|ніколи|[不没无禁勿]")
_NUMBER = re.compile(
    r"-?\d.*|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|thirty|forty|fifty"
    "|sixty|ninety|hundred|thousand|million|once|twice|один|два|три|четыре|чотири|пять|десять|двадц[ая]ть|тридц[ая]ть"
    "|сто|[一二两三四五六七八九十百千万]"
)
_JOINING = frozenset({"and", "for", "in", "of", "to"})
_CLOSE = 0.75


class Statement(NamedTuple):
    """One sentence. `words` are stems in order. `denied` is its polarity; under "Rejected" that is reversed.

    An `invariant` says more than the same words elsewhere do: it makes its note critical.
    """

    text: str
    words: tuple[str, ...]
    numbers: tuple[str, ...]
    denied: bool
    invariant: bool = False


def statements_of(body: str) -> list[Statement]:
    return list(statements_in(split_sections(body, without_blocks(body))))


def statements_in(sections: Sequence[Section]) -> Iterator[Statement]:
    for section in sections:
        for block in split_blocks(section.text):
            yield from block_statements(block, section.heading)


def block_statements(block: str, heading: str) -> list[Statement]:
    if block.lstrip().startswith("<!--") and block.endswith("-->"):
        return []
    if block.lstrip().startswith(("```", "~~~")):
        return [Statement(block, (block.strip(),), (), False)]
    sentences = _SENTENCE_END.split(re.sub(r"^\s*(?:[-*+]|\d+[.)]) ", "", block))
    return [_statement(" ".join(sentence.split()), role_of(heading)) for sentence in sentences if sentence.strip()]


def stems(text: str) -> tuple[str, ...]:
    """The words that tell one statement from another. Unlike search terms, they keep `before`, `only` and `not`."""
    return _stems(text) or (unicodedata.normalize("NFKC", text).strip().casefold(),)


def _stems(text: str) -> tuple[str, ...]:
    text = re.sub(r"n['’]t\b", " not", unicodedata.normalize("NFKC", text))
    return tuple(filter(None, map(_stem, _TOKEN.findall(text))))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    token = word.casefold()
    if _FILLER.fullmatch(token):
        return ""
    is_identifier = re.search("_|[a-z][A-Z]", word)
    if is_identifier or _NEGATION.fullmatch(token) or _NUMBER.fullmatch(token) or is_unspaced(token):
        return token
    return (word_terms(token) or (token,))[-1]


def _statement(text: str, role: str) -> Statement:
    words = stems(text)
    denied = sum(bool(_NEGATION.fullmatch(word)) for word in words) % 2 == 1
    numbers = tuple(filter(_NUMBER.fullmatch, words))
    return Statement(text, words, numbers, denied != (role in ("rejected", "alternatives")), role == "invariants")


def is_known(statement: Statement, known: Sequence[Statement]) -> bool:
    """Whether a known statement has the same words in the same order, perhaps followed by a reason."""
    size = len(statement.words)
    return any(
        other.denied == statement.denied
        and other.invariant >= statement.invariant
        and other.words[:size] == statement.words
        and other.words[size : size + 1] in ((), stems("because"), stems("since"), stems("so"))
        for other in known
    )


def all_known(statements: Sequence[Statement], known: Sequence[Statement]) -> bool:
    return all(is_known(statement, known) for statement in statements)


def find_conflict(new: Sequence[Statement], known: Sequence[Statement]) -> tuple[Statement, Statement] | None:
    """A new and a known statement that are nearly the same but for a negation or a number."""
    skeletons = [(other, _skeleton(other)) for other in known]
    for statement in new:
        own = _skeleton(statement)
        if len(own) < 2 or is_known(statement, known):
            continue
        for other, theirs in skeletons:
            if statement.denied != other.denied:
                if len(own & theirs) >= _CLOSE * max(len(own), len(theirs)) and statement.numbers == other.numbers:
                    return statement, other
            elif own == theirs and statement.numbers and other.numbers and statement.numbers != other.numbers:
                return statement, other
    return None


def _skeleton(statement: Statement) -> set[str]:
    return {word for word in statement.words if not _NEGATION.fullmatch(word) and word not in statement.numbers}


def vocabulary(statements: Iterable[Statement]) -> set[str]:
    """The words, without the small ones that change when a sentence is reworded."""
    return {word for statement in statements for word in statement.words} - _JOINING


def vocabulary_of(text: str) -> set[str]:
    """Nearly the `vocabulary` of a text's statements, and several times cheaper: no sentence is split off."""
    return set[str]().union(*map(_chunk_stems, set(without_comments(text).split()))) - _JOINING


@lru_cache(maxsize=200_000)
def _chunk_stems(chunk: str) -> tuple[str, ...]:
    return _stems(chunk)


def likeness(first: Sequence[Statement], second: Sequence[Statement]) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    ours, theirs = vocabulary(first), vocabulary(second)
    return len(ours & theirs) / (len(ours | theirs) or 1)
