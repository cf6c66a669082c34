"""The work tree as a run last left it, so that the run can tell its own work from a person's edits."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from groundwire.foundation.git import Git
from groundwire.foundation.records import load_record, save_record
from groundwire.foundation.snapshots import snapshot

FORMAT_VERSION = 1

_BEAT_SECONDS = 0.25
_AFTERLIFE_NANOSECONDS = 1_500_000_000  # A command can outlive the last beat while it is being ended.


class Mark(Struct):
    """`base` is what the work is gated against, and `head` was HEAD then. `theirs` were edited by someone else.

    `began` is the file time at which a change by the run began, and 0 once that is over.
    """

    tree: str = ""
    base: str = ""
    head: str = ""
    theirs: list[str] = []
    began: int = 0


class TreeMark:
    """A file is the run's work if it changed inside `changing`. After a kill there, file times tell."""

    def __init__(self, git: Git, folder: Path) -> None:
        self._git = git
        self._path = folder / "tree.json"

    def read(self) -> Mark:
        return load_record(self._path, Mark, FORMAT_VERSION) if self._path.exists() else Mark()

    def adopt(self, base: str, head: str) -> None:
        """Take the tree as it is now for the run's own."""
        self._save(Mark(snapshot(self._git), base, head))

    def rebase(self, commit: str) -> None:
        self._save(replace(self.read(), base=commit, head=commit))

    def edited_by_others(self, now: str) -> list[str]:
        """The paths in the snapshot `now` that the run did not leave so, also if it was killed in mid-change."""
        mark = self.read()
        since = self._differing(mark.tree, now)
        if mark.began:
            until = self._path.stat().st_mtime_ns + _AFTERLIFE_NANOSECONDS
            since = [path for path in since if not any(mark.began <= t <= until for t in self._times(mark, path))]
        return sorted({*mark.theirs, *since})

    @contextmanager
    def changing(self) -> Iterator[None]:
        before = snapshot(self._git)
        if theirs := self.edited_by_others(before):  # One that was put back is nobody's any more.
            theirs = sorted(set(theirs).intersection(self._differing(self.read().base, before)))
        self._save(mark := replace(self.read(), tree=before, theirs=theirs))
        self._save(replace(mark, began=self._path.stat().st_mtime_ns))
        over = threading.Event()
        threading.Thread(target=self._beat, args=(over,), daemon=True).start()
        try:
            yield
        finally:
            try:
                self._save(replace(mark, tree=snapshot(self._git), began=0))
            finally:
                over.set()

    def _beat(self, over: threading.Event) -> None:
        while not over.wait(_BEAT_SECONDS):
            os.utime(self._path)

    def _save(self, mark: Mark) -> None:
        save_record(self._path, mark, FORMAT_VERSION)

    def _differing(self, old: str, new: str) -> list[str]:
        return [] if old in ("", new) else self._git.paths("diff-tree", "-r", "-z", "--name-only", old, new)

    def _times(self, mark: Mark, path: str) -> Iterator[int]:
        """When `path` may have come to differ: its own time, or that of a folder that lost it or was moved here."""
        places = (PurePosixPath(path), *PurePosixPath(path).parents)
        existing = [place for place in places if os.path.lexists(self._git.root / place)]
        yield (self._git.root / existing[0]).lstat().st_ctime_ns
        for folder in existing[1:-1]:
            if self._git.resolve(f"{mark.tree}:{folder}"):
                return
            yield (self._git.root / folder).lstat().st_ctime_ns
