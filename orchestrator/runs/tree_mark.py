"""The work tree as a run last left it, so that a resumed run can tell its own work from a person's edits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from groundwire.foundation.git import Git
from groundwire.foundation.records import load_record, save_record
from groundwire.foundation.snapshots import snapshot

FORMAT_VERSION = 1


class Mark(Struct):
    """`busy` means that the run was killed while it changed the tree, so later differences may be its own.

    `base` is the tree that a task is gated against. A plan's stages have none: they are gated against HEAD.
    """

    tree: str = ""
    busy: bool = False
    base: str = ""


class TreeMark:
    def __init__(self, git: Git, folder: Path) -> None:
        self._git = git
        self._path = folder / "tree.json"

    def read(self) -> Mark:
        return load_record(self._path, Mark, FORMAT_VERSION) if self._path.exists() else Mark()

    def set_base(self, tree: str) -> None:
        self._update(base=tree)

    @contextmanager
    def changing(self) -> Iterator[None]:
        self._update(busy=True)
        try:
            yield
        finally:
            self._update(tree=snapshot(self._git), busy=False)

    def _update(self, **changes: object) -> None:
        save_record(self._path, replace(self.read(), **changes), FORMAT_VERSION)
