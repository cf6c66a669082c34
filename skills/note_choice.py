"""Which notes a model is shown unasked. The track, the conversation, hooks and the middleware all ask here.

A hook before an edit must start in a blink, so what only a text needs is imported where it is used.
"""

import os
import posixpath
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from groundwire.base.errors import GroundwireError
from groundwire.memory.notes.note import Note
from groundwire.memory.search.library import Library

if TYPE_CHECKING:
    from groundwire.memory.notes.clause import Clause
    from groundwire.modes.shifts.horizontal import HorizontalShift

MAX_NOTES = 5
"""Notes that are shown at a time."""
MAX_TOKENS = 1_000
"""Tokens that those notes share."""
EXCERPT_TOKENS = 250
MAX_INFERRED = 3
"""Notes that can hold one edit by an inferred tie."""
MAX_INFORMING = 2
INFORMING_TOKENS = 100
MAX_AMENDMENTS = 2
MAX_TITLES = 200
TITLE_TOKENS = 3_000

_LONGEST_TITLE = 100


class Chosen(NamedTuple):
    """A note that `holds` stops the edit until it is read, and any other only informs. `reason` says why it was raised.

    It `waits` if it holds and has not been read. `clause` bans what the edit writes. The rest is for `text`.
    """

    note: Note
    holds: bool = False
    reason: str = ""
    waits: bool = False
    clause: str = ""
    matter: str = ""
    tokens: int = EXCERPT_TOKENS
    sent: Container[int] = ()
    indexed: "tuple[Clause, ...]" = ()

    @property
    def clauses(self) -> "tuple[Clause, ...]":
        if self.indexed:
            return self.indexed
        from groundwire.memory.notes.clauses import clauses_of, quotable

        return quotable(self.note, clauses_of(self.note))

    @property
    def text(self) -> str:
        """`[[id]] title`, the reason, and the clauses that are nearest to the matter and were not sent before."""
        from groundwire.memory.search.quoting import quote

        return quote(self.note, self.clauses, self.tokens, self.matter, self.reason, self.sent, self.clause)


