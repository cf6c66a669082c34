"""Bring the index in line with the files."""

import os
import posixpath
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from msgspec import msgpack

from groundwire.base.errors import UsageError
from groundwire.base.header import Problem
from groundwire.base.packages import imported_as
from groundwire.memory.anchors import Anchor, is_glob, mentioned_anchors, read_anchor
from groundwire.memory.notes.clause import Clause
from groundwire.memory.notes.clauses import clauses_of, deciding_text, places_of, quotable
from groundwire.memory.notes.layout import RULES
from groundwire.memory.notes.markdown import without_comments
from groundwire.memory.notes.note import Note, Origin, name_key, note_keys, reference_keys
from groundwire.memory.notes.parse import MAX_NOTE_BYTES, lay_over, overlay_path, parse_note, record_path
from groundwire.memory.search.anchored import FILE_NAME, Source
from groundwire.memory.search.banned import ban_key
from groundwire.memory.search.catalog import Catalog, as_list
from groundwire.memory.search.database import write_meta
from groundwire.memory.search.sources import Snapshot
from groundwire.memory.search.terms import term_string, terms

_TABLES_OF_A_NOTE = ("records", "texts", "names", "facets", "links", "anchors", "bans", "clauses")
# Past this many changed terms, one pass over all is faster than a lookup for each.
_TERMS_RECOUNTED_SINGLY = 5000
# Taking a batch through one step at a time keeps that step's code and tables in the processor's cache.
_BATCH_CHARACTERS = 1_000_000

_GIST_TERMS = 60
_GIST_CHARACTERS = 15 * _GIST_TERMS
_SETS_THE_SCENE = re.compile(r"context|problem|abstract|summary|motivation|контекст|проблем|背景|问题", re.I)


class Fields(NamedTuple):
    """`head` names the subject, `gist` adds how each key part opens, and `body` is all. A space follows each term."""

    head: str
    gist: str
    body: str


def update_index(connection: sqlite3.Connection, root: Path, snapshot: Snapshot, changed: set[str]) -> None:
    """Read the `changed` paths again. The caller holds the write transaction."""
    origins = {path: origin for origin, stamps in reversed(snapshot.items()) for path in stamps}
    connection.execute("PRAGMA cache_size = -32000")  # Only a writer comes back to many pages.
    writer = _Writer(connection)
    paths = sorted({record_path(path) or path for path in changed})
    for path in paths:
        writer.remove(path)
    batch, size = list[Note](), 0
    for path in filter(origins.__contains__, paths):
        note, problems = _read(root, path, origins[path], overlaid=overlay_path(path) in origins)
        writer.report(path, problems)
        if note:
            batch.append(note)
            size += len(note.body)
        if size > _BATCH_CHARACTERS:
            writer.add(batch)
            batch, size = [], 0
    writer.add(batch)
    writer.save_counts()
    _settle_successions(connection, _settle_amendments(connection))
    _settle_shared_ids(connection, writer)


def _read(root: Path, path: str, origin: Origin, *, overlaid: bool) -> tuple[Note | None, list[Problem]]:
    """A note that cannot be read is left out, and one whose overlay cannot be read goes without it."""
    note, problems, reading = None, list[Problem](), path
    try:
        note, problems = parse_note(_content(root, path), path, origin)
        if overlaid:
            reading = overlay_path(path)
            note, more = lay_over(note, _content(root, reading))
            problems += more
    except UsageError as error:
        problems.append(_as_problem(reading, str(error)))
    except OSError as error:
        problems.append(Problem(reading, 1, f"It cannot be read: {error.strerror}."))
    except Exception as error:  # noqa: BLE001 - no note may hide the others
        problems.append(Problem(reading, 1, f"It could not be read as a note: {type(error).__name__}: {error}."))
    return note, problems


def _content(root: Path, path: str) -> bytes:
    with open(os.path.join(root, path), "rb", buffering=0) as file:  # noqa: PTH118, PTH123 - pathlib doubles the time
        return file.read(min(os.fstat(file.fileno()).st_size, MAX_NOTE_BYTES) + 1)


def _as_problem(path: str, message: str) -> Problem:
    """Take the place out of a message that starts with `path`, `path:` or `path:line:`."""
    rest = message.removeprefix(path)
    if rest.startswith(" "):
        return Problem(path, 1, f"The file{rest}")
    line, _, cause = rest.removeprefix(":").partition(": ")
    return Problem(path, int(line), cause) if line.isdecimal() else Problem(path, 1, rest.lstrip(": "))


