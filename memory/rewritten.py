"""Find the notes whose code has changed much since the commit that last changed the note."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

from groundwire.base.errors import GroundwireError
from groundwire.base.git import Git
from groundwire.memory.anchors import Anchor, covers, named_paths, read_anchor, tails_of
from groundwire.memory.codebase import LARGEST_FILE, defined_symbols
from groundwire.memory.notes.note import Note
from groundwire.memory.notes.parse import overlay_path

COMMITS_READ = 2_000
"""Commits that are read to find stale notes."""
# A note on more files than this states a principle, and describes none of them.
MAX_FILES = 100
"""Files that a note can cover and still be flagged `code-changed`."""
MIN_LINES = 5

# Git is quicker when it is given a few paths, and slower with many.
_FEW = 100
# Prose and generated lists change all the time, and say nothing of a decision.
_NOT_CODE = re.compile(r"\.(?:md|mdx|rst|adoc|txt|lock|sum|snap|svg)$|-lock\.(?:json|yaml)$", re.IGNORECASE)
_LAYOUT = b" \t\r'\",;(){}[]"
_CHANGE = re.compile(rb"\x01(\w+ \S+)|:\d+ \d+ (\w+) \w+ \w+\0([^\0]+)")

Lines = Counter[bytes]


class Rewritten(NamedTuple):
    """Of the `lines` that the note's code had at `commit`, `lost` are gone. `path` lost the most."""

    commit: str
    date: str
    lines: int
    lost: int
    path: str

    def __str__(self) -> str:
        return (
            f"Its code has changed much since {self.commit} ({self.date}): "
            f"{self.lost} of {self.lines} lines are gone, chiefly from {self.path}."
        )


