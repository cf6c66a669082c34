"""A project's raw events, which expire and are kept apart from notes, small and free of secrets."""

import fcntl
import os
import sqlite3
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from groundwire.base.errors import Blocked, GroundwireError
from groundwire.base.records import masked
from groundwire.base.secrets import PLACEHOLDER, is_secret_name
from groundwire.base.sqlite import Schema, open_database, recovering, transaction
from groundwire.base.state import STATE_FOLDER, state_path

KEEP_DAYS = 30
"""Days that the journal keeps an event."""
MAX_EVENTS = 50_000
"""Events in the journal."""
KINDS = ("prompt", "reply", "tool", "verdict", "shift")

WAIT_SECONDS = 10

# Our own processes take turns by the folder's lock, so only another program can hold the file.
_FILE_WAIT_SECONDS = 1
_FOLDER = "journal"
_TABLES = """
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    session TEXT NOT NULL,
    text TEXT NOT NULL,
    details BLOB NOT NULL
);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX events_by_session ON events (session, id)
"""
# Safe against a kill. Only a power cut can damage the file, and no hook should wait for the disk over that.
_SCHEMA = Schema(1, _TABLES, ("synchronous = OFF", "secure_delete = ON"))

Result = TypeVar("Result")

Mask = Callable[[str], str]

TEXT_LIMIT = 2000
"""Characters that are kept of an event's text."""
DETAIL_LIMIT = 500
MAX_ENTRIES = 20
MAX_DEPTH = 3

# Longer than any key. Masking only this much around each kept end bounds the cost of a huge output.
_MARGIN = 16_000


class Event(Struct, frozen=True, kw_only=True):
    """Ids rise with time, and an expired event's id is not given again.

    | kind    | text                | details                        |
    |---------|---------------------|--------------------------------|
    | prompt  | what a person said  |                                |
    | reply   | what a model said   |                                |
    | tool    | the result          | tool, path or command, ok      |
    | verdict | what was gated      | verdict, findings, run, report |
    | shift   | what was grounded   |                                |
    """

    id: int
    at: datetime
    kind: str
    session: str
    text: str = ""
    details: dict[str, Any] = {}

    @property
    def failed(self) -> bool:
        return self.details.get("ok") is False or self.details.get("verdict", "green") != "green"


Conditions = dict[str, Sequence[object]]
Sieve = Callable[[Iterator[Event]], Iterator[Event]]


class Journal:
    """Any number of threads and processes may use one journal. Reading never creates it."""

    def __init__(self, root: Path, mask: Mask, clock: Callable[[], float] = time.time) -> None:
        self._root, self._mask, self._clock = root, mask, clock

    def record(self, kind: str, text: str = "", *, session: str, **details: object) -> int | None:
        """Store an event, trimmed and masked, and return its id. Expired events go at the same time.

        The journal is never a reason to stop work: where it cannot be written, the result is None.
        """
        content = trim_text(text, self._mask), msgspec.json.encode(trim_value(details, self._mask))

        def insert(database: sqlite3.Connection) -> int | None:
            row = (self._clock(), kind, _session_key(session), *content)
            added = database.execute("INSERT INTO events (at, kind, session, text, details) VALUES (?,?,?,?,?)", row)
            self._expire(database)
            return added.lastrowid

        try:
            return transact(self._root, insert)
        except (GroundwireError, OSError):
            return None

    def since(
        self,
        moment: datetime | None = None,
        *,
        session: str | None = None,
        kinds: Sequence[str] = (),
        limit: int = MAX_EVENTS,
    ) -> list[Event]:
        """The latest `limit` events from `moment` on, oldest first."""
        conditions = _conditions(moment, kinds)
        if session is not None:
            conditions["session = ?"] = [_session_key(session)]
        return self._select(conditions, limit)

    def get(self, ids: Sequence[int]) -> list[Event]:
        """Those of the cited events that exist, oldest first."""
        return self._select(_conditions(ids=ids), MAX_EVENTS) if ids else []

    def search(
        self,
        text: str = "",
        *,
        since: datetime | None = None,
        session: str = "",
        kinds: Sequence[str] = (),
        ids: Sequence[int] = (),
        failed: bool = False,
        limit: int = MAX_EVENTS,
    ) -> list[Event]:
        """The latest `limit` events that hold every word of `text` in any case, oldest first.

        `session` may be the start of an id. Events are masked again, as a value may have become a known secret since
        it was stored, and what is masked is not found.
        """
        conditions, words = _conditions(since, kinds, ids), fold(text).split()
        if session:
            conditions["instr(session, ?) = 1"] = [_session_key(session)]

        def sift(events: Iterator[Event]) -> Iterator[Event]:
            likely = (event for event in events if (event.failed or not failed) and _holds(event, words))
            return (event for event in map(self._masked, likely) if _holds(event, words))

        return self._select(conditions, limit, sift)

    def prune(self) -> int:
        """Erase the expired events, and say how many there were."""
        return transact(self._root, self._expire) if events_file(self._root).exists() else 0

    def _masked(self, event: Event) -> Event:
        return replace(event, text=self._mask(event.text), details=masked(event.details, self._mask))

    def _oldest_kept(self) -> float:
        return self._clock() - KEEP_DAYS * 86_400

    def _expire(self, database: sqlite3.Connection) -> int:
        old = database.execute("DELETE FROM events WHERE at < ?", [self._oldest_kept()])
        surplus = database.execute("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", [MAX_EVENTS])
        return old.rowcount + surplus.rowcount

    def _select(self, conditions: Conditions, limit: int, sift: Sieve = iter) -> list[Event]:
        if not events_file(self._root).exists():
            return []
        where = " AND ".join(["at >= ?", *conditions])
        query = f"SELECT id, at, kind, session, text, details FROM events WHERE {where} ORDER BY id DESC"
        values = [self._oldest_kept(), *(value for group in conditions.values() for value in group)]

        def read(database: sqlite3.Connection) -> list[Event]:
            with closing(database.execute(query, values)) as rows:
                return list(islice(sift(_event(*row) for row in rows), limit))

        return transact(self._root, read)[::-1]