class _Writer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._changed_terms: set[str] = set()
        self._sizes = [0 for _ in ("notes", *Fields._fields)]

    def remove(self, path: str) -> None:
        run = self._connection.execute
        run("DELETE FROM problems WHERE owner = ?", (path,))
        for (key,) in run("SELECT key FROM notes WHERE path = ?", (path,)).fetchall():
            fields = Fields(*run("SELECT head, gist, body FROM texts WHERE note = ?", (key,)).fetchone())
            run("INSERT INTO head_index (head_index, rowid, head) VALUES ('delete', ?, ?)", (key, fields.head))
            run("INSERT INTO body_index (body_index, rowid, body) VALUES ('delete', ?, ?)", (key, fields.body))
            self._count(fields, added=False)
            run("DELETE FROM notes WHERE key = ?", (key,))
            for table in _TABLES_OF_A_NOTE:
                run(f"DELETE FROM {table} WHERE note = ?", (key,))

    def add(self, batch: Sequence[Note]) -> None:
        notes = dict(zip(map(self._add_card, batch), batch, strict=True))
        declared = {key: _declared_anchors(note) for key, note in notes.items()}
        clauses = {key: clauses_of(note) for key, note in notes.items()}
        fields = {key: fields_of(note, declared[key]) for key, note in notes.items()}
        for each in fields.values():
            self._count(each, added=True)
        self._insert("head_index (rowid, head)", [(key, each.head) for key, each in fields.items()])
        self._insert("body_index (rowid, body)", [(key, each.body) for key, each in fields.items()])
        tables: dict[str, Callable[[int, Note], Iterable[tuple[object, ...]]]] = {
            "texts": lambda key, _: [fields[key]],
            "records": lambda _, note: [(_packed(note),)],
            "clauses": lambda key, note: [(_packed(quotable(note, clauses[key])),)],
            "names": lambda _, note: [(name, min(rank, 1)) for rank, name in enumerate(note_keys(note))],
            "facets": lambda key, note: _facets(note, declared[key]),
            "links": lambda _, note: _links(note),
            "anchors": lambda key, note: _anchors(note, declared[key], clauses[key]),
            "bans": lambda key, _: _bans(clauses[key]),
        }
        for table, rows_of in tables.items():
            self._insert(table, [(key, *row) for key, note in notes.items() for row in rows_of(key, note)])

    def report(self, owner: str, problems: Iterable[Problem]) -> None:
        self._insert("problems", [(owner, p.path, p.line, p.message, p.field) for p in problems])

    def save_counts(self) -> None:
        """Record in how many notes each term occurs, which FTS5 is slow to tell, and the size of the whole."""
        singly = len(self._changed_terms) <= _TERMS_RECOUNTED_SINGLY
        changed = "term IN (SELECT value FROM json_each(?))" if singly else "1"
        for statement in (
            f"DELETE FROM terms WHERE {changed}",
            f"INSERT INTO terms SELECT term, 0, doc FROM body_terms WHERE {changed}",
            f"INSERT INTO terms SELECT term, doc, doc FROM head_terms WHERE {changed}"
            " ON CONFLICT (term) DO UPDATE SET head = excluded.head",
        ):
            self._connection.execute(statement, [as_list(self._changed_terms)] if singly else [])
        sizes = [old + change for old, change in zip(Catalog(self._connection).sizes(), self._sizes, strict=True)]
        write_meta(self._connection, "sizes", msgpack.encode(sizes))

    def _add_card(self, note: Note) -> int:
        dated = note.updated_at or note.created_at
        card = (note.id, note.path, note.origin, note.type, note.status, note.verification, dated, note.expires)
        cursor = self._connection.execute(
            "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*card, note.critical, _grounds(note), note.status, note.id, note.created_at[:7]),
        )
        return cast(int, cursor.lastrowid)

    def _count(self, fields: Fields, *, added: bool) -> None:
        for place, size in enumerate([1, *(field.count(" ") for field in fields)]):
            self._sizes[place] += size if added else -size
        if len(self._changed_terms) <= _TERMS_RECOUNTED_SINGLY:
            self._changed_terms.update(fields.body.split())

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self._connection.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", rows)


