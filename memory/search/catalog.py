"""Indexed lookups of notes, names and links, which notes a query may return, and how far each is trusted."""

import sqlite3
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from msgspec import json, msgpack
from msgspec.structs import replace

from groundwire.base.header import Problem
from groundwire.memory.notes.note import Note, Origin, Status, Verification, has_expired, name_key, reference_keys
from groundwire.memory.search.database import read_meta

_IN_LIST = "IN (SELECT value FROM json_each(?))"
_NOTES = msgpack.Decoder(Note)
_ORIGINS = ("vault", "adopted", "spec")

_STATUS = {"active": 1.0, "draft": 0.9, "superseded": 0.85, "deprecated": 0.8, "archived": 0.8}
_VERIFICATION = {"single-source": 1.0, "corroborated": 1.04, "confirmed": 1.08}
_EXPIRED = 0.6
_INDEX_PAGE = 0.5
_FRESHNESS = 0.04
_HALF_LIFE_DAYS = 365
_FEEDBACK = 0.2


class Filters(NamedTuple):
    """A note must have one of the `types`, `statuses` and `hook_kinds` that are given, and every tag.

    `current` admits active notes and proposed records. `grounding` leaves out tasks, indexes and the rules.
    """

    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    hook_kinds: tuple[str, ...] = ()
    current: bool = False
    grounding: bool = False

    def sql(self, *, or_replaced: bool = False) -> tuple[str, list[str]]:
        """A condition on the `notes` table, and its parameters. `or_replaced` adds notes that lead to a successor."""
        status = [("(status = 'active' OR status = 'draft' AND origin != 'vault')", None)] if self.current else []
        conditions: list[tuple[str, str | None]] = [*status]
        if self.statuses:
            conditions.append((f"status {_IN_LIST}", as_list(self.statuses)))
        if or_replaced:
            conditions = [(f"({sql} OR key IN (SELECT old FROM successions))", value) for sql, value in conditions]
        if self.types:
            conditions.append((f"notes.type {_IN_LIST}", as_list(self.types)))
        if self.grounding:
            conditions.append(("grounds", None))
        facets = [("tag", (tag,)) for tag in self.tags] + ([("hook", self.hook_kinds)] if self.hook_kinds else [])
        for kind, values in facets:
            having = f"key IN (SELECT note FROM facets WHERE kind = '{kind}' AND facets.value {_IN_LIST})"
            conditions.append((having, as_list([name_key(value) for value in values])))
        return " AND ".join(sql for sql, _ in conditions) or "1", [value for _, value in conditions if value]


def as_list(values: object) -> str:
    """A collection as one SQL parameter for `json_each`, so that its length meets no limit."""
    return json.encode(values).decode()


class Card(NamedTuple):
    """As much of a note as ranking needs. `status` allows for a successor's claim."""

    key: int
    id: str
    path: str
    origin: Origin
    type: str
    status: Status
    verification: Verification
    dated: str
    expires: str
    critical: bool


class Edge(NamedTuple):
    """A link as seen from one of its ends. `type` is a link type, `mentions`, `superseded_by` or `merge_into`."""

    type: str
    other: Card
    outgoing: bool


class Sizes(NamedTuple):
    """How many notes there are, and how many terms each field holds in all."""

    notes: int = 0
    head: int = 0
    gist: int = 0
    body: int = 0


CARD = ", ".join(f"notes.{name}" for name in Card._fields)


