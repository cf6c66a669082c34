"""Find the files of a checkout that no command may see, and notice new ones without listing it again.

The model and its commands cannot read secret files, or the paths in `workspace.hidden` and `gate.holdout`, even in
git's history. Templates such as `.env.example` are not hidden. Commands can still read a certificate that holds no key,
and a committed file with a secret's name in a folder of tests.
"""

import os
import re
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from groundwire.base.errors import Blocked
from groundwire.base.git import Git
from groundwire.base.globs import Globs
from groundwire.base.state import STATE_FOLDER
from groundwire.modes.permissions import SECRET_FILES
from groundwire.skills.workspace.file_kinds import is_environment, is_environments_own, is_tool_folder
from groundwire.verdicts.runners.registry import USUAL_TESTS

MAX_HIDDEN = 1500
"""Hidden files in a project, where a hidden folder counts as one."""

# A part of every secret file's name. Looking for it is many times quicker than matching the globs.
_CUE = re.compile(
    "|".join({re.escape(max(glob.strip("!/").split("*"), key=len)) for glob in SECRET_FILES if glob[0] != "!"})
)
_TEST_FOLDERS = Globs([*(glob for glob in USUAL_TESTS if glob.endswith("/")), "fixtures/", "/spec/"])
_MAX_CERTIFICATE_BYTES = 2_000_000
_CLOCK_TICK_NANOSECONDS = 20_000_000


class _Folder(NamedTuple):
    """`changed` is the folder's time when it was listed. Paths of folders end in a slash."""

    changed: int
    inner: list[str]
    hidden: list[str]
    is_repository: bool


class HiddenFiles:
    """`globs` are the project's own hidden paths, and `readable` those that a person has opened to commands."""

    def __init__(self, root: Path, globs: Sequence[str], readable: Sequence[str]) -> None:
        self.root = root
        self._own = Globs(globs, ignore_case=True)
        self._all = Globs((*SECRET_FILES, *globs), ignore_case=True)
        self._readable = Globs(readable)
        self._folders: dict[str, _Folder] = {}
        self.found: list[str] = []
        self.rules = repr((globs, readable))

    def current(self) -> list[str]:
        """The hidden files, and the topmost hidden folders with a slash. It costs one `stat` for each folder."""
        before = self._folders
        self._folders, pending, is_same = {}, [""], True
        while pending:
            name = pending.pop()
            with suppress(OSError):
                changed = os.stat(f"{self.root}/{name}").st_ctime_ns  # noqa: PTH116  Strings are faster.
                folder = before.get(name)
                if not folder or folder.changed != changed:
                    folder = self._list(name, changed)
                    is_same &= folder.hidden == (before[name].hidden if name in before else [])
                self._folders[name] = folder
                pending += folder.inner
        if not is_same or any(before[name].hidden for name in before.keys() - self._folders.keys()):
            self.found = sorted(self.among(path for folder in self._folders.values() for path in folder.hidden))
        if len(self.found) > MAX_HIDDEN:
            raise Blocked(
                f"{self.root} has more than {MAX_HIDDEN:,} separate files to hide from commands, such as "
                f"{self.found[-1]}. List their folder under [workspace] hidden, or run `groundwire allow FOLDER`."
            )
        return self.found

    @property
    def repositories(self) -> list[str]:
        """The folders that are repositories of their own, as `current` last saw them."""
        return [name for name, folder in self._folders.items() if name and folder.is_repository]

    def among(self, paths: Iterable[str]) -> set[str]:
        """Which of these paths are hidden, whether or not the work tree has them."""
        named = {path for path in paths if self._is_named(path)}
        by_name_alone = {path for path in named if not self._own.matches(path)}
        return named - self._fixtures(by_name_alone) - {path for path in by_name_alone if self._is_certificate(path)}

    def was_secret(self, path: str) -> bool:
        """Whether a committed file's old versions are hidden."""
        return self._is_named(path) and (self._own.matches(path) or not _TEST_FOLDERS.matches(path))

    def _is_named(self, path: str) -> bool:
        could_be = bool(_CUE.search(path.casefold()) or (self._own and self._own.matches(path)))
        return could_be and self._all.matches(path) and not self._readable.matches(path)

    def _list(self, name: str, changed: int) -> _Folder:
        # A second change within one tick of the file system's clock would leave the time as it is.
        is_settled = time.time_ns() - changed > _CLOCK_TICK_NANOSECONDS
        inner, hidden, is_repository = [], [], False
        in_environment = is_environment(f"{self.root}/{name}") and name  # A project's own `lib` is no package.
        for entry in os.scandir(f"{self.root}/{name}"):
            if entry.name in (".git", STATE_FOLDER):
                is_repository |= entry.name == ".git"
            elif in_environment and is_environments_own(entry.path) and not self._names_part_of(name + entry.name):
                continue
            elif not entry.is_dir(follow_symlinks=False):
                if self._is_named(path := name + entry.name + ("/" if entry.is_dir() else "")):
                    hidden.append(path)
            elif self._is_whole(path := f"{name}{entry.name}/"):
                hidden.append(path)
            elif not is_tool_folder(entry.name) or self._names_part_of(path):
                inner.append(path)
        return _Folder(changed if is_settled else 0, inner, sorted(hidden), is_repository)

    def _is_whole(self, folder: str) -> bool:
        """Whether the folder is hidden with all that is in it."""
        opened = [*(glob[1:] for glob in self._own.patterns if glob.startswith("!")), *self._readable.patterns]
        is_opened = any(glob.lstrip("/").startswith(folder) for glob in opened)
        return self._is_named(folder) and not is_opened and not is_environment(f"{self.root}/{folder}")

    def _names_part_of(self, folder: str) -> bool:
        return any(glob.lstrip("/").startswith(folder) for glob in self._own.patterns)

    def _fixtures(self, paths: Collection[str]) -> set[str]:
        if not (candidates := [path for path in _TEST_FOLDERS.filter(paths) if "\n" not in path]):
            return set()
        asked = b"".join(b"HEAD:" + os.fsencode(path.rstrip("/")) + b"\n" for path in candidates)
        answers = Git(self.root).attempt("cat-file", "--batch-check", stdin=asked).stdout.splitlines()
        return {path for path, answer in zip(candidates, answers, strict=False) if not answer.endswith(b" missing")}

    def _is_certificate(self, path: str) -> bool:
        file = self.root / path
        if not (path.lower().endswith((".pem", ".key")) and file.is_file()):
            return False
        try:
            content = file.read_bytes() if file.stat().st_size < _MAX_CERTIFICATE_BYTES else b""
        except OSError:
            return False
        kinds = re.findall(rb"-----BEGIN ([A-Z0-9 ]+)-----", content)
        return bool(kinds) and all(re.search(rb"CERTIFICATE|PUBLIC KEY|CRL|PARAMETERS", kind) for kind in kinds)
