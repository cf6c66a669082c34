"""Put single files back, keep what was there, and note what was done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from groundwire.skills.workspace.auditing.baseline import UNDONE_FOLDER
from groundwire.skills.workspace.auditing.watch import Copies, FileState, is_unchanged, put_back


class Ledger:
    """Nothing is destroyed: whatever is in the way moves to a new folder under the run's `undone/`.

    After a kill, `until` is the time at which the command was dead for certain. What changed later is a person's.
    """

    def __init__(self, root: Path, git_dir: Path, folder: Path, copies: Copies, until: int | None) -> None:
        self._root = root
        self._git_dir = git_dir
        self._folder = folder
        self._copies = copies
        self._until = until
        self.undone: set[str] = set()
        self.unrestored: set[str] = set()
        self.kept: Path | None = None
        self.person_moved_on = any(self._is_later(git_dir / name) for name in ("HEAD", "logs/HEAD"))

    def blames_command(self, file: Path) -> bool:
        """A deletion has no time. It counts as the command's, unless a person has committed or switched since."""
        return not self._is_later(file) if os.path.lexists(file) else not self.person_moved_on

    def revert(self, path: str, state: FileState | None) -> None:
        """Make an absolute path what it was. No `state` means that there was no file."""
        file = Path(path)
        copy = self._copies.find(path, state) if state else None
        if not self.blames_command(file) or (state and copy and is_unchanged(file, copy, state)):
            return
        if state and not copy:
            self.unrestored.add(self.label(file))
            return
        with self.undoing(self.label(file)):
            self.clear(file)
            if state and copy:
                put_back(file, copy, state)

    @contextmanager
    def undoing(self, label: str) -> Iterator[None]:
        try:
            yield
        except OSError:
            self.unrestored.add(label)
        else:
            self.undone.add(label)

    def clear(self, file: Path) -> None:
        """Free a path. A file or a symlink that has taken the place of one of its folders goes too."""
        folders = [folder for folder in reversed(file.parents) if self._root in folder.parents]
        folders = [folder for folder in folders if folder != self._root / ".git"]
        obstacle = next((folder for folder in folders if folder.is_symlink() or not folder.is_dir()), file)
        if os.path.lexists(obstacle):
            # Under its own name, a kept repository would make the run's folder part of one.
            kept = self._keeping / self.label(obstacle).replace(".git", "dot-git")
            while os.path.lexists(kept):
                kept = kept.with_name(f"{kept.name}~")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(obstacle, kept)

    def remove_empty_folders(self, file: Path) -> None:
        with suppress(OSError):
            for folder in file.parents:
                if self._root in folder.parents:
                    folder.rmdir()

    def note(self, line: str) -> None:
        """Keep the id of a commit that no ref leads to any more."""
        with (self._keeping / "refs.txt").open("a", errors="replace") as file:
            file.write(f"{line}\n")

    def label(self, file: Path) -> str:
        if file.is_relative_to(self._root):
            return file.relative_to(self._root).as_posix()
        base = next(folder for folder in (self._git_dir, *self._git_dir.parents) if file.is_relative_to(folder))
        return f".git/{file.relative_to(base).as_posix()}"

    def _is_later(self, file: Path) -> bool:
        return self._until is not None and os.path.lexists(file) and file.lstat().st_ctime_ns > self._until

    @cached_property
    def _keeping(self) -> Path:
        parent = self._folder / UNDONE_FOLDER
        parent.mkdir(parents=True, exist_ok=True)
        number = max((int(entry.name) for entry in parent.iterdir() if entry.name.isdigit()), default=0) + 1
        self.kept = parent / str(number)
        self.kept.mkdir(mode=0o700, exist_ok=True)
        return self.kept