def _packed(value: object) -> bytes:
    """zlib's checksum shows damage inside a row. Compressing as well would take a tenth of the time to index."""
    return zlib.compress(msgpack.encode(value), zlib.Z_NO_COMPRESSION)


def _grounds(note: Note) -> bool:
    """The rules reach every skill anyway, and spec-kit keeps its plans among the specs."""
    is_plan = note.origin == "spec" and note.path.endswith("/tasks.md")
    return note.type not in ("task", "index") and note.path != RULES and not is_plan


def _declared_anchors(note: Note) -> list[Anchor]:
    anchors = []
    for uri in note.anchors:
        with suppress(UsageError):  # the parser reports it
            anchors.append(read_anchor(uri))
    return anchors


def _anchors(note: Note, declared: Sequence[Anchor], clauses: Sequence[Clause]) -> list[tuple[str, str, str, Source]]:
    """The stronger source comes first, so that it is the one kept where an anchor has two."""
    subject = [Anchor("entity", name) for name in (note.title, *note.aliases) if note.type == "entity"]
    named = mentioned_anchors(f"{note.title}\n{without_comments(note.body)}") if note.type != "index" else []
    deciding = deciding_text(note, clauses) if named else ""
    is_named_there = any(anchor.target.rpartition("/")[2] in deciding for anchor in named)
    groups: dict[Source, list[Anchor]] = {
        "declared": [*declared, *subject],
        "symbol": [Anchor("file", anchor.path) for anchor in declared if anchor.kind == "symbol" and anchor.path],
        "decision": mentioned_anchors(deciding) if is_named_there else [],
        "text": named,
    }
    paths = [anchor.path for anchor in declared if "/" in anchor.path]
    return [
        *((anchor.kind, anchor.stem, anchor.target, source) for source, group in groups.items() for anchor in group),
        *((FILE_NAME, path.rpartition("/")[2], path, "declared") for path in paths),
    ]


def _bans(clauses: Sequence[Clause]) -> Iterator[tuple[str, str, str, str, bool]]:
    for clause in clauses:
        places = "\n".join(places_of(clause)) if clause.names else ""
        for name in clause.names:
            for key in dict.fromkeys(map(ban_key, (name, imported_as(name)))):
                yield key, name, clause.text, places, clause.kind == "rejected"


def _facets(note: Note, declared: Sequence[Anchor]) -> list[tuple[str, str]]:
    entities = [anchor.name for anchor in declared if anchor.kind == "entity"]
    return [
        *(("tag", name_key(tag)) for tag in note.tags),
        *(("hook", name_key(kind)) for kind in note.hook.kinds),
        *(("entity", name) for name in entities),
        *(("entity", name) for name in (note.title, *note.aliases) if note.type == "entity"),
    ]


def _links(note: Note) -> list[tuple[str, str, str]]:
    references = [
        *((link.type, link.target) for link in note.links),
        *(("superseded_by", target) for target in note.superseded_by),
        *(("amends", target) for target in note.amends),
        *(("amended_by", target) for target in note.amended_by),
        *(("mentions", mention.target) for mention in note.mentions),
        *(("merge_into", target) for target in [note.merge_into] if target),
    ]
    return [(kind, name, target) for kind, target in references for name in reference_keys(target)]


def _settle_amendments(connection: sqlite3.Connection) -> set[tuple[int, int]]:
    """Returns the pairs in which the older note itself says that the newer one only amends it."""
    catalog = Catalog(connection)
    rows = connection.execute(
        "SELECT DISTINCT key, path, links.type, reference FROM links INDEXED BY links_of_amendment"
        " CROSS JOIN notes ON key = note WHERE links.type IN ('amends', 'amended_by') AND origin != 'spec' AND grounds"
    ).fetchall()
    pairs: dict[str, set[tuple[int, int]]] = {"amends": set(), "amended_by": set()}
    for key, path, kind, reference in rows:
        for other in catalog.named(reference, near=path)[:1]:
            if other.key != key:
                pairs[kind].add((other.key, key) if kind == "amends" else (key, other.key))
    connection.execute("DELETE FROM amendments")
    connection.executemany("INSERT INTO amendments VALUES (?, ?)", pairs["amends"] | pairs["amended_by"])
    return pairs["amended_by"]


