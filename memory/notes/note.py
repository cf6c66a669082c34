"""A note as every part of the memory sees it, and the ways to name one: id, alias, title, file or record number."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import Literal

from msgspec import Struct

NoteType = Literal["concept", "decision", "context", "entity", "task", "note", "index", "summary"]
Status = Literal[
    # It is in force. So is a record that states no status, or is accepted, amended or superseded only in part.
    "active",
    # It is proposed, and agents see it marked as unverified.
    "draft",
    # It no longer applies, or the record was rejected or withdrawn.
    "archived",
    # It was marked as wrong, or the record says that it is deprecated.
    "deprecated",
    # Another note has replaced it, and a search leads to that one.
    "superseded",
]
LinkType = Literal["related_to", "depends_on", "implements", "supersedes", "derived_from", "explains", "blocked_by"]
Verification = Literal["single-source", "corroborated", "confirmed"]
Origin = Literal["vault", "adopted", "spec"]
TaskState = Literal["open", "doing", "blocked", "done", "cancelled"]
Priority = Literal["high", "normal", "low"]

FORMAT = 1
CHECK_KINDS = {"forbid": "forbids", "pattern": "forbids the code", "never_import": "forbids importing", "run": "runs"}

CITATION = r"\b(?:ADR|adr)[-_ #]{0,2}\d{1,5}\b"

_NUMBER = re.compile(r"(?:adr-?)?(\d{1,5})")
_NUMBERED_FILE = re.compile(r"(?!\d{4}-\d\d-\d\d)(?:adr-?)?(\d{1,5})(?:-|$)")
_NAME_PART = re.compile(r"[\w/+#]+")


class Link(Struct, frozen=True):
    type: LinkType
    target: str


class Mention(Struct, frozen=True):
    """A reference in the text. Only a wikilink promises that its target is a note."""

    target: str
    line: int
    kind: Literal["wikilink", "path", "citation"]
    heading: str = ""


class Check(Struct, frozen=True):
    """A rule of a note that the gate can verify. It sets one of `forbid`, `pattern`, `never_import` and `run`.

    Each check has one kind, as in `{forbid: 'DROP TABLE', in: 'migrations/**'}`. Every kind but `run` takes `in`, which
    is one glob or a list, in `.gitignore` syntax. Without `in`, a check covers every file outside `.memory/`. A check
    that cannot be run makes the verdict `blocked`. To correct it, make a change that edits only its note.
    """

    forbid: str = ""
    """A regular expression that must not match in any text, comments included. Write it bare, without `r'…'` or
    slashes around it, and escape the brackets of code."""
    paths: tuple[str, ...] = ()
    """The globs of `in`."""
    run: str = ""
    """A command that must succeed. If it fails at the base too, only a new line of output counts, numbers aside."""
    pattern: str = ""
    """A forbidden expression or statement, in ast-grep's syntax. A dotted name also matches with more or less of its
    module's path, but `eval($$$)` matches no method: write `.eval($$$)` for that. It misses a call through an alias.
    In a Python annotation, `$T | None` misses `list[int] | None`, which needs `list[$T] | None`. For an import, use
    `never_import`."""
    never_import: str = ""
    """A module or path that must not be imported, nor anything inside it. `node:*` means all of Node's own. A member
    such as `os.popen` works too, and so does a well-known distribution such as `PyYAML`. Give your own module's full
    name, and write `library:NAME` for a library that shares its short name. It misses a computed name, an import
    through a third module, and path aliases other than `@/`, `~/` and `#/`."""

    @property
    def kind(self) -> str:
        return next((kind for kind in CHECK_KINDS if getattr(self, kind)), "forbid")

    @property
    def text(self) -> str:
        return self.forbid or self.pattern or self.never_import or self.run

    @property
    def verb(self) -> str:
        return CHECK_KINDS[self.kind]

    @property
    def wording(self) -> str:
        """What it does, to follow the name of its note, as in "forbids `float` in shop/**"."""
        where = f" in {', '.join(self.paths)}" if self.paths else ""
        return f"{self.verb} `{self.text}`{where}"


class Hook(Struct, frozen=True):
    """The problem and the technique, which lead to a note from a query in quite other words."""

    challenge: str = ""
    technique: str = ""
    kinds: tuple[str, ...] = ()


class TaskFields(Struct, frozen=True):
    state: TaskState = "open"
    priority: Priority = "normal"
    owner: str = ""
    next_action: str = ""


class Section(Struct, frozen=True):
    """The text under one heading. The text before the first heading has an empty `heading`."""

    heading: str
    level: int
    line: int
    text: str


class Note(Struct, frozen=True, kw_only=True):
    """`path` is relative to the project's root, and `digest` changes whenever the note does.

    `stated_status` is the status in the file's own words. A draft with `merge_into`, or with a `supersedes` link,
    is a proposal: it has no effect on the other note until a person confirms it.

    A note that is amended, or superseded in part, stays in force. As `Library` gives it, `amended_by` holds the ids of
    the active notes that do so, whichever side says it.
    """

    id: str
    """The name that links use. It defaults to the file's name."""
    path: str
    title: str
    """One line, which defaults to the first heading."""
    digest: str
    origin: Origin = "vault"
    type: NoteType = "note"
    """The kind of note. By default, its folder decides."""
    status: Status = "active"
    """Only an active note holds an edit or runs a check."""
    stated_status: str = ""
    verification: Verification = "single-source"
    """A second run corroborates a note, and a person confirms it."""
    created_at: str = ""
    """A date, such as `2027-02-01`."""
    updated_at: str = ""
    """The date from which the note's age is counted."""
    expires: str = ""
    """The last day of a workaround."""
    tags: tuple[str, ...] = ()
    """Labels to filter by."""
    aliases: tuple[str, ...] = ()
    """Other names for the note."""
    anchors: tuple[str, ...] = ()
    """Each is `file:GLOB`, `symbol:PATH::NAME`, `entity:NAME` or `env:NAME`."""
    links: tuple[Link, ...] = ()
    """Each has a `type`, and a note as its `target`."""
    superseded_by: tuple[str, ...] = ()
    """The notes that replace this one."""
    amends: tuple[str, ...] = ()
    """The notes that this one changes in part."""
    amended_by: tuple[str, ...] = ()
    """The notes that change this one in part. They are shown with it."""
    mentions: tuple[Mention, ...] = ()
    merge_into: str = ""
    """The note that this draft joins when it is confirmed."""
    contradicts: tuple[str, ...] = ()
    """The notes that this one may contradict."""
    demoted: str = ""
    """Why it was retired."""
    remarks: str = ""  # the end of `body` that an overlay adds
    task: TaskFields | None = None
    provenance: dict[str, str] = {}
    """Its `source`, and any other keys."""
    hook: Hook = Hook()
    """The problem that the note solves, so that a search for the problem finds it."""
    checks: tuple[Check, ...] = ()
    """Rules that the gate verifies."""
    body: str = ""
    sections: tuple[Section, ...] = ()
    decision: str = ""
    rejected: str = ""
    invariants: str = ""
    pitfalls: str = ""

    @property
    def critical(self) -> bool:
        return bool(self.invariants or self.checks)

    @property
    def retired(self) -> bool:
        return self.status not in ("active", "draft")

    @property
    def supersedes(self) -> tuple[str, ...]:
        return tuple(link.target for link in self.links if link.type == "supersedes")


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """`name` without case, spacing or punctuation, so that two spellings of one name are equal."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("ё", "е")
    return "-".join(_NAME_PART.findall(folded.replace("_", " "))) or folded.strip()


def reference_keys(reference: str) -> list[str]:
    """The keys to look `reference` up by, the most exact first. Brackets, `#heading` and `|label` are ignored."""
    whole = reference.strip().removeprefix("[[").removesuffix("]]").removeprefix("memory://").partition("|")[0]
    keys = [name_key(name.strip().removesuffix(".md")) for name in (whole, whole.partition("#")[0])]
    if number := _NUMBER.fullmatch(keys[-1]):
        keys.append(f"adr-{int(number[1])}")
    return [key for key in dict.fromkeys(keys) if key]


def note_keys(note: Note) -> list[str]:
    """The keys that name `note`, the strongest first. When notes share a key, the one that has it earliest wins."""
    path = note.path.removesuffix(".md")
    stem = path.rpartition("/")[2]
    keys = [name_key(name) for name in (note.id, path, path.removeprefix(".memory/"), stem, *note.aliases, note.title)]
    is_record = note.origin == "adopted" or keys[3].startswith(("adr", "0"))
    if number := _NUMBER.fullmatch(keys[0]) or (is_record and _NUMBERED_FILE.match(keys[3])):
        keys.append(f"adr-{int(number[1])}")
    return list(dict.fromkeys(keys))


def wikilink(note: Note) -> str:
    """A link by file name, which is what Obsidian follows, labelled with the title."""
    label = re.sub(r"[\[\]|]", "", note.title)
    return f"[[{note.path.rpartition('/')[2].removesuffix('.md')}|{label}]]"


class Resolver:
    """Resolves references among notes that are held in memory."""

    def __init__(self, notes: Iterable[Note]) -> None:
        self._named: dict[str, list[tuple[int, Note]]] = {}
        for note in notes:
            for strength, key in enumerate(note_keys(note)):
                self._named.setdefault(key, []).append((min(strength, 1), note))

    def resolve(self, reference: str, near: str = "") -> Note | None:
        """An id wins, then a note in the folder of the path `near`, then an active note."""
        folder = near.rpartition("/")[0]

        def rank(entry: tuple[int, Note]) -> tuple[int, bool, bool, bool]:
            strength, note = entry
            return strength, note.path.rpartition("/")[0] != folder, note.retired, note.status == "draft"

        found = next((self._named[key] for key in reference_keys(reference) if key in self._named), None)
        return min(found, key=rank)[1] if found else None


def marks(note: Note) -> list[str]:
    """What a reader must know before trusting the note."""
    found = []
    if note.status == "draft":
        found.append("proposed, unverified draft" if note.origin == "adopted" else "unverified draft")
    elif note.status == "superseded" and note.superseded_by:
        found.append(f"superseded by {', '.join(note.superseded_by)}")
    elif note.retired:
        found.append("rejected" if note.stated_status.casefold().startswith("reject") else note.status)
    if note.amended_by and not note.retired:
        found.append(f"amended by {', '.join(note.amended_by)}")
    if has_expired(note.expires, date.today()):  # noqa: DTZ011 - a person's dates are local
        found.append(f"expired on {note.expires}")
    return found


def standing_of(note: Note) -> list[str]:
    """What to say beside a citation: who vouches for the note, then its marks."""
    return ["spec" if note.origin == "spec" else note.verification, *marks(note)]


def has_expired(expires: str, today: date) -> bool:
    return "" < expires < today.isoformat()
