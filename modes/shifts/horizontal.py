"""The horizontal shift: a turn brings a file, symbol, note, entity or topic that is not grounded yet."""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from groundwire.modes.shifts.inflection import stems
from groundwire.modes.shifts.lexicon import find, longest
from groundwire.modes.shifts.mentions import find_mentions
from groundwire.modes.shifts.words import clipped, is_chinese, split_code, words

MAX_CHARACTERS = 10_000
MAX_NAMES = 20
MAX_NAMESAKES = 5

_ROUTINE = ("filler", "assent", "go-ahead", "courtesy", "lead-in")
_ABBREVIATION = re.compile(r"\b(?:[A-Z][A-Z\d]|\d[A-Z]{2})\b", re.ASCII)


class HorizontalShift(NamedTuple):
    """What is new in a turn. Once it is grounded, add `keys` to the set that the next turn is compared with."""

    files: tuple[str, ...]
    symbols: tuple[str, ...]
    notes: tuple[str, ...]
    entities: tuple[str, ...]
    topics: tuple[str, ...]
    keys: frozenset[str]

    @property
    def name_anchors(self) -> list[str]:
        return [*(f"symbol:{name}" for name in self.symbols), *(f"entity:{name}" for name in self.entities)]


def horizontal_shift(
    text: str, grounded: Container[str], *, files: Iterable[str] = (), entities: Iterable[str] = ()
) -> HorizontalShift | None:
    """None for a routine turn, or one that stays on what is grounded.

    `grounded` holds earlier `keys`; `file:PATH`, `symbol:NAME` and `note:ID` may be added to it by hand. `files` are
    the project's paths, read only if the turn names a file. `entities` are names and aliases, returned as given.
    """
    text = clipped(text, MAX_CHARACTERS)
    mentions = find_mentions(text)
    named = {
        "file": _resolve_files(mentions.files, files),
        "symbol": mentions.symbols,
        "note": mentions.notes,
        "entity": _find_entities(" ".join([mentions.rest, *mentions.symbols]), entities),
    }
    new = {
        kind: tuple(name for name in names if f"{kind}:{name}" not in grounded)[:MAX_NAMES]
        for kind, names in named.items()
    }
    subjects = {
        word: {f"topic:{stem}" for stem in stems(word)} for word in _subject_words(split_code(mentions.rest)[0])
    }
    topics = tuple(word for word, keys in subjects.items() if not any(key in grounded for key in keys))
    # One new word among many known ones is a turn of phrase, not a new subject.
    if len(topics) == 1 and len(subjects) > 4:
        topics = ()
    if not topics and not any(new.values()):
        return None
    keys = frozenset(f"{kind}:{name}" for kind, names in new.items() for name in names)
    keys = keys.union(*(subjects[word] for word in topics))
    return HorizontalShift(new["file"], new["symbol"], new["note"], new["entity"], topics, keys)


def _resolve_files(written: Sequence[str], project_files: Iterable[str]) -> Sequence[str]:
    """A bare or partial name becomes the paths that end in it. A path that is not there may be about to be made."""
    if not written:
        return ()
    names = [posixpath.normpath(name) for name in written]
    namesakes: dict[str, list[str]] = {posixpath.basename(name).lower(): [] for name in names}
    for path in project_files:
        if (paths := namesakes.get(path.rpartition("/")[2].lower())) is not None:
            paths.append(path)
    found = (path for name in names for path in _meant_by(name, namesakes[posixpath.basename(name).lower()]))
    return list(dict.fromkeys(found))


def _meant_by(name: str, namesakes: Sequence[str]) -> Sequence[str]:
    if name in namesakes:
        return [name]
    if name.startswith(("/", "../")) or name[1:2] == ":":
        return sorted((path for path in namesakes if name.endswith(f"/{path}")), key=len)[-1:]
    return [path for path in namesakes if f"/{path}".lower().endswith(f"/{name}".lower())][:MAX_NAMESAKES] or [name]


def _find_entities(text: str, entities: Iterable[str]) -> Sequence[str]:
    row = [stems(word) for word in _name_words(text)]
    places: dict[str, list[int]] = {}
    for position, forms in enumerate(row):
        for stem in forms:
            places.setdefault(stem, []).append(position)
    beginnings = {stem[:2] for stem in places} | {stem for stem in places if len(stem) == 1}

    def occurs(name: str) -> bool:
        start = name[:2].casefold().replace("ё", "е")
        if start not in beginnings and start[:1] not in beginnings:
            return False
        wanted = [stems(word) for word in _name_words(name)]
        starts = {position for forms in wanted[:1] for stem in forms for position in places.get(stem, ())}
        return any(
            at + len(wanted) <= len(row) and all(one & other for one, other in zip(wanted, row[at:], strict=False))
            for at in starts
        )

    return list(filter(occurs, entities))


def _name_words(text: str) -> list[str]:
    """`OrderLine`, `order_line` and "order lines" come out alike."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))


def _subject_words(prose: str) -> Iterator[str]:
    """The words that could name a subject. Chinese has no spaces, so there they are pairs of characters."""
    row = words(prose)
    abbreviations = {found.lower() for found in _ABBREVIATION.findall(prose)}
    for match in longest(find(row, _ROUTINE), _ROUTINE):
        row[match.start : match.end] = "," * (match.end - match.start)
    for chinese, run in groupby(row, key=is_chinese):
        if chinese:
            yield from map("".join, pairwise(run))
        else:
            yield from (word for word in run if word in abbreviations or (len(word) > 2 and not word[0].isdigit()))
