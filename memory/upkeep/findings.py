"""What an audit finds: anchors and checks that match nothing, links that lead nowhere, and unlinked notes."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from groundwire.base.errors import GroundwireError, UsageError
from groundwire.base.git import Git
from groundwire.base.globs import Globs
from groundwire.memory.anchors import Anchor, read_anchor
from groundwire.memory.codebase import Codebase
from groundwire.memory.moves import committed_moves, staged_moves
from groundwire.memory.notes.layout import VAULT
from groundwire.memory.notes.note import Mention, Note, Resolver, name_key
from groundwire.memory.rewritten import rewritten
from groundwire.memory.search.library import Library
from groundwire.memory.writing.draft import Flag, WriteResult

Kind = Literal[
    # A file or value cannot be read, a merge conflict is left, or two notes share an id. This is an error in
    # `.memory/`, and for any anchor or check.
    "invalid",
    # A link names no note or heading. A missing note is an error in an active note of `.memory/`.
    "broken-link",
    # An anchor's file or symbol is gone. This is an error in an active note of `.memory/`.
    "stale-anchor",
    # Over half of the lines that the note is about are gone since it was last edited or confirmed.
    "code-changed",
    # A check matches no file.
    "idle-check",
    # The rule that a check was made from is gone.
    "lost-rule",
    # An overlay's record is gone. This is an error.
    "stray-overlay",
    # A write was cut off. The next one finishes it.
    "unfinished-write",
    # The note repeats another.
    "duplicate",
    # The note may contradict another.
    "contradiction",
    # A draft would change or replace another note.
    "proposal",
    # No link or anchor leads to the note.
    "orphan",
    # The note is past its `expires` date.
    "expired",
    # The note has not changed for `memory.stale_days`.
    "old",
    # A note reads like a business rule, or a spec names code.
    "placement",
]

_ADVICE = "Follow it with `mem rename-anchor`, or drop it with `mem update --remove-anchor`."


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


def anchor_findings(library: Library, notes: Sequence[Note]) -> Iterator[Finding]:
    tree, standing = _WorkTree(library.root), {note.path: note for note in notes if not note.retired}
    for note in standing.values():
        for anchor in map(read_anchor, note.anchors):
            if anchor.path and not tree.has(anchor.path):
                went = f" It is now {place}." if (place := tree.fate(anchor.path)) else ""
                yield fault("stale-anchor", note, f"{anchor} matches no file.{went} {_ADVICE}")
            elif anchor.path and anchor.name and not tree.defines(anchor):
                yield fault("stale-anchor", note, f"{anchor} is not defined in that file. {_ADVICE}")
        for check in note.checks:
            if check.paths and not any(map(tree.has, check.paths)):
                yield warning("idle-check", note, f"No file matches {', '.join(check.paths)}: the check cannot fail.")
    for path, named in library.decided_files(note for note in standing.values() if note.origin != "spec"):
        # A path that git never had is an example or a plan, and one that was renamed still holds.
        if tree.fate(named) == "":
            advice = "If the code lives on elsewhere, tie the note to it with `mem update --anchor`."
            yield warning("stale-anchor", standing[path], f"Its decision names {named}, which was deleted. {advice}")


def with_dead_anchors(library: Library, result: WriteResult) -> WriteResult:
    """A mistyped anchor guards nothing. It is only a warning, since the file may be yet to come."""
    notes = [note] if (note := library.get(result.id)) else []
    flags = (Flag("anchor", finding.message) for finding in anchor_findings(library, notes))
    return replace(result, flags=(*result.flags, *flags))


def code_findings(root: Path, notes: Sequence[Note]) -> Iterator[Finding]:
    found = rewritten(root, notes)
    for note in (note for note in notes if note.path in found):
        yield warning("code-changed", note, f"{found[note.path]} If it still holds, confirm it. If not, correct it.")


class _WorkTree:
    """Many notes share an anchor, so each answer is worked out once."""

    def __init__(self, root: Path) -> None:
        self._root, self._code = root, Codebase(root)
        self._files = cache(lambda: sorted(_project_files(root)))
        self._moves = cache(lambda: _moves(root))
        self.has = cache(self._has)

    def _has(self, pattern: str) -> bool:
        """Only the files under the pattern's fixed folders are tried, so a stale anchor costs no pass over them all."""
        pattern = pattern.removeprefix("./").strip("/")
        if os.path.lexists(f"{self._root}/{pattern}"):
            return True
        files, stem = self._files(), Anchor("file", pattern.replace("{", "*")).stem if "/" in pattern else ""
        nearby = files[bisect_left(files, stem) : bisect_left(files, f"{stem}\U0010ffff")]
        try:
            return any(map(Globs([pattern]).matches, nearby))
        except UsageError:
            return False

    def fate(self, path: str) -> str | None:
        """Where a file that git had is now, or an empty string if it was deleted. None if it is there, or never was."""
        place, seen = path, set()
        while place in self._moves() and place not in seen and not self._code.exists(place):
            seen.add(place)
            if not (place := self._moves()[place]):
                break
        return place if seen else None

    def defines(self, anchor: Anchor) -> bool:
        """A glob or a huge file cannot be judged."""
        return not self._code.text(anchor.path) or self._code.defines(anchor)