class Catalog:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def sizes(self) -> Sizes:
        stored = read_meta(self.connection, "sizes")
        return msgpack.decode(stored, type=Sizes) if stored else Sizes()

    def note(self, key: int) -> Note:
        return self.notes([key])[0]

    def notes(self, keys: Sequence[int]) -> list[Note]:
        """In the order of `keys`, each with the id, status and amendments that the other notes give it."""
        rows = self.connection.execute(
            "SELECT key, content, id, status, key IN (SELECT old FROM amendments)"
            f" FROM notes JOIN records ON key = note WHERE key {_IN_LIST}",
            (as_list(keys),),
        )
        found = {row[0]: self._settled(*row) for row in rows}
        return [found[key] for key in keys]

    def cards(self, keys: Collection[int], filters: Filters) -> list[Card]:
        condition, values = filters.sql()
        return self._cards(
            f"notes WHERE key IN (SELECT value FROM json_each(?)) AND {condition}", as_list(list(keys)), *values
        )

    def page(self, filters: Filters, offset: int, limit: int, *, after: str = "") -> list[Card]:
        """Notes in the order of their paths."""
        condition, values = filters.sql()
        source = f"notes WHERE path > ? AND {condition} ORDER BY path LIMIT ? OFFSET ?"
        return self._cards(source, after, *values, limit, offset)

    def newest(self, filters: Filters, offset: int, limit: int) -> list[Card]:
        condition, values = filters.sql()
        return self._cards(
            f"notes WHERE {condition} ORDER BY dated DESC, path LIMIT ? OFFSET ?", *values, limit, offset
        )

    def count(self, filters: Filters) -> int:
        condition, values = filters.sql()
        return int(self.connection.execute(f"SELECT count(*) FROM notes WHERE {condition}", values).fetchone()[0])

    def critical(self) -> list[Card]:
        return self._cards("notes WHERE critical AND status = 'active' AND origin != 'spec' AND grounds ORDER BY path")

    def named(self, reference: str, *, near: str = "") -> list[Card]:
        """The notes that a reference may mean. An id comes first, then the folder of `near`, then an active note."""
        folder = near.rpartition("/")[0]

        def rank(row: tuple[int, Card]) -> tuple[object, ...]:
            precedence, card = row
            elsewhere = card.path.rpartition("/")[0] != folder
            standing = (card.status not in ("active", "draft"), card.status == "draft")
            return precedence, card.id != reference, elsewhere, standing, _ORIGINS.index(card.origin), card.path

        for name in reference_keys(reference.encode(errors="replace").decode()):
            query = f"SELECT precedence, {CARD} FROM names JOIN notes ON key = note WHERE name = ?"
            if rows := [(row[0], Card(*row[1:])) for row in self.connection.execute(query, (name,))]:
                return [card for _, card in sorted(rows, key=rank)]
        return []

    def successors(self, key: int) -> list[Card]:
        return self._cards("successions JOIN notes ON key = new WHERE old = ? ORDER BY path", key)

    def links_from(self, card: Card, limit: int = -1) -> list[Edge]:
        """Typed links come before mentions."""
        rows = self.connection.execute(
            "SELECT DISTINCT type, reference FROM links WHERE note = ? ORDER BY type = 'mentions' LIMIT ?",
            (card.key, limit),
        ).fetchall()
        targets = ((kind, self._target(reference, card)) for kind, reference in rows)
        return list(dict.fromkeys(Edge(kind, target, True) for kind, target in targets if target))

    def links_to(self, card: Card, limit: int = -1) -> list[Edge]:
        rows = self.connection.execute(
            f"SELECT DISTINCT links.type, reference, {CARD} FROM names CROSS JOIN links USING (name)"
            " CROSS JOIN notes ON key = links.note WHERE names.note = ? LIMIT ?",
            (card.key, limit),
        ).fetchall()
        sources = ((kind, reference, Card(*rest)) for kind, reference, *rest in rows)
        edges = (Edge(kind, source, False) for kind, name, source in sources if self._target(name, source) == card)
        return list(dict.fromkeys(edges))

    def entities(self) -> dict[str, tuple[str, ...]]:
        rows = self.connection.execute(
            "SELECT value, json_group_array(id) FROM facets CROSS JOIN notes ON key = note"
            " WHERE kind = 'entity' AND status IN ('active', 'draft') AND grounds GROUP BY value"
        )
        return {name: json.decode(ids, type=tuple[str, ...]) for name, ids in rows}

    def problems(self) -> list[Problem]:
        rows = self.connection.execute("SELECT path, line, message, field FROM problems ORDER BY path, line")
        return [Problem(*row) for row in rows]

    def _settled(self, key: int, content: bytes, note_id: str, status: Status, is_amended: bool) -> Note:
        note = _NOTES.decode(zlib.decompress(content))
        successors = note.superseded_by if status == note.status else tuple(card.id for card in self.successors(key))
        amending = "amendments JOIN notes ON key = new WHERE old = ? AND status = 'active' ORDER BY path"
        amended_by = tuple(card.id for card in self._cards(amending, key)) if is_amended else ()
        return replace(note, id=note_id, status=status, superseded_by=successors, amended_by=amended_by)

    def _target(self, reference: str, source: Card) -> Card | None:
        """A note that names its own id, as records do in their heading, links to nothing."""
        found = self.named(reference, near=source.path)
        return next((card for card in found if card.key != source.key), None)

    def _cards(self, source: str, *values: object) -> list[Card]:
        return [Card(*row) for row in self.connection.execute(f"SELECT {CARD} FROM {source}", values)]


class Standing(NamedTuple):
    """How far a note is to be trusted. It settles near ties, and never outweighs a clearly better match."""

    factor: float
    remarks: tuple[str, ...]


def standing(card: Card, today: date, corrected: int = 0) -> Standing:
    """`corrected` counts how often a person put the note right."""
    factor = _STATUS[card.status] * _VERIFICATION[card.verification] * (_INDEX_PAGE if card.type == "index" else 1)
    factor *= 1 + _FRESHNESS * _freshness(card.dated, today)
    factor *= 1 - _FEEDBACK * 2 * corrected / (2 * corrected + 3)
    expired = has_expired(card.expires, today)
    remarks = {
        f"expired on {card.expires}": expired,
        f"corrected {corrected}×": corrected > 0,
    }
    return Standing(factor * (_EXPIRED if expired else 1), tuple(remark for remark, holds in remarks.items() if holds))


def _freshness(dated: str, today: date) -> float:
    """1 for a note of today, falling towards 0 with age. An undated note counts as a year old."""
    days = _HALF_LIFE_DAYS
    with suppress(ValueError):
        days = max((today - date.fromisoformat(dated[:10])).days, 0)
    return float(0.5 ** (days / _HALF_LIFE_DAYS))