def choose_notes(
    library: Library,
    text: str = "",
    *,
    files: Sequence[str] = (),
    edits: Mapping[str, str] = MappingProxyType({}),
    task: str = "",
    held: Container[str] = (),
    sent: Container[int] = (),
    at_once: int | None = MAX_INFERRED,
    named: "HorizontalShift | None" = None,
    exclude: Iterable[str] = (),
    eager: bool = False,
    limit: int = MAX_NOTES,
    tokens: int = MAX_TOKENS,
) -> list[Chosen]:
    """The notes that hold or inform `edits`, then the few that bear on `files`, on `text` and on what it names.

    `edits` maps each path to the text that is added to it, and `task` says what for. Of the notes that hold without
    a declared anchor, `at_once` are returned, besides those that already `held`. The rest come with a later edit.
    The notes in `exclude` are in view, so they inform no more, and `sent` has the keys of the clauses in view.
    Each note is followed by its amendments.
    `named` saves the search for names where a caller has made it. The rest is as for `Library.recall`.
    """
    shown = set(exclude)
    chosen = list(_for_edits(library, edits, task, held, sent, shown, at_once)) if edits else []
    if text.strip() or files:
        if named := named or (names_in(library, text) if text else None):
            files = list(dict.fromkeys([*files, *named.files]))
        anchors, known = named.name_anchors if named else [], [*shown, *(each.note.id for each in chosen)]
        found = library.recall(
            text, files=files, anchors=anchors, exclude=known, limit=limit, tokens=tokens, eager=eager
        )
        matter, share = "\n".join([*files, text]), min(tokens // max(len(found), 1), EXCERPT_TOKENS)
        chosen += (
            Chosen(each.note, reason=_worded(each.reasons[0]), matter=matter, tokens=share, sent=sent) for each in found
        )
    return with_amendments(library, chosen, held, shown)


def _worded(reason: str) -> str:
    return f"its words match ({reason})" if reason.startswith(("title or labels:", "text:")) else reason


def _for_edits(
    library: Library,
    edits: Mapping[str, str],
    task: str,
    held: Container[str],
    sent: Container[int],
    shown: Container[str],
    at_once: int | None,
) -> Iterator[Chosen]:
    inferred = informing = 0
    for each in library.for_edits(edits, task):
        holds, is_read = each.grip != "informs", each.card.id in held
        informing += not holds
        # A note in view keeps its place, so that weaker ones do not follow it edit after edit.
        if not holds and ((informing > MAX_INFORMING and not each.is_custom) or each.card.id in shown):
            continue
        if each.grip == "inferred" and not is_read and inferred == at_once:
            continue
        if note := library.get(each.card.path):
            waits = holds and not (is_read and _was_sent(note, each.clause, sent))
            inferred += waits and each.grip == "inferred" and inferred != at_once
            matter = "\n".join([each.path, task, edits.get(each.path, "")])
            size = EXCERPT_TOKENS if holds else INFORMING_TOKENS
            yield Chosen(note, holds, each.reason, waits, each.clause, matter, size, sent)


def _was_sent(note: Note, clause: str, sent: Container[int]) -> bool:
    """A note that held before holds again for a ban that did not fit then."""
    if not clause:
        return True
    from groundwire.memory.search.quoting import clause_key

    return clause_key(note, clause) in sent


def with_amendments(
    library: Library, chosen: Sequence[Chosen], held: Container[str], shown: Container[str]
) -> list[Chosen]:
    found: dict[str, Chosen] = {}
    holding = {each.note.id for each in chosen if each.holds}
    for each in chosen:
        found.setdefault(each.note.id, each)
        for note in filter(None, map(library.get, each.note.amended_by[-MAX_AMENDMENTS:])):
            holds = each.holds and note.status == "active"
            if note.id not in holding and not note.retired and (holds or note.id not in shown):
                reason, waits = f"it amends {each.note.id}", holds and note.id not in held
                found.setdefault(note.id, each._replace(note=note, holds=holds, reason=reason, waits=waits, clause=""))
    return [each._replace(indexed=library.clauses(each.note)) for each in found.values()]


def sent_with(notes: Iterable[Chosen], text: str) -> set[int]:
    """The keys of the clauses of `notes` that `text` brings into a context, for `choose_notes` to leave out."""
    from groundwire.memory.search.quoting import clauses_in

    return {key for each in notes for key in clauses_in(each.note, each.clauses, text)}


def titles_of(library: Library, exclude: Container[str] = ()) -> list[str]:
    """A line for each note that may bind, for a model to choose from. Empty where they would not all fit."""
    from groundwire.memory.search.excerpts import count_tokens

    notes = library.guiding(MAX_TITLES + 1)
    lines = [f"{note.id}: {note.title[:_LONGEST_TITLE]}" for note in notes if note.id not in exclude]
    return lines if len(notes) <= MAX_TITLES and count_tokens("\n".join(lines)) <= TITLE_TOKENS else []


def names_in(library: Library, text: str, grounded: Container[str] = ()) -> "HorizontalShift | None":
    """The project's files, the symbols, the entities and the topics that `text` names, but for those `grounded`."""
    from groundwire.modes.shifts.horizontal import MAX_CHARACTERS, find_mentions, horizontal_shift
    from groundwire.modes.shifts.words import clipped

    files = _namesakes(library.root, find_mentions(clipped(text, MAX_CHARACTERS)).files)
    return horizontal_shift(text, grounded, files=files, entities=library.entities())


def _namesakes(root: Path, written: Sequence[str]) -> Iterator[str]:
    """Listing the project is slow, and needed only to complete a bare or partial name."""
    if all("/" in path and os.path.isfile(root / path) for path in written):  # noqa: PTH113  It never raises.
        yield from written
        return
    from groundwire.base.git import Git

    names = {posixpath.basename(posixpath.normpath(path)) for path in written}
    # Git folds the case of ASCII letters only, so every other character becomes a wildcard.
    patterns = [f":(icase)*{re.sub(r'[^A-Za-z0-9._-]+', '*', name)}" for name in names]
    git = Git(root).with_env(GIT_LITERAL_PATHSPECS="0")
    try:
        yield from git.files("--", *patterns)
    except GroundwireError:
        return  # Outside a repository, a path counts as it was written.
