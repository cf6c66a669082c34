"""The word lists in `languages/`, and finding their phrases in a text.

A list is a `[name]` line followed by phrases, parted by commas or line ends. In a phrase, `a|b` is either word, `a_b`
is two words as one choice, `stem*` takes any ending, `..` skips a few words, and `^` and `$` are the ends of the
sentence. Phrases are indexed by their first word and not compiled, which keeps a hook's start-up short.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from groundwire.modes.shifts.words import is_chinese

_GAP = 6
_LONGEST_STEM = 16


class Match(NamedTuple):
    start: int
    end: int
    name: str


def languages_of(words: Iterable[str]) -> tuple[str, ...]:
    """English is always in, since engineers mix it into any language."""
    initials = {word[0] for word in words}
    cyrillic = ("ru", "uk") if any("а" <= initial <= "ӿ" for initial in initials) else ()
    return ("en", *cyrillic, *(["zh"] if any(map(is_chinese, initials)) else []))


@cache
def phrases(language: str, name: str) -> list[str]:
    found = (phrase.strip() for line in _lists(language).get(name, ()) for phrase in line.split(","))
    return [phrase for phrase in found if phrase]


def find(words: Sequence[str], names: tuple[str, ...]) -> list[Match]:
    """Every place where a phrase of the named lists occurs. Matches may overlap."""
    found = []
    for language in languages_of(words):
        index = _index(language, names)
        for start, word in enumerate(words):
            stems = (f"{word[:length]}*" for length in range(2, min(len(word), _LONGEST_STEM) + 1))
            for key in (word, *stems, *(["^"] if start == 0 else [])):
                for name, phrase in index.get(key, ()):
                    found += [Match(start, end, name) for end in _ends(words, start, _parts(phrase))]
    return found


def longest(matches: Iterable[Match], names: Sequence[str]) -> list[Match]:
    """From left to right and without overlap, the longest match. A tie goes to the earlier of `names`."""
    chosen: list[Match] = []
    for match in sorted(matches, key=lambda match: (match.start, -match.end, names.index(match.name))):
        if not chosen or match.start >= chosen[-1].end:
            chosen.append(match)
    return chosen


@cache
def _lists(language: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    current: list[str] = []
    for line in (Path(__file__).parent / "languages" / f"{language}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            current = lists.setdefault(line.strip("[]"), [])
        elif not line.startswith("#"):
            current.append(line)
    return lists


@cache
def _index(language: str, names: tuple[str, ...]) -> dict[str, list[tuple[str, str]]]:
    index: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        for phrase in phrases(language, name):
            for choice in phrase.partition(" ")[0].split("|"):
                key = choice[0] if is_chinese(choice) else choice.partition("_")[0]
                index.setdefault(key, []).append((name, phrase))
    return index


@cache
def _parts(phrase: str) -> list[list[list[str]]]:
    """For each part of a phrase, its choices, each as a row of words."""
    return [[list(one) if is_chinese(one) else one.split("_") for one in part.split("|")] for part in phrase.split()]


def _ends(words: Sequence[str], position: int, parts: list[list[list[str]]]) -> Iterator[int]:
    if not parts:
        yield position
        return
    for choice in parts[0]:
        for end in _after(words, position, choice):
            yield from _ends(words, end, parts[1:])


def _after(words: Sequence[str], position: int, choice: list[str]) -> Iterable[int]:
    if choice == [".."]:
        return range(position, min(position + _GAP, len(words)) + 1)
    if choice in (["^"], ["$"]):
        return [position] if choice == ["^"] or position == len(words) else []
    end = position + len(choice)
    return [end] if end <= len(words) and all(map(_fits, words[position:end], choice)) else []


def _fits(word: str, pattern: str) -> bool:
    return word.startswith(pattern[:-1]) if pattern[-1] == "*" else word == pattern
