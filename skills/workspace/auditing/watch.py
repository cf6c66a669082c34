"""Watch files by their status, with exact copies to put back."""

import filecmp
import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from groundwire.skills.workspace.auditing.listing import is_cache


class FileState(Struct, frozen=True, array_like=True):
    """The change time cannot be set by a program, so an equal state means an untouched file."""

    mode: int
    size: int
    modified: int
    changed: int
    inode: int


class Watch(Struct, frozen=True):
    """Every file at or under `roots`, by absolute path."""

    roots: list[str]
    files: dict[str, FileState]

    def touched(self) -> list[str]:
        now = dict(walk(self.roots))
        return sorted(path for path in now.keys() | self.files.keys() if now.get(path) != self.files.get(path))


def walk(roots: Iterable[str]) -> Iterator[tuple[str, FileState]]:
    """Files and symlinks, which are never followed. Caches and repositories under a root are left out."""
    pending = list(roots)
    while pending:
        path = pending.pop()
        try:
            status = os.lstat(path)
            names = os.listdir(path) if stat.S_ISDIR(status.st_mode) else []  # noqa: PTH208  Strings are faster.
        except OSError:
            continue
        pending += [f"{path}/{name}" for name in names if name != ".git" and not is_cache(name)]
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, FileState(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class Copies:
    """Copies named by a file's state, so that a file which stays the same is copied once for many commands."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, files: Iterable[tuple[str, FileState]]) -> set[str]:
        """Copy what is new, and return the names of all the copies."""
        self._folder.mkdir(exist_ok=True)
        present = self._names()
        wanted = {_name(path, state): path for path, state in files}
        for name in wanted.keys() - present:
            partial = self._folder / f"{name}.{os.urandom(4).hex()}"
            with suppress(OSError):
                shutil.copyfile(wanted[name], partial, follow_symlinks=False)
                partial.replace(self._folder / name)
        return set(wanted)

    def prune(self, needed: Collection[str]) -> None:
        for name in self._names().difference(needed):
            (self._folder / name).unlink(missing_ok=True)

    def find(self, path: str, state: FileState) -> Path | None:
        copy = self._folder / _name(path, state)
        return copy if os.path.lexists(copy) else None

    def _names(self) -> set[str]:
        return set(os.listdir(self._folder))  # noqa: PTH208


def is_unchanged(file: Path, copy: Path, state: FileState) -> bool:
    try:
        if file.lstat().st_mode != state.mode:
            return False
        return file.readlink() == copy.readlink() if copy.is_symlink() else filecmp.cmp(file, copy, shallow=False)
    except OSError:
        return False
    finally:
        filecmp.clear_cache()  # It remembers answers by size and time, which a command can fake.


def put_back(file: Path, copy: Path, state: FileState) -> None:
    """Nothing may be at `file` yet."""
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(copy, file, follow_symlinks=False)
    if not copy.is_symlink():
        file.chmod(stat.S_IMODE(state.mode))
        os.utime(file, ns=(state.modified, state.modified))


def _name(path: str, state: FileState) -> str:
    key = f"{path}\0{state.mode} {state.size} {state.modified} {state.changed} {state.inode}"
    return hashlib.blake2b(os.fsencode(key), digest_size=16).hexdigest()
