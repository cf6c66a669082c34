"""A note as the fields of a form, and a sent form as the change that it asks for."""

import difflib
from collections.abc import Mapping
from typing import cast

from groundwire.memory.notes.note import Note, NoteType
from groundwire.memory.writing.admission import clean_tags
from groundwire.memory.writing.draft import NoteChange


def fields_of(note: Note) -> dict[str, str]:
    return {
        "title": note.title,
        "type": note.type,
        "body": note.body.strip("\n"),
        "append": "",
        "tags": ", ".join(note.tags),
        "anchors": "\n".join(note.anchors),
        "challenge": " ".join(note.hook.challenge.split()),
        "technique": " ".join(note.hook.technique.split()),
        "expires": note.expires,
    }


def change_from(form: Mapping[str, str], note: Note) -> NoteChange:
    """Only what the person altered, so that the rest of the file keeps its bytes. The write gate checks the values."""
    edited = {name: form[name] for name, old in fields_of(note).items() if form.get(name, old) != old}
    tags = clean_tags([edited["tags"]]) if "tags" in edited else note.tags
    anchors = [line.strip() for line in edited["anchors"].split("\n")] if "anchors" in edited else note.anchors
    return NoteChange(
        title=edited.get("title"),
        type=cast(NoteType | None, edited.get("type")),
        body=edited.get("body"),
        append=edited.get("append", ""),
        expires=edited.get("expires"),
        challenge=edited.get("challenge"),
        technique=edited.get("technique"),
        tags=tuple(tag for tag in tags if tag not in note.tags),
        remove_tags=tuple(tag for tag in note.tags if tag not in tags),
        anchors=tuple(anchor for anchor in anchors if anchor and anchor not in note.anchors),
        remove_anchors=tuple(anchor for anchor in note.anchors if anchor not in anchors),
    )


def differences(form: Mapping[str, str], note: Note) -> dict[str, str]:
    """For each field that saving the form would alter in `note`, the diff."""
    pairs = {name: (old.splitlines(), form.get(name, old).splitlines()) for name, old in fields_of(note).items()}
    diffs = {name: list(difflib.unified_diff(old, new, lineterm=""))[2:] for name, (old, new) in pairs.items()}
    return {name: "\n".join(lines) for name, lines in diffs.items() if lines}