def _settle_successions(connection: sqlite3.Connection, amended: set[tuple[int, int]]) -> None:
    """Retire each note that a successor replaces, unless it is `amended` by it. A draft replaces nothing."""
    catalog = Catalog(connection)
    connection.execute("DELETE FROM successions")
    connection.execute("UPDATE notes SET status = declared_status WHERE status != declared_status")
    rows = connection.execute(
        "SELECT DISTINCT key, path, status, links.type, reference FROM links INDEXED BY links_of_succession"
        " CROSS JOIN notes ON key = note WHERE links.type IN ('supersedes', 'superseded_by') AND origin != 'spec'"
    ).fetchall()
    pairs: set[tuple[int, int]] = set()
    claimed: set[tuple[int, int]] = set()
    for key, path, status, kind, reference in rows:
        # A successor often has its predecessor's title, so a note is never taken to mean itself.
        others = [card.key for card in catalog.named(reference, near=path) if card.key != key]
        if others and kind == "superseded_by":
            pairs.add((key, others[0]))
        elif others and status in ("active", "superseded"):
            claimed.add((others[0], key))
    claimed = {(old, new) for old, new in claimed - amended if (new, old) not in claimed}
    connection.executemany("INSERT INTO successions VALUES (?, ?)", pairs | claimed)
    connection.executemany(
        "UPDATE notes SET status = 'superseded' WHERE key = ? AND status IN ('active', 'draft')",
        [(old,) for old, _ in claimed],
    )


def _settle_shared_ids(connection: sqlite3.Connection, writer: _Writer) -> None:
    """Specs often share a file name, and then go by their paths. Notes that share an id get a warning."""
    connection.execute("DELETE FROM problems WHERE owner = ''")
    connection.execute("UPDATE notes SET id = declared_id WHERE id != declared_id")
    rows = connection.execute(
        "SELECT id, path, origin = 'spec' OR type = 'index' FROM notes"
        " WHERE declared_id IN (SELECT declared_id FROM notes GROUP BY declared_id HAVING count(*) > 1) ORDER BY path"
    ).fetchall()
    first: dict[str, str] = {}
    for shared, path, goes_by_path in rows:
        if goes_by_path:
            connection.execute("UPDATE notes SET id = ? WHERE path = ?", (path.removesuffix(".md"), path))
        elif (other := first.setdefault(shared, path)) != path:
            message = f"The id `{shared}` is a duplicate: {other} has it too. Give one of them another id."
            writer.report("", [Problem(path, 1, message, "id")])


def fields_of(note: Note, anchors: Sequence[Anchor]) -> Fields:
    """`anchors` are the declared ones, whose names say what the note is about."""
    hook = note.hook
    title = terms(note.title)
    names = terms(f"{note.id} {_stem(note.path)}")
    labels = [*note.aliases, *note.tags, hook.challenge, hook.technique, *hook.kinds, *(a.name for a in anchors)]
    subject = title + [term for term in dict.fromkeys(names) if term not in title] + terms(" ".join(labels))
    head = "".join(f"{term} " for term in subject)
    parts = dict.fromkeys((_opening(note), note.decision, note.rejected, note.invariants, note.pitfalls))
    # A part is most often one whole section, so the sections are read one by one, unless a comment may span them.
    by_section = (text for section in note.sections for text in (section.heading, section.text))
    texts = [without_comments(note.body)] if "<!--" in note.body else list(by_section)
    known = {text: term_string(text) for text in texts}
    gist = "".join(_first_terms(known.get(part) or term_string(part[:_GIST_CHARACTERS])) for part in parts)
    files = [_stem(anchor.path) for anchor in anchors if not is_glob(anchor.path)]
    rest = term_string(" ".join([note.task.next_action if note.task else "", *files]))
    return Fields(head, head + gist, "".join([head, *map(known.__getitem__, texts), rest]))


def _first_terms(found: str) -> str:
    return found.removesuffix(found.split(" ", _GIST_TERMS)[-1])


def _opening(note: Note) -> str:
    """The statement of the problem, or failing that the start of the text."""
    scene = (s.text for s in note.sections if s.level > 1 and _SETS_THE_SCENE.search(s.heading))
    return without_comments("\n".join(scene)).strip() or without_comments(note.body)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
