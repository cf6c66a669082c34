"""The base's notes that bear on a change. To edit, retire or delete a note in the same change does not escape it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from groundwire.base.display import shorten
from groundwire.base.globs import Globs
from groundwire.base.packages import spelling_of
from groundwire.base.snapshots import changes
from groundwire.memory.anchors import citations_in_comments
from groundwire.memory.notes.clause import Clause
from groundwire.memory.notes.clauses import clauses_of
from groundwire.memory.notes.layout import OVERLAYS, VAULT, origin_of
from groundwire.memory.notes.note import Note, Origin
from groundwire.memory.notes.parse import overlay_path, record_path
from groundwire.memory.search.earlier import EarlierLibrary, Version
from groundwire.memory.search.library import Library
from groundwire.memory.search.nearness import nearest
from groundwire.memory.settings import MemorySettings
from groundwire.orchestrator.gating.rejections import Addition, additions, rejections
from groundwire.settings.file import Settings
from groundwire.skills.note_choice import choose_notes
from groundwire.verdicts.comparison.forbidden import covered
from groundwire.verdicts.comparison.misspelt import why_misspelt
from groundwire.verdicts.diff.files import File, texts
from groundwire.verdicts.evidence import Invariant
from groundwire.verdicts.report import Bearing, Flag
from groundwire.verdicts.trees import SYMLINK, Tree

MAX_CLAUSES = 6
MAX_CLAUSE = 600
MAX_FLAGS_OF_A_NOTE = 10

_GENERATED = Globs(("*.lock", "*-lock.{json,yaml}", "go.sum", "*.min.*", "*.map", "*.svg"))


def bearing_notes(
    base: Tree,
    tree: Tree,
    settings: Settings,
    memory: MemorySettings,
    invariants: Sequence[Invariant],
    *,
    task: str,
    answers: Mapping[str, Sequence[str]],
) -> list[Bearing]:
    """`settings` and `invariants` are the base's, and `memory` is the work tree's. `answers` go by a note's id."""
    sources = settings.memory.sources
    version = _version(base, tree, sources, memory.sources)
    if not version.origins:
        return []
    changed = changes(tree.git, base.id, tree.id)
    touched = {path for change in changed for path in change.paths}
    covering = [each for each in invariants if (each.run and touched) or covered(each, touched)]
    checks = dict.fromkeys(each.note_path for each in covering)
    mistakes = {each.note_path: cause for each in covering if (cause := why_misspelt(each, base.entries))}
    holdout = Globs(settings.gate.holdout)
    origins = {
        change.path: change.old_path or change.path
        for change in changed
        if not (change.path.startswith(f"{VAULT}/") or origin_of(change.path, sources) or holdout.matches(change.path))
    }
    files = _files(base, tree, origins)
    edits = dict.fromkeys(origins.values(), "") | {file.path: "\n".join(file.added.values()) for file in files}
    matter = "\n".join([task, *edits, *edits.values()])
    with closing(EarlierLibrary(tree.git.root, memory, version)) as library:
        rejecting = list(_rejecting(library, list(additions(files)), base))
        raised = [
            *((note, "it speaks against a package that the change brings in") for note, _ in rejecting),
            *((library.get(path), "its check covers the change") for path in checks),
            *_holding(library, edits, files, task),
            *((library.get(id), "it held the worker") for id in answers),
        ]
        raised += [
            (library.get(id), f"it amends [[{note.id}]]") for note, _ in raised if note for id in note.amended_by
        ]
    flags = {note.path: found for note, found in rejecting}
    bearing: dict[str, Bearing] = {}
    for note, reason in raised:
        if note and note.status == "active" and note.path not in bearing:
            bearing[note.path] = Bearing(
                id=note.id,
                path=note.path,
                title=note.title,
                reason=reason,
                clauses=_clauses(note, matter),
                has_check=note.path in checks and note.path not in mistakes,
                mistake=mistakes.get(note.path, ""),
                commands=sum(bool(each.run) for each in invariants if each.note_path == note.path),
                flags=tuple(flags.get(note.path, ())[:MAX_FLAGS_OF_A_NOTE]),
                answers=tuple(answers.get(note.id, ())),
            )
    return list(bearing.values())


def _version(base: Tree, tree: Tree, old_sources: Sequence[str], new_sources: Sequence[str]) -> Version:
    old, new = _origins(base, old_sources), _origins(tree, new_sources)
    differing = {
        record_path(path) or path
        for path in old.keys() | new.keys()
        if (old.get(path), base.entries.get(path)) != (new.get(path), tree.entries.get(path))
    }
    wanted = (each for path in sorted(differing) for each in (path, overlay_path(path)) if each in old)
    return Version(old, dict(base.read_all(path for path in wanted if base.entries[path].mode != SYMLINK)))


def _origins(tree: Tree, sources: Sequence[str]) -> dict[str, Origin]:
    overlays: dict[str, Origin] = {path: "vault" for path in tree.entries if path.startswith(f"{OVERLAYS}/")}
    return overlays | {path: origin for path in tree.entries if (origin := origin_of(path, sources))}


def _files(base: Tree, tree: Tree, origins: Mapping[str, str]) -> list[File]:
    """`origins` maps each changed path to the one that it had. Nobody wrote the text of a generated file."""
    written = [path for path in origins if not _GENERATED.matches(path)]
    old, new = texts(base, (origins[path] for path in written)), texts(tree, written)
    return [File(path, old.get(origins[path]), new.get(path), is_test=False) for path in origins]


def _holding(
    library: Library, edits: Mapping[str, str], files: Sequence[File], task: str
) -> Iterator[tuple[Note | None, str]]:
    """A comment that cited a note counts though the change takes it out."""
    yield from (
        (each.note, each.reason) for each in choose_notes(library, edits=edits, task=task, at_once=None) if each.holds
    )
    for file in files:
        cited = citations_in_comments("\n".join(file.removed.values())) if not file.path.endswith(".md") else ()
        yield from ((library.get(reference), f"a comment in {file.path} cited it") for reference in cited)


def _rejecting(library: EarlierLibrary, added: Sequence[Addition], base: Tree) -> Iterator[tuple[Note, list[Flag]]]:
    spellings = {spelling for each in added for spelling in each.spellings}
    for note in library.banning(lambda name: spelling_of(name) in spellings) if added else ():
        amendments = (each for id in note.amended_by if (each := library.get(id)) and each.status == "active")
        if flags := rejections(note, [clause for each in amendments for clause in clauses_of(each)], added, base):
            yield note, flags


def _clauses(note: Note, matter: str) -> tuple[str, ...]:
    """The nearest to the change, and every invariant. A note with no clause is known by its opening."""
    ranked: Sequence[Clause] = nearest(clauses_of(note), matter)
    kept = [each.quoted for place, each in enumerate(ranked) if place < MAX_CLAUSES or each.part == "invariants"]
    return tuple(shorten(text, MAX_CLAUSE) for text in kept or [note.body])
