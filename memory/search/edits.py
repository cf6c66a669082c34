"""Rank the notes for an edit by what is written, what for and where, and tell which of them hold it."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from groundwire.memory.anchors import Anchor
from groundwire.memory.codebase import Codebase
from groundwire.memory.search.anchored import Tie, custom_of, ties_to
from groundwire.memory.search.banned import ban_ties
from groundwire.memory.search.catalog import Card, Catalog, Filters
from groundwire.memory.search.fulltext import Nearness, weigh_texts

Grip = Literal[
    # A `file:` or `symbol:` anchor covers the file. The note always holds the edit.
    "declared",
    # The decision names the file, a comment in the file cites the note (`# see ADR-12`), or the edit uses a name that
    # the note bans. This is a guess, so the note holds only if it ranks well against the edit.
    "inferred",
    # The tie is weaker: an `entity:` anchor, a name in the note's text, or a commit that cites the note. The note may
    # be shown, and holds nothing.
    "informs",
]

# In a sweep, the words of this many files are weighed, and the others go by their ties.
_FILES_WEIGHED = 12
_TIES_WEIGHED = 30
_LONGEST_TASK = 500
_LONGEST_EDIT = 4_000
# What the task, the added text and the file's name count, and then the strongest tie.
_WEIGHTS, _TIE = (1.0, 1.0, 0.3), 0.3
# An edit of so few words does not tell what it is about.
_FEW_WORDS = 5
_RIVALS = 3
# `retries = 3` has nothing to do with the third record.
_NUMBER = re.compile(r"(?<![\w-])(?<!ADR )\d{1,2}\b")
_UNRELATED = Nearness(0.0, False)
_FILTERS = Filters(statuses=("active", "draft"), grounding=True)


class Raised(NamedTuple):
    """`clause` is the one that bans what the edit writes, if that is why the note was raised.

    A note that `is_custom` is the one that the file's folder keeps to, however far its words are from the edit.
    """

    card: Card
    path: str
    score: float
    grip: Grip
    reason: str
    clause: str = ""
    is_custom: bool = False


def rank_for_edits(catalog: Catalog, code: Codebase, edits: Mapping[str, str], task: str) -> list[Raised]:
    """Each note once, for the file that it bears on most. Those that hold come first, the critical ones leading."""
    found = [
        each
        for place, (path, added) in enumerate(edits.items())
        for each in _for_file(catalog, code, path, added, task if place < _FILES_WEIGHED else None)
    ]
    best: dict[int, Raised] = {}
    for each in sorted(found, key=_order):
        first = best.setdefault(each.card.key, each)
        if each.clause and not first.clause:
            best[each.card.key] = each._replace(grip=first.grip)
    return list(best.values())


def _order(each: Raised) -> tuple[object, ...]:
    is_critical = each.card.critical and each.grip != "informs"
    return (
        each.grip == "informs",
        not is_critical,
        each.grip != "declared",
        not each.clause,
        -each.score,
        each.card.path,
    )


def _for_file(catalog: Catalog, code: Codebase, path: str, added: str, task: str | None) -> Iterator[Raised]:
    tied: dict[int, list[Tie]] = {}
    custom = custom_of(catalog, code, path)
    ties = [*ban_ties(catalog, code, path, added), *ties_to(catalog, code, Anchor("file", path)), *custom]
    for tie in sorted(ties, key=lambda tie: (not tie.holds, not tie.clause, -tie.strength)):
        tied.setdefault(tie.key, []).append(tie)
    words = {} if task is None else _by_words(catalog, path, added, task, list(tied)[:_TIES_WEIGHED])
    cards = catalog.cards(tied.keys() | words.keys(), _FILTERS)
    holding = {card.key for card in cards if _may_hold(card) and card.key in tied and tied[card.key][0].holds}
    rivals = [words[card.key] for card in cards if card.key in words and card.key not in holding]
    bar = _bar(rivals) if len(added.split()) > _FEW_WORDS else 0.0
    for card in cards:
        own, nearness = tied.get(card.key, []), words.get(card.key, _UNRELATED)
        if not own:
            if nearness.is_near:
                yield Raised(card, path, nearness.share, "informs", "its words are near to the edit and the task")
            continue
        grip: Grip = "informs"
        if card.key in holding and any(tie.holds and tie.source in ("declared", "symbol") for tie in own):
            grip = "declared"
        elif card.key in holding and (own[0].clause or card.critical or nearness.share >= bar):
            grip = "inferred"
        score = nearness.share + _TIE * max(tie.strength for tie in own)
        clause = own[0].clause if grip != "informs" else ""
        yield Raised(card, path, score, grip, own[0].reason, clause, any(tie in custom for tie in own))


def _may_hold(card: Card) -> bool:
    return card.status == "active" and card.origin != "spec"


def _bar(rivals: Sequence[Nearness]) -> float:
    """A name or a citation says where a note applies, and the words say whether this edit is such a case.

    It is not, if a note with no such tie is nearer and is itself relevant, or if several are nearer.
    """
    shares = sorted((each.share for each in rivals), reverse=True)
    return max([0.0, *shares[_RIVALS - 1 : _RIVALS], *(each.share for each in rivals if each.is_near)])


def _by_words(catalog: Catalog, path: str, added: str, task: str, tied: Sequence[int]) -> dict[int, Nearness]:
    """The name of a file is too little to make a note near."""
    texts = [task[:_LONGEST_TASK], _NUMBER.sub("", added[:_LONGEST_EDIT]), posixpath.splitext(path)[0]]
    weighed = weigh_texts(catalog, texts, _FILTERS, tied)
    parts = {key: [each.get(key, _UNRELATED) for each in weighed] for one in weighed for key in one}
    totals = {
        key: sum(weight * each.share for weight, each in zip(_WEIGHTS, own, strict=True)) for key, own in parts.items()
    }
    best = max(totals.values(), default=1.0)
    return {key: Nearness(totals[key] / best, own[0].is_near or own[1].is_near) for key, own in parts.items()}
