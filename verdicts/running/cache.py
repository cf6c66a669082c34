"""Runs, kept by tree and environment, so that none is made twice.

The gate reuses a run of the tests while the files, ignored or not, and the commands, variables and installed packages
are the same. The run of a change is reused for a day, and a stored failure counts only if it fails again. The gate
cannot see that a database or a service has changed, so delete `.groundwire/gate` after you alter one. Compilers' caches
are kept in `~/.cache/groundwire`, and code that deliberately rewrites one could sway a later run.
"""

import contextlib
import hashlib
import hmac
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from groundwire.base.state import STATE_FOLDER, state_path
from groundwire.verdicts.runners.makefiles import JUSTFILES, MAKEFILES
from groundwire.verdicts.runners.registry import SOURCES
from groundwire.verdicts.running.fingerprint import stamp
from groundwire.verdicts.running.places import cache_folder
from groundwire.verdicts.trees import Tree

MAX_ENTRIES = 60
MAX_AGE = 86_400
"""Seconds. The date, and whatever else no fingerprint holds, cannot keep a change green for longer."""
_FOLDER = ("gate", "runs")
_SCRIPTS = (*SOURCES, ".sh", ".mk", *MAKEFILES, *JUSTFILES, "package.json", "tox.ini")
_SECRET_BYTES = 32


class Bookkeeping:
    """The files that Groundwire reads and tests seldom do: those named in `places`, and the Markdown under them."""

    def __init__(self, places: Sequence[str]) -> None:
        self._files, self._folders = set(places), tuple(f"{place}/" for place in places)

    @classmethod
    def unnamed(cls, places: Sequence[str], tree: Tree, commands: Sequence[str]) -> "Bookkeeping":
        """Without the places that the project's code or commands name, since a test may list what is in them."""
        names = {place: re.escape(place.rpartition("/")[2]) for place in places}
        if not names:
            return cls(())
        pattern = rf"""(^|["'`/ =])({"|".join(sorted(set(names.values())))})(["'`/]|$)"""
        git, files = tree.git.with_env(GIT_LITERAL_PATHSPECS="0"), (f"*{suffix}" for suffix in _SCRIPTS)
        found = git.attempt("grep", "-IhoE", "-e", pattern, tree.at_hand, "--", *files)
        if found.returncode > 1:
            return cls(())
        text = "\n".join((os.fsdecode(found.stdout), *commands))
        return cls([place for place, name in names.items() if not re.search(rf"(?<![\w.-]){name}(?![\w.-])", text)])

    def holds(self, path: str) -> bool:
        return path in self._files or (path.endswith(".md") and path.startswith(self._folders))

    def watched(self, tree: Tree) -> list[str]:
        """The files that a run would open if it cared. Where there is no note yet, other Markdown stands for them."""
        own = list(filter(self.holds, tree.entries))
        has_notes = any(path.endswith(".md") for path in own)
        return own if has_notes else [*own, *(path for path in tree.entries if path.endswith(".md"))]


class RunCache:
    """An entry is a run's folder of artifacts. One that is missing, damaged or forged is simply run again.

    `orders` is whatever else tells one run of a tree from another.
    """

    def __init__(self, root: Path, environment: str, bookkeeping: Bookkeeping) -> None:
        self._root, self._environment, self.bookkeeping = root, environment, bookkeeping

    def fetch(self, tree: Tree, orders: object, target: Path, *, max_age: float = MAX_AGE) -> bool:
        """Copy such a run to `target`, if there is one."""
        for key in (self._key(tree, orders, exact=True), self._key(tree, orders, exact=False)):
            entry = self._root.joinpath(STATE_FOLDER, *_FOLDER, key)
            with contextlib.suppress(OSError):
                folder = entry / self._signature(key, entry)
                if time.time() - folder.stat().st_ctime <= max_age:
                    shutil.copytree(folder, target)
                    os.utime(entry)
                    return True
            shutil.rmtree(target, ignore_errors=True)
        return False

    def keep(self, tree: Tree, orders: object, source: Path, *, exact: bool) -> None:
        """Unless it is `exact`, the run also serves for trees that differ only in their bookkeeping."""
        self.forget(tree, orders)
        entry = state_path(self._root, *_FOLDER, key := self._key(tree, orders, exact=exact))
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=entry.parent.parent) as scratch:
            staged = Path(scratch, "entry")
            shutil.copytree(source, staged / self._signature(key, source))
            staged.rename(entry)
            for old in sorted(entry.parent.iterdir(), key=stamp)[:-MAX_ENTRIES]:
                shutil.rmtree(old)

    def forget(self, tree: Tree, orders: object) -> None:
        for exact in (True, False):
            entry = self._root.joinpath(STATE_FOLDER, *_FOLDER, self._key(tree, orders, exact=exact))
            shutil.rmtree(entry, ignore_errors=True)

    def _key(self, tree: Tree, orders: object, *, exact: bool) -> str:
        entries = tree.entries.items()
        files = (f"{path}\0{mode}{blob}" for path, (mode, blob) in entries if exact or not self.bookkeeping.holds(path))
        return hashlib.sha256(os.fsencode("\0".join((self._environment, repr((orders, exact)), *files)))).hexdigest()

    def _signature(self, key: str, folder: Path) -> str:
        """An entry's files sit in a folder with this name, which nobody who can only write the project can work out."""
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        content = b"".join(os.fsencode(file.name) + file.read_bytes() for file in files)
        return hmac.new(self._secret, key.encode() + content, "sha256").hexdigest()

    @cached_property
    def _secret(self) -> bytes:
        """If it cannot be stored, runs are reused only within this gate."""
        file, secret = cache_folder() / "gate-key", os.urandom(_SECRET_BYTES)
        with contextlib.suppress(OSError):
            if file.exists() and len(stored := file.read_bytes()) == _SECRET_BYTES:
                return stored
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
            file.write_bytes(secret)
        return secret
