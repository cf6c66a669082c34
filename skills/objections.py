"""What code checks in a model's result before it accepts it. Each objection goes back to the model."""

import re
from collections.abc import Iterator
from pathlib import Path

from groundwire.foundation.errors import Refusal
from groundwire.memory.notes.anchors import parse_anchor
from groundwire.memory.notes.markdown import without_blocks
from groundwire.memory.search.library import Library
from groundwire.skills.results import DEFERRAL_MARKER, Change, Closing, Diagnosis, Lessons, Map, Result
from groundwire.skills.spec_edits import edited_specs
from groundwire.skills.workspace.files import Files

MAX_LESSONS = 5

# A name between double brackets, which a shell test or a nested list is not.
_CITATION = re.compile(r"(?<![\w\])])\[\[([^\W\d_][^\[\]\n,]*|\d[^\[\]\n,]{2,})\]\]")


def cited(text: str) -> list[str]:
    """The notes that `text` cites, outside code."""
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(text))
    return list(dict.fromkeys(_CITATION.findall(prose)))


def invented_citations(text: str, library: Library) -> list[str]:
    return [
        f"You cite `{reference}`, and there is no such note. Search the memory, or drop the claim."
        for reference in cited(text)
        if library.get(reference) is None
    ]


def objections(result: Result, root: Path, files: Files, library: Library) -> list[str]:
    found = invented_citations(result.summary, library)
    if isinstance(result, Map):
        found += _to_map(result, root, files, library)
    elif isinstance(result, Change):
        found += _to_change(result, root, files)
    elif isinstance(result, Diagnosis):
        found += _to_diagnosis(result, root, files)
    elif isinstance(result, Lessons):
        found += _to_lessons(result, root, library)
    return found


def _content(path: str, root: Path, files: Files) -> bytes | None:
    try:
        file = root / files.resolve(path)
        return file.read_bytes() if file.is_file() else None
    except (Refusal, OSError):
        return None


def _to_map(result: Map, root: Path, files: Files, library: Library) -> Iterator[str]:
    for path in dict.fromkeys([*result.files, *(s.partition("::")[0] for s in result.symbols if "::" in s)]):
        try:
            if not (root / files.resolve(path)).exists():
                yield f"`{path}` does not exist. Name a file that is to be created in the summary instead."
        except Refusal as refusal:
            yield str(refusal)
    yield from (f"There is no note `{id}`." for id in result.notes if library.get(id) is None)


def _to_change(result: Change, root: Path, files: Files) -> Iterator[str]:
    for deferral in result.deferred:
        if DEFERRAL_MARKER.encode() not in (_content(deferral.path, root, files) or b""):
            yield f"`{deferral.path}` has no {DEFERRAL_MARKER} comment. Mark the place, or ask the question."


def _to_diagnosis(result: Diagnosis, root: Path, files: Files) -> Iterator[str]:
    if result.verdict != "located":
        return
    if not result.locations or not result.summary.strip():
        yield "`located` needs at least one location, and the cause in the summary."
    for location in result.locations:
        content = _content(location.path, root, files)
        if content is None:
            yield f"`{location.path}` is not a file of the project."
        elif not 1 <= location.line <= (length := max(len(content.splitlines()), 1)):
            yield f"`{location.path}` has {length} lines, so line {location.line} does not exist."


def _to_lessons(result: Lessons, root: Path, library: Library) -> Iterator[str]:
    if len(result.notes) > MAX_LESSONS:
        yield f"Keep the {MAX_LESSONS} notes that matter most."
    for lesson in result.notes:
        if not lesson.title.strip() or not lesson.body.strip():
            yield "Each note needs a title and a body."
        yield from invented_citations(lesson.body, library)
        links = filter(None, [*lesson.related, lesson.supersedes])
        yield from (f"There is no note `{id}`." for id in links if library.get(id) is None)
        for anchor in lesson.anchors:
            try:
                parse_anchor(anchor)
            except ValueError as error:
                yield f"{error}."
    if isinstance(result, Closing):
        try:
            edited_specs(root, result.spec_edits)
        except Refusal as refusal:
            yield str(refusal)