def rewritten(root: Path, notes: Iterable[Note]) -> dict[str, Rewritten]:
    """By the note's path, those that lost over half of their code's lines. Without git's history there are none.

    Lines that were only added do not count: code is often built after its decision.
    """
    waiting = list(filter(_may_describe_code, notes))
    if not waiting:
        return {}
    git = Git(root, {"GIT_NO_LAZY_FETCH": "1"})
    try:
        command = git.command("cat-file", "--batch=%(objectsize)")
        with Popen(command, cwd=root, env=git.environment, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as objects:
            judged = _History(git, partial(_read_blob, objects), waiting).judge()
            return {path: found for path, found in judged if found}
    except (GroundwireError, BrokenPipeError):
        return {}


def _read_blob(objects: Popen[bytes], blob: str) -> bytes:
    """Empty if a partial clone lacks it."""
    assert objects.stdin and objects.stdout
    objects.stdin.write(f"{blob}\n".encode())
    objects.stdin.flush()
    size = objects.stdout.readline().strip()
    return objects.stdout.read(int(size) + 1) if size.isdigit() else b""


def _may_describe_code(note: Note) -> bool:
    is_knowledge = note.origin != "spec" and note.type not in ("task", "index") and not note.retired
    return is_knowledge and bool(_anchors(note) or named_paths(note.body))


def _anchors(note: Note) -> list[Anchor]:
    return [anchor for anchor in map(read_anchor, note.anchors) if anchor.path]


def _files(note: str) -> tuple[str, str]:
    return note, overlay_path(note)


class _History:
    """One walk back from HEAD serves all notes. `_then` has each file's blob at the commit that it has reached."""

    def __init__(self, git: Git, read: Callable[[str], bytes], notes: Iterable[Note]) -> None:
        self._git, self._read = git, read
        rows = (row.partition("\t") for row in git.paths("ls-tree", "-rz", "HEAD"))
        self._now = {path: entry.split()[2] for entry, _, path in rows if entry.startswith("100")}
        self._then = dict(self._now)
        self._ending_in: dict[str, list[str]] = {}
        for path in self._now:
            for tail in tails_of(path):
                self._ending_in.setdefault(tail, []).append(path)
        # A note with an uncommitted edit is new.
        edited = set(git.paths("diff-index", "-z", "--name-only", "--relative", "--cached", "HEAD", "--"))
        edited |= set(git.paths("ls-files", "-z", "--modified", "--others", "--exclude-standard"))
        settled = (note for note in notes if note.path in self._now and edited.isdisjoint(_files(note.path)))
        self._anchors = {note.path: found for note in settled if (found := _anchors(note) or self._named(note))}
        self._commits = self._log() if self._anchors else []
        known = {*self._now, *(path for _, changes in self._commits for path in changes)}
        self._code = {path for path in known if not _NOT_CODE.search(path)}
        self._covered = cache(self._find_covered)
        self._lines = lru_cache(maxsize=4_096)(self._read_lines)

    def _named(self, note: Note) -> list[Anchor]:
        """The files that the note names beyond doubt. Its context is left out, since that tells of the past."""
        names = named_paths(f"{note.decision}\n{note.invariants}".strip() or note.body)
        meant = ([name] if name in self._now else self._ending_in.get(name, []) for name in names)
        return [Anchor("file", paths[0]) for paths in meant if len(paths) == 1 and not _NOT_CODE.search(paths[0])]

    def _log(self) -> list[tuple[str, dict[str, str]]]:
        """Each commit of the main line, the newest first, with the blobs that it replaced."""
        stems = {self._stem(anchor.path) for anchors in self._anchors.values() for anchor in anchors}
        paths = stems.union(*map(_files, self._anchors))
        oldest = self._git.resolve(f"HEAD~{COMMITS_READ}")
        output = self._git.output(
            *("-c", "log.showRoot=false", "-c", "log.follow=false", "log", "--first-parent", "-m", "--raw", "-z"),
            *("--no-renames", "--no-abbrev", "--no-show-signature", "--relative", "--format=%x01%H %cs "),
            *(f"{oldest}..HEAD" if oldest else "HEAD", "--", *(paths if all(paths) and len(paths) < _FEW else ())),
        )
        commits: list[tuple[str, dict[str, str]]] = []
        for commit, blob, path in _CHANGE.findall(output):
            if commit:
                commits.append((commit.decode(), {}))
            else:
                commits[-1][1][os.fsdecode(path)] = blob.decode() if blob.strip(b"0") else ""
        return commits

    def judge(self) -> Iterator[tuple[str, Rewritten | None]]:
        """A note that is older than all the commits counts from the oldest."""
        owners = {file: path for path in self._anchors for file in _files(path)}
        waiting, commit = set(self._anchors), ""
        for commit, changes in self._commits:
            due = waiting.intersection(owners.get(file) for file in changes)
            yield from ((path, self._compare(path, commit)) for path in due)
            waiting -= due
            self._then |= changes
        yield from ((path, self._compare(path, commit)) for path in waiting)

    def _compare(self, note: str, commit: str) -> Rewritten | None:
        """A line that moved among the note's files is not lost."""
        places = sorted({(path, each.name) for each in self._anchors[note] for path in self._covered(each.path)})
        if len(places) > MAX_FILES or all(self._then.get(path) == self._now.get(path) for path, _ in places):
            return None
        old: dict[str, Lines] = {}
        before, now = Lines(), Lines()
        for path, name in places:
            was, is_now = (self._lines(side.get(path, ""), path, name) for side in (self._then, self._now))
            if is_now or not name:  # A symbol that is gone is a stale anchor.
                old.setdefault(path, Lines()).update(was)
                before.update(was)
                now.update(is_now)
        lost = before - now
        if not now or lost.total() < MIN_LINES or 2 * lost.total() <= before.total():
            return None
        most = max(old, key=lambda path: (old[path] & lost).total())
        return Rewritten(commit[:7], commit.split()[1], before.total(), lost.total(), most)

    def _find_covered(self, pattern: str) -> list[str]:
        if pattern in self._now:
            return [pattern] if pattern in self._code else []
        stem = self._stem(pattern)
        return [path for path in self._code if path.startswith(stem) and covers(pattern, path)]

    def _stem(self, pattern: str) -> str:
        """Where all its files lie. A pattern with no slash matches at any depth."""
        return Anchor("file", pattern).stem if "/" in pattern or pattern in self._now else ""

    def _read_lines(self, blob: str, path: str, name: str) -> Lines:
        """Without the marks that a formatter changes."""
        content = self._read(blob) if blob else b""
        if len(content) > LARGEST_FILE or b"\0" in content:
            return Lines()
        lines = _of_symbol(path, content, name) if name else content.split(b"\n")
        return Counter(filter(None, (line.translate(None, _LAYOUT) for line in lines)))


def _of_symbol(path: str, content: bytes, name: str) -> list[bytes]:
    """A definition runs up to the next one that is not its member. Where none can be read, it is the whole file."""
    lines = content.split(b"\n")
    if (symbols := defined_symbols(path, content)) is None:
        return lines
    ends = [*(symbol.line for symbol in symbols[1:]), len(lines) + 1]
    own = ((symbol.line, end) for symbol, end in zip(symbols, ends, strict=False) if f".{name}." in f".{symbol.name}.")
    return [line for start, end in own for line in lines[start - 1 : end - 1]]