def _conditions(moment: datetime | None = None, kinds: Sequence[str] = (), ids: Sequence[int] = ()) -> Conditions:
    conditions: Conditions = {"at >= ?": [moment.timestamp()]} if moment else {}
    for column, wanted in (("kind", kinds), ("id", ids)):
        if wanted:
            conditions[f"{column} IN (SELECT value FROM json_each(?))"] = [msgspec.json.encode(wanted).decode()]
    return conditions


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def texts_in(value: object) -> Iterator[str]:
    """The text in an event's details, without their names."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)


def _holds(event: Event, words: Sequence[str]) -> bool:
    content = fold("\n".join([event.text, *texts_in(event.details)]))
    return all(word in content for word in words)


def _session_key(session: str) -> str:
    """A session's id is not masked: it looks random, and masking would merge sessions."""
    return session[:DETAIL_LIMIT].encode(errors="replace").decode()


def _event(id: int, at: float, kind: str, session: str, text: str, details: bytes) -> Event:
    known = msgspec.json.decode(details, type=dict[str, Any])
    return Event(id=id, at=datetime.fromtimestamp(at, UTC), kind=kind, session=session, text=text, details=known)


def journal_file(root: Path, name: str) -> Path:
    """Where a file of the journal lies. Nothing is created."""
    return root / STATE_FOLDER / _FOLDER / name


def events_file(root: Path) -> Path:
    return journal_file(root, "events.sqlite")


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Create the folder and hold it. SQLite's own locks could not cover moving its file away.

    A plain `flock` ends with its process, and spares every hook the import of a locking library.
    """
    folder = state_path(root, _FOLDER)
    folder.mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        deadline = time.monotonic() + WAIT_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise Blocked(f"Another process has held {folder} for {WAIT_SECONDS} s. Let it finish, or end it.")
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def transact(root: Path, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Run `work` in one transaction. If the file proves damaged, run it again on a new one."""
    file = events_file(root)

    def attempt() -> Result:
        with closing(open_database(file, _SCHEMA, _FILE_WAIT_SECONDS)) as database, transaction(database):
            return work(database)

    with locked(root):
        return recovering(file, attempt, msgspec.DecodeError, UnicodeDecodeError)


def trim_text(text: str, mask: Mask, limit: int = TEXT_LIMIT) -> str:
    """The start and the end of `text`. It is masked before it is cut, since half a secret is not recognised."""
    reach = limit + _MARGIN
    kept = text if len(text) <= 2 * reach else f"{text[:reach]}\n{text[-reach:]}"
    kept = mask(kept.encode(errors="replace").decode().replace("\0", ""))
    if len(kept) <= limit:
        return kept
    tail = limit // 3
    return f"{kept[: limit - tail - 5]} […] {kept[-tail:]}"


def trim_value(value: object, mask: Mask, depth: int = 0) -> object:
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, Struct):
        value = asdict(value)
    if not isinstance(value, Mapping | list | tuple | set | frozenset):
        return trim_text(value.decode(errors="replace") if isinstance(value, bytes) else str(value), mask, DETAIL_LIMIT)
    if depth >= MAX_DEPTH:
        return "[…]"
    if not isinstance(value, Mapping):
        return [trim_value(entry, mask, depth + 1) for entry in islice(value, MAX_ENTRIES)]
    return {
        trim_text(str(name), mask, DETAIL_LIMIT): (
            PLACEHOLDER if isinstance(entry, str) and is_secret_name(str(name)) else trim_value(entry, mask, depth + 1)
        )
        for name, entry in islice(value.items(), MAX_ENTRIES)
    }
