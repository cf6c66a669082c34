"""The generated pages that give a person a way into the vault."""

import posixpath
import re
from collections.abc import Sequence
from urllib.parse import quote

from groundwire.memory.notes.layout import GENERATED, TYPE_FOLDERS
from groundwire.memory.notes.note import Note
from groundwire.memory.notes.references import Resolver, wikilink
from groundwire.memory.tasks.index import GENERATED_NOTICE

_GIST_CHARACTERS = 240


def generated_pages(notes: Sequence[Note]) -> dict[str, bytes | None]:
    """An index of the notes with their typed links, and a summary of the decisions. None for a page with no entries."""
    listed = sorted((note for note in notes if note.origin != "spec" and not note.task), key=lambda note: note.title)
    resolver = Resolver(notes)
    index = {
        folder.capitalize(): [_entry(note, resolver) for note in listed if note.type == kind and not note.retired]
        for kind, folder in TYPE_FOLDERS.items()
    }
    index["Retired"] = [_entry(note, resolver) for note in listed if note.retired]
    active = [note for note in listed if note.status == "active"]
    summary = {
        "Invariants": [f"- {_link(note)}: {_gist(note.invariants)}" for note in active if note.invariants],
        "Decisions": [f"- {_link(note)}: {_gist(note.decision)}" for note in active if note.decision],
    }
    return {f"{GENERATED}/index.md": _page("Index", index), f"{GENERATED}/summary.md": _page("Summary", summary)}


def _page(title: str, groups: dict[str, list[str]]) -> bytes | None:
    parts = [f"## {heading}\n\n" + "\n".join(lines) for heading, lines in groups.items() if lines]
    return ("\n\n".join([f"# {title}", GENERATED_NOTICE, *parts]) + "\n").encode() if parts else None


def _entry(note: Note, resolver: Resolver) -> str:
    targets = ((link.type, resolver.resolve(link.target, note.path)) for link in note.links)
    links = "".join(f"\n  - {kind.replace('_', ' ')} {_link(target)}" for kind, target in targets if target)
    return f"- {_link(note)}{'' if note.status == 'active' else f' ({note.status})'}{links}"


def _link(note: Note) -> str:
    if note.origin == "vault":
        return wikilink(note)
    return f"[{note.title}]({quote(posixpath.relpath(note.path, GENERATED))})"


def _gist(text: str) -> str:
    words = " ".join(re.sub(r"(?m)^[-*+] ", "", text.partition("\n\n")[0]).split())
    return words if len(words) <= _GIST_CHARACTERS else words[:_GIST_CHARACTERS].rstrip() + "…"
