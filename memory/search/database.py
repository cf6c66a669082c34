"""The index's SQLite file: a cache that is replaced whenever it is damaged, foreign or out of reach."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from zlib import crc32

from groundwire.base.sqlite import Schema, connect, prepare, version_of
from groundwire.base.state import STATE_FOLDER, state_path
from groundwire.base.version import VERSION

FILE_NAME = "index.sqlite"
# Waiting for a lock is worth a few times what it would take to build the index in memory instead.
LOCK_SECONDS = 2
_LOCK_SECONDS_FOR_A_NOTE = 0.005

_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value);
CREATE TABLE notes (
    key INTEGER PRIMARY KEY, id, path UNIQUE, origin, type, status, verification, dated, expires, critical,
    grounds, declared_status, declared_id, month
);
CREATE INDEX notes_by_id ON notes (declared_id);
CREATE INDEX notes_renamed ON notes (key) WHERE id != declared_id;
CREATE INDEX notes_critical ON notes (path) WHERE critical;
CREATE INDEX notes_retired ON notes (key) WHERE status != declared_status;
CREATE TABLE records (note INTEGER PRIMARY KEY, content);
CREATE TABLE clauses (note INTEGER PRIMARY KEY, content);
CREATE TABLE texts (note INTEGER PRIMARY KEY, head, gist, body);
CREATE VIRTUAL TABLE head_index USING fts5 (head, content=texts, content_rowid=note, tokenize=ascii);
CREATE VIRTUAL TABLE body_index USING fts5 (body, content=texts, content_rowid=note, tokenize=ascii);
INSERT INTO body_index (body_index, rank) VALUES ('hashsize', 16000000);
CREATE VIRTUAL TABLE head_terms USING fts5vocab (head_index, row);
CREATE VIRTUAL TABLE body_terms USING fts5vocab (body_index, row);
CREATE TABLE terms (term TEXT PRIMARY KEY, head, body) WITHOUT ROWID;
CREATE TABLE names (note INTEGER, name, precedence, PRIMARY KEY (note, name)) WITHOUT ROWID;
CREATE INDEX names_by_name ON names (name, precedence);
CREATE TABLE facets (note INTEGER, kind, value, PRIMARY KEY (note, kind, value)) WITHOUT ROWID;
CREATE INDEX facets_by_value ON facets (kind, value);
CREATE TABLE links (note INTEGER, type, name, reference, PRIMARY KEY (note, type, name)) WITHOUT ROWID;
CREATE INDEX links_by_name ON links (name);
CREATE INDEX links_of_succession ON links (note) WHERE type IN ('supersedes', 'superseded_by');
CREATE INDEX links_of_amendment ON links (note) WHERE type IN ('amends', 'amended_by');
CREATE TABLE amendments (old INTEGER, new INTEGER, PRIMARY KEY (old, new)) WITHOUT ROWID;
CREATE TABLE renames (new, old, PRIMARY KEY (new, old)) WITHOUT ROWID;
CREATE TABLE successions (old INTEGER, new INTEGER, PRIMARY KEY (old, new)) WITHOUT ROWID;
CREATE TABLE anchors (note INTEGER, kind, stem, target, source, PRIMARY KEY (note, kind, target)) WITHOUT ROWID;
CREATE INDEX anchors_by_stem ON anchors (kind, stem);
CREATE TABLE bans (note INTEGER, word, name, clause, places, rejects, PRIMARY KEY (note, word, name, places))
WITHOUT ROWID;
CREATE INDEX bans_by_word ON bans (word);
CREATE TABLE moves (folder, new, old, staged, PRIMARY KEY (folder, new, old)) WITHOUT ROWID;
CREATE TABLE problems (owner, path, line, message, field);
CREATE INDEX problems_by_owner ON problems (owner);
CREATE TABLE history (path, name, commit_id, cited, PRIMARY KEY (path, name)) WITHOUT ROWID;
CREATE INDEX history_by_name ON history (name)
"""
# Another release may read or tokenize notes differently, so each has its own format.
FORMAT = crc32(f"{VERSION}{_TABLES}".encode()) >> 1
_SCHEMA = Schema(FORMAT, _TABLES, ("synchronous = NORMAL",), cache=True)


class Database:
    """Connects on first use. After `leave_disk` the index lives in this process alone.

    The wait for a lock grows with `notes`, the number of files that the last scan found.
    """

    def __init__(self, root: Path) -> None:
        self.notes = 0
        self._root = root
        self._path = root / STATE_FOLDER / FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._on_disk = True

    def connect(self, *, create: bool = True) -> sqlite3.Connection:
        """The open connection. Without `create`, a missing file is not made and the index is held in memory."""
        if self._connection is None:
            self._inode = None
            stored = self._on_disk and (create or self._path.exists())
            wait = LOCK_SECONDS + self.notes * _LOCK_SECONDS_FOR_A_NOTE
            self._connection = connect(state_path(self._root, FILE_NAME) if stored else ":memory:", wait)
            self._inode = self._current_inode() if stored else None
            prepare(self._connection, self._path, _SCHEMA)
        return self._connection

    def reconnect_if_replaced(self) -> None:
        if self._on_disk and (self._inode is None or self._inode != self._current_inode()):
            self.close()

    def discard(self) -> None:
        """Delete the file, unless another process has already put a new one in its place."""
        ours = self._inode is not None and self._inode == self._current_inode()
        self.close()
        if ours:
            with suppress(OSError):
                self._path.with_name(f"{FILE_NAME}-journal").unlink(missing_ok=True)
                self._path.unlink()

    def leave_disk(self, *, keep_content: bool) -> None:
        """Go on in memory. Starting from the file's content spares a read-only checkout a full rebuild."""
        self.close()
        self._on_disk = False
        if keep_content and self._current_inode() is not None:
            with suppress(sqlite3.Error), closing(connect(self._path, LOCK_SECONDS, read_only=True)) as file:
                file.execute("BEGIN")  # a held read lock keeps the copy from waiting for ever
                if version_of(file) == FORMAT:
                    file.backup(self.connect())

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _current_inode(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except OSError:
            return None


def read_meta(connection: sqlite3.Connection, name: str) -> bytes:
    row = connection.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row[0] if row else b""


def write_meta(connection: sqlite3.Connection, name: str, value: bytes) -> None:
    connection.execute("REPLACE INTO meta VALUES (?, ?)", (name, value))
