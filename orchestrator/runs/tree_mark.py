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
_NEVER = 2**63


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
    """A file is the run's work if it changed while the run was changing the tree. All times are the file system's."""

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
        last_beat = self._path.stat().st_mtime_ns + _AFTERLIFE_NANOSECONDS if mark.began else 0
        return self._theirs(mark, now, last_beat)

    @contextmanager
    def changing(self) -> Iterator[None]:
        self._save(self.read())
        self._save(replace(self.read(), began=self._path.stat().st_mtime_ns))
        over = threading.Event()
        threading.Thread(target=self._beat, args=(over,), daemon=True).start()
        try:
            yield
        finally:
            try:
                mark, now = self.read(), snapshot(self._git)
                self._save(replace(mark, tree=now, theirs=self._theirs(mark, now, _NEVER), began=0))
            finally:
                over.set()

    def _beat(self, over: threading.Event) -> None:
        while not over.wait(_BEAT_SECONDS):
            os.utime(self._path)

    def _save(self, mark: Mark) -> None:
        save_record(self._path, mark, FORMAT_VERSION)

    def _theirs(self, mark: Mark, now: str, until: int) -> list[str]:
        if mark.tree in ("", now):
            return mark.theirs
        differing = self._git.paths("diff-tree", "-r", "-z", "--name-only", mark.tree, now)
        outside = (path for path in differing if not any(mark.began <= t <= until for t in self._times(mark, path)))
        return sorted({*mark.theirs, *outside})

    def _times(self, mark: Mark, path: str) -> Iterator[int]:
        """When `path` may have come to differ: its own time, or that of a folder that lost it or was moved here."""
        places = (PurePosixPath(path), *PurePosixPath(path).parents)
        existing = [place for place in places if os.path.lexists(self._git.root / place)]
        yield (self._git.root / existing[0]).lstat().st_ctime_ns
        for folder in existing[1:-1]:
            if self._git.resolve(f"{mark.tree}:{folder}"):
                return
            yield (self._git.root / folder).lstat().st_ctime_ns
