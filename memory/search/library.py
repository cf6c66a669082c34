"""The reading side of the memory: every front looks notes up and searches them through `Library`."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import msgpack

from groundwire.base.errors import UsageError
from groundwire.base.header import Problem
from groundwire.memory.anchors import Anchor, clean_path, read_anchor
from groundwire.memory.codebase import Codebase
from groundwire.memory.notes.note import Note
from groundwire.memory.search.anchored import file_ties
from groundwire.memory.search.catalog import Card, Catalog, Filters, as_list
from groundwire.memory.search.index import Index
from groundwire.memory.settings import MemorySettings

if TYPE_CHECKING:
    from groundwire.memory.notes.clause import Clause
    from groundwire.memory.search.edits import Raised

_BATCH = 500


class Hit(NamedTuple):
    """Scores compare the hits of one search only."""

    note: Note
    score: float
    reasons: tuple[str, ...]


class Excerpt(NamedTuple):
    """`text` starts with `[[id]] title`."""

    note: Note
    text: str
    reasons: tuple[str, ...]


class Relation(NamedTuple):
    """A link between a note and `note`. `type` is a link type, `mentions`, `superseded_by` or `merge_into`."""

    type: str
    note: Note
    outgoing: bool


class Library:
    """The vault, the adopted records and the specs of one project.

    The first read checks the files for changes. Call `refresh` to see later ones. A note that an active successor
    replaces is returned as superseded, whatever its own file says. Threads may share a library, and take turns.
    """

    def __init__(self, root: Path, settings: MemorySettings) -> None:
        self.root = root
        self.settings = settings
        self._index = Index(root.absolute(), settings.sources)
        self._code = Codebase(root)

    def refresh(self) -> None:
        self._index.expire()
        self._code = Codebase(self.root)
        self._index.read(Catalog.sizes)

    def skip_scan(self, unchanged_since: Callable[[int, Sequence[str], int], bool]) -> None:
        """Answer from the index as it is until the next `refresh`, if nothing has changed.

        `unchanged_since` gets the time of the last scan in ns, the folders that it read, and the number of notes.
        """
        self._index.skip_scan(unchanged_since)

    def close(self) -> None:
        """Release the index's file. A later read opens it again."""
        self._index.close()

    @property
    def problems(self) -> list[Problem]:
        """What is wrong with the files. None of it hides another note."""
        return self._index.read(Catalog.problems) + self._index.scan_problems

    def search(
        self,
        query: str = "",
        *,
        anchors: Iterable[str] = (),
        limit: int = 5,
        include_all: bool = False,
        types: Iterable[str] = (),
        tags: Iterable[str] = (),
        statuses: Iterable[str] = (),
        hook_kinds: Iterable[str] = (),
    ) -> list[Hit]:
        """The relevant notes, best first. With filters alone, the newest notes that pass them.

        Active notes and proposed records are searched, unless `include_all` or `statuses` says otherwise.
        """
        from groundwire.memory.search.retrieval import retrieve

        filters = Filters(tuple(types), tuple(tags), tuple(statuses), tuple(hook_kinds))
        filters = filters._replace(current=not (include_all or filters.statuses))
        wanted = [self._anchor(uri) for uri in anchors]

        def ask(catalog: Catalog) -> list[Hit]:
            if not query.strip() and not wanted:
                cards = catalog.newest(filters, 0, limit)
                return [Hit(catalog.note(card.key), 1.0, ("passes the filters",)) for card in cards]
            found = retrieve(catalog, self.root, query, wanted, filters, limit)[:limit]
            return [Hit(catalog.note(each.card.key), each.score, each.reasons) for each in found]

        return self._index.read(ask, history=any(anchor.path for anchor in wanted))

    def recall(
        self,
        text: str = "",
        *,
        files: Iterable[str] = (),
        anchors: Iterable[str] = (),
        exclude: Iterable[str] = (),
        limit: int = 5,
        tokens: int = 1000,
        eager: bool = False,
    ) -> list[Excerpt]:
        """Grounding: the notes and specs that clearly bear on the work, compressed. Often there are none.

        Critical notes that govern `files` come first and are never left out, even past `limit` and `tokens`.
        The ids in `exclude` were shown before: they are left out, and weaker matches do not take their place.
        `eager` lets near misses in. It suits the start of a task, where a missed note costs more than a spare one.
        """
        from groundwire.memory.search.excerpts import excerpts
        from groundwire.memory.search.retrieval import GROUNDING, retrieve, select
        from groundwire.memory.search.terms import terms

        wanted = [Anchor("file", self._relative(path)) for path in files]
        for uri in anchors:
            with suppress(UsageError):  # These are guessed from prose, so a bad one is nobody's mistake.
                wanted.append(self._anchor(uri))
        shown = set(exclude)

        def ask(catalog: Catalog) -> list[Excerpt]:
            found = select(retrieve(catalog, self.root, text, wanted, GROUNDING, limit, eager=eager), shown, limit)
            notes = [catalog.note(each.card.key) for each in found]
            texts = excerpts(notes, tokens, set(terms(text[:2000])), required=sum(each.pinned for each in found))
            return [Excerpt(note, short, each.reasons) for note, short, each in zip(notes, texts, found, strict=False)]

        return self._index.read(ask, history=any(anchor.path for anchor in wanted))

    def for_edits(self, edits: Mapping[str, str], task: str = "") -> "list[Raised]":
        """The notes that hold or inform `edits`, which map each path to the text that is added to it."""
        from groundwire.memory.search.edits import rank_for_edits

        added = {self._relative(path): text.encode(errors="replace").decode() for path, text in edits.items()}
        task = task.encode(errors="replace").decode()
        return self._index.read(lambda catalog: rank_for_edits(catalog, Codebase(self.root), added, task), history=True)

    def governing(self, path: str) -> list[Note]:
        """The active notes whose anchors, or the paths and symbols that their text names, cover a file.

        Critical notes come first, then the more exact anchors. Specs, tasks, comments and history govern nothing.
        """

        def ask(catalog: Catalog) -> list[Note]:
            ties = file_ties(catalog, Codebase(self.root), self._relative(path))
            strengths = {tie.key: tie.strength for tie in sorted(ties, key=lambda tie: tie.strength)}
            cards = catalog.cards(strengths, Filters(statuses=("active",), grounding=True))
            cards.sort(key=lambda card: (not card.critical, -strengths[card.key], card.path))
            return [catalog.note(card.key) for card in cards if card.origin != "spec"]

        return self._index.read(ask)

    def get(self, reference: str) -> Note | None:
        """The note that an id, alias, title, path or record number names. `#heading` and `|label` are ignored."""
        return self._index.read(lambda catalog: next((catalog.note(c.key) for c in catalog.named(reference)), None))

    def clauses(self, note: Note) -> "tuple[Clause, ...]":
        """What can be quoted of a note, as the index read it. Empty if the note is gone."""
        from groundwire.memory.notes.clause import Clause

        def ask(catalog: Catalog) -> tuple[Clause, ...]:
            query = "SELECT content FROM clauses JOIN notes ON key = note WHERE path = ?"
            row = catalog.connection.execute(query, (note.path,)).fetchone()
            return msgpack.decode(zlib.decompress(row[0]), type=tuple[Clause, ...]) if row else ()

        return self._index.read(ask)

    def terms(self) -> dict[str, str]:
        """The search terms of each note's text, by its path."""
        query = "SELECT path, substr(body, length(head) + 1) FROM texts JOIN notes ON key = note"
        return self._index.read(lambda catalog: dict(catalog.connection.execute(query)))

    def census(self, by: Literal["origin", "type", "status", "verification", "month"]) -> dict[str, int]:
        """How many notes, specs aside, have each value. `month` is when a note was created, and may be empty."""
        query = f"SELECT {by}, count(*) FROM notes WHERE origin != 'spec' GROUP BY 1 ORDER BY min(path)"
        return self._index.read(lambda catalog: dict(catalog.connection.execute(query)))

    def decided_files(self, notes: Iterable[Note]) -> list[tuple[str, str]]:
        """A note's path, and a file that its decision names and its anchors do not."""
        query = (
            "SELECT path, target FROM notes JOIN anchors ON key = note"
            " WHERE kind = 'file' AND source = 'decision' AND path IN (SELECT value FROM json_each(?))"
        )
        paths = as_list([note.path for note in notes])
        return self._index.read(lambda catalog: catalog.connection.execute(query, (paths,)).fetchall())

    def why_skipped(self, reference: str) -> Problem | None:
        """What is wrong with the file that a path, file name or stem names, for when `get` finds no note."""
        names = ((problem, Path(problem.path)) for problem in self.problems)
        return next((problem for problem, path in names if reference in (problem.path, path.name, path.stem)), None)

    def all_named(self, reference: str) -> list[Note]:
        """Every note that `reference` may mean, with the choice of `get` first."""
        return self._load(lambda catalog: catalog.named(reference))

    def notes(self) -> Iterator[Note]:
        """Every note and spec in the order of their paths, a batch in memory at a time."""
        last = ""
        while batch := self._load(partial(Catalog.page, filters=Filters(), offset=0, limit=_BATCH, after=last)):
            yield from batch
            last = batch[-1].path

    def browse(
        self,
        offset: int = 0,
        limit: int = 50,
        *,
        types: Sequence[str] = (),
        tags: Sequence[str] = (),
        statuses: Sequence[str] = (),
        hook_kinds: Sequence[str] = (),
        newest: bool = False,
    ) -> list[Note]:
        """A page of notes of any status, in the order of their paths, or with the `newest` first."""
        filters = Filters(tuple(types), tuple(tags), tuple(statuses), tuple(hook_kinds))
        return self._load(
            partial(Catalog.newest if newest else Catalog.page, filters=filters, offset=offset, limit=limit)
        )

    def count(
        self,
        *,
        types: Sequence[str] = (),
        tags: Sequence[str] = (),
        statuses: Sequence[str] = (),
        hook_kinds: Sequence[str] = (),
    ) -> int:
        filters = Filters(tuple(types), tuple(tags), tuple(statuses), tuple(hook_kinds))
        return self._index.read(lambda catalog: catalog.count(filters))

    def relations(self, reference: str) -> list[Relation]:
        """A note's links that lead to a note, then the links to it."""

        def ask(catalog: Catalog) -> list[Relation]:
            cards = catalog.named(reference)[:1]
            edges = [edge for card in cards for edge in catalog.links_from(card) + catalog.links_to(card)]
            return [Relation(edge.type, catalog.note(edge.other.key), edge.outgoing) for edge in edges]

        return self._index.read(ask)

    def backlinks(self, reference: str) -> list[Note]:
        """The notes that link to a note or mention it."""
        return list({link.note.path: link.note for link in self.relations(reference) if not link.outgoing}.values())

    def critical(self) -> list[Note]:
        """The active notes that have invariants or checks."""
        return self._load(Catalog.critical)

    def guiding(self, limit: int) -> list[Note]:
        """The active and proposed notes, without tasks, indexes and the rules, in the order of their paths."""
        return self._load(lambda catalog: catalog.page(Filters(current=True, grounding=True), 0, limit))

    def entities(self) -> dict[str, tuple[str, ...]]:
        """The names of `entity:` anchors and the titles and aliases of entity notes, each with its notes' ids."""
        return self._index.read(Catalog.entities)

    def inferred_anchors(self, note: Note) -> dict[str, str]:
        """The files that a note is tied to without declaring it, each with its source: text, comment or history."""
        from groundwire.memory.search.anchored import infer_anchors

        return self._index.read(lambda catalog: infer_anchors(catalog, self._code, note), history=True)

    def _load(self, find: Callable[[Catalog], Sequence[Card]]) -> list[Note]:
        return self._index.read(lambda catalog: catalog.notes([card.key for card in find(catalog)]))

    def _anchor(self, uri: str) -> Anchor:
        return read_anchor(uri.replace(f"{self.root}/", "", 1))

    def _relative(self, path: str) -> str:
        return clean_path(os.path.relpath(path, self.root) if path.startswith("/") else path)
