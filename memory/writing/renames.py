"""Keep a note tied to code that has moved."""

import re
from collections.abc import Mapping
from typing import Any

from groundwire.memory.notes.fields import as_anchor
from groundwire.memory.notes.note import Note
from groundwire.memory.notes.overlays import overlay_path
from groundwire.memory.writing.revision import Revision


def move_overlays(revision: Revision, renames: Mapping[str, str]) -> None:
    """An overlay goes where its record went."""
    for old, new in renames.items():
        content = revision.read(overlay_path(old)) if old.endswith(".md") else None
        if content and revision.read(overlay_path(new)) is None:
            revision.write(overlay_path(new), content)
            revision.write(overlay_path(old), None)


def follow(revision: Revision, note: Note, renames: Mapping[str, str]) -> None:
    """Rename the note's anchors and the paths of its checks.

    Prose and adopted records are never rewritten, so where they name the old path, an anchor for the new one is added.
    """
    moved = [new for anchor in note.anchors if (new := _renamed_anchor(anchor, renames)) != anchor]
    if note.status == "active" and note.origin != "spec" and note.type not in ("index", "task"):
        moved += [f"file:{new}" for old, new in renames.items() if ":" not in old and _names(note.body, old)]
    if not moved and all(_renamed_path(path, renames) == path for check in note.checks for path in check.paths):
        return
    file = revision.file(note)
    for key in ("anchors", "anchor"):
        file.map(key, lambda item: _anchor(item, renames))
    for key in ("checks", "check"):
        file.map(key, lambda item: _check(item, renames))
    file.add("anchors", [anchor for anchor in dict.fromkeys(moved) if anchor not in file.items("anchor")])


def _names(text: str, path: str) -> bool:
    is_file = "." in path.rpartition("/")[2]
    return is_file and path in text and bool(re.search(rf"(?<![\w/.-]){re.escape(path)}(?![\w/-]|\.\w)", text))


def _anchor(item: Any, renames: Mapping[str, str]) -> Any:
    try:
        anchor = as_anchor(item)
    except ValueError:
        return item
    renamed = _renamed_anchor(anchor, renames)
    return item if renamed == anchor else renamed


def _check(item: Any, renames: Mapping[str, str]) -> Any:
    paths = item.get("in") if isinstance(item, dict) else None
    if isinstance(paths, list):
        return item | {"in": [_renamed_path(path, renames) if isinstance(path, str) else path for path in paths]}
    return item | {"in": _renamed_path(paths, renames)} if isinstance(paths, str) else item


def _renamed_anchor(anchor: str, renames: Mapping[str, str]) -> str:
    """`anchor` after the renames, whose keys are whole anchors, or paths of files and folders."""
    if anchor in renames:
        return renames[anchor]
    kind, _, value = anchor.partition(":")
    owner, _, member = anchor.rpartition(".")
    if "::" in owner and owner in renames:
        return f"{renames[owner]}.{member}"
    if kind not in ("file", "symbol"):
        return anchor
    path, separator, name = value.partition("::")
    return f"{kind}:{_renamed_path(path, renames)}{separator}{name}"


def _renamed_path(path: str, renames: Mapping[str, str]) -> str:
    """`path`, which may be a glob, after its file or one of its folders was renamed."""
    prefix = path
    while prefix:
        if prefix in renames:
            return renames[prefix] + path[len(prefix) :]
        prefix = prefix.rpartition("/")[0]
    return path