def _moves(root: Path) -> dict[str, str]:
    try:
        return dict(reversed([*staged_moves(Git(root)), *committed_moves(Git(root), "HEAD")]))
    except GroundwireError:
        return {}


def _project_files(root: Path) -> list[str]:
    try:
        listed = Git(root).paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except GroundwireError:
        return [path.relative_to(root).as_posix() for path in root.rglob("*")]
    return [path for path in listed if os.path.lexists(root / path)]


def link_findings(notes: Sequence[Note]) -> Iterator[Finding]:
    resolve = lru_cache(maxsize=256)(Resolver(notes).resolve)
    connected = set()
    for note in notes:
        typed = [*(link.target for link in note.links), *note.superseded_by]
        for reference in (*typed, *(mention.target for mention in note.mentions)):
            if (target := resolve(reference, note.path)) and target is not note:
                connected |= {note.path, target.path}
        if not note.retired:
            yield from _broken_links(note, resolve)
    for note in notes:
        is_found = note.task or note.anchors or note.path in connected  # The task list leads to a task.
        if note.origin == "vault" and not note.retired and not is_found:
            yield warning("orphan", note, "No link or anchor leads to this note. Add one with `mem update`.")


def _broken_links(note: Note, resolve: Callable[[str, str], Note | None]) -> Iterator[Finding]:
    written = {mention.target for mention in note.mentions if mention.kind == "wikilink"}
    for link in note.links:
        # Other tools point `related` at any document, which need not be a note.
        loose = note.origin != "vault" and link.type == "related_to"
        if not loose and link.target not in written and not resolve(link.target, note.path):
            yield fault("broken-link", note, f"The {link.type} link to `{link.target}` names no note.")
    for mention in filter(_promises_a_note, note.mentions):
        if (target := resolve(mention.target, note.path)) is None:
            yield fault("broken-link", note, f"[[{mention.target}]] names no note.", mention.line)
        elif not _has_heading(target, mention.heading):
            yield warning(
                "broken-link", note, f"[[{mention.target}]] has no heading `{mention.heading}`.", mention.line
            )


def _promises_a_note(mention: Mention) -> bool:
    return mention.kind == "wikilink" or (mention.kind == "path" and mention.target.startswith(f"{VAULT}/"))


def _has_heading(note: Note, heading: str) -> bool:
    """`#^name` points at a block, and `#A#B` at a heading under another."""
    wanted = name_key(heading.rpartition("#")[2])
    return not wanted or heading.startswith("^") or any(name_key(part.heading) == wanted for part in note.sections)
