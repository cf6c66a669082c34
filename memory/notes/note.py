"""A note, as every part of the memory sees it."""

from typing import Literal

from msgspec import Struct

NoteType = Literal["concept", "decision", "context", "entity", "task", "note", "index", "summary"]
Status = Literal["active", "draft", "archived", "deprecated", "superseded"]
LinkType = Literal["related_to", "depends_on", "implements", "supersedes", "derived_from", "explains", "blocked_by"]
Verification = Literal["single-source", "corroborated", "confirmed"]
Origin = Literal["vault", "adopted", "spec"]


class Link(Struct, frozen=True):
    type: LinkType
    target: str


class Check(Struct, frozen=True):
    """An executable invariant: a pattern forbidden in some files, or a command that must exit 0."""

    forbid: str = ""
    paths: tuple[str, ...] = ()
    run: str = ""


class Hook(Struct, frozen=True):
    """The problem and the technique, so that a note is found from a problem that shares none of its words."""

    challenge: str = ""
    technique: str = ""
    kinds: tuple[str, ...] = ()


class Section(Struct, frozen=True):
    """The text under one heading. The text before the first heading has an empty `heading`."""

    heading: str
    level: int
    line: int
    text: str


class Problem(Struct, frozen=True):
    """Something wrong with a file, at a line counted from 1."""

    path: str
    line: int
    message: str


class Note(Struct, frozen=True, kw_only=True):
    """`path` is relative to the project's root, and `digest` changes whenever the note does."""

    id: str
    path: str
    title: str
    digest: str
    origin: Origin = "vault"
    type: NoteType = "note"
    status: Status = "active"
    verification: Verification = "single-source"
    created_at: str = ""
    updated_at: str = ""
    expires: str = ""
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    anchors: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    superseded_by: tuple[str, ...] = ()
    provenance: dict[str, str] = {}
    hook: Hook = Hook()
    checks: tuple[Check, ...] = ()
    body: str = ""
    sections: tuple[Section, ...] = ()
    decision: str = ""
    rejected: str = ""
    invariants: str = ""
    pitfalls: str = ""

    @property
    def critical(self) -> bool:
        return bool(self.invariants or self.checks)
