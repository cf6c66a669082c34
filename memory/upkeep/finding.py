"""One thing that an audit found."""

from typing import Literal

from msgspec import Struct

from groundwire.memory.notes.note import Note

Kind = Literal[
    "invalid",
    "broken-link",
    "stale-anchor",
    "idle-check",
    "stray-overlay",
    "unfinished-write",
    "duplicate",
    "contradiction",
    "proposal",
    "orphan",
    "expired",
    "old",
    "placement",
]


class Finding(Struct, frozen=True):
    """An error means that the memory does not do what it says. `line` is 0 where no one line is at fault."""

    kind: Kind
    path: str
    message: str
    severity: Literal["error", "warning"] = "warning"
    id: str = ""
    line: int = 0


def warning(kind: Kind, note: Note, message: str, line: int = 0) -> Finding:
    return Finding(kind, note.path, message, "warning", note.id, line)


def fault(kind: Kind, note: Note, message: str, line: int = 0) -> Finding:
    """An error in an active note of the vault. A draft guards nothing, and other files follow other tools' rules."""
    is_error = note.origin == "vault" and note.status == "active"
    return Finding(kind, note.path, message, "error" if is_error else "warning", note.id, line)
