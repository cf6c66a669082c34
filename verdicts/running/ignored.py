"""Choose the ignored files that a copy gets: what the tests need, but nothing that could sway them unseen."""

import fnmatch
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from groundwire.base.errors import UsageError
from groundwire.base.globs import Globs
from groundwire.base.snapshots import CACHES, ENVIRONMENTS, with_private_index
from groundwire.verdicts.runners.registry import BUILD_FOLDERS, CONFIGURATION, SOURCES, USUAL_TESTS
from groundwire.verdicts.running.provenance import status_of
from groundwire.verdicts.running.submodules import pointers
from groundwire.verdicts.trees import Tree

# Anything larger is linked where an overlay takes the writes, and cloned elsewhere.
MAX_COPIED_FILES = 2_000
"""Files in an ignored folder that is copied to a worktree."""
MAX_COPIED_BYTES = 20_000_000
"""Bytes in an ignored folder that is copied to a worktree."""

_USELESS = re.compile("|".join(map(fnmatch.translate, (*CACHES, ".git", ".tox", ".nox", ".gradle"))))
_TEST_CODE = Globs([glob for glob in USUAL_TESTS if not glob.endswith("/")])
_RUNNER_FILES = Globs(CONFIGURATION)
# A build writes these, and the change that brings in such a build is the first to ignore them.
VERSION_FILES = Globs(("_version.py", "__version__.py", "version.py"))
# Each run of the tests by hand writes these anew, which says nothing about the environment.
REPORTS = Globs(
    (
        *("htmlcov/", "/coverage/", "coverage.xml", "coverage.json", ".coverage.*", "lcov.info", "*.lcov", "*.log"),
        *("cover*.out", "profile.out", "c.out", "coverage.txt", "cover*.html", "*.cov", "*.coverprofile"),  # Go
        *("*.profraw", "cobertura.xml", "tarpaulin-report.*"),  # Cargo
    )
)


@dataclass
class Extras:
    """Paths from the project's root. `linked` are environments, and `packages` are node_modules folders.

    `left_out` is worth telling a person. `empty` are the folders among `copied` that git does not even ignore.
    """

    copied: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)
    large: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)


def find_extras(tree: Tree, base: Tree, holdout: Globs, checked_out: Mapping[str, Tree]) -> Extras:
    """Sort out whatever is in the work tree but not in `tree`, its snapshot, or in its `checked_out` submodules."""
    sorter = _Sorter(tree.git.root, base, holdout)
    for prefix, repository in (("", tree), *((f"{top}/", inner) for top, inner in checked_out.items())):
        for path in (prefix + path.rstrip("/") for path in _outside(repository)):
            # .memory has generated and personal notes, which no test needs.
            if path not in checked_out and not f"{path}/".startswith(".memory/"):
                sorter.take(path, foreign=bool(prefix) or os.path.lexists(tree.git.root / path / ".git"))
    sorter.extras.empty = _unignored_folders(tree, sorter.extras.copied)
    return sorter.extras


def contents(root: Path, path: str) -> Iterator[str]:
    """The files, links, empty folders and whole environments at or under `path`."""
    # Strings are faster than paths, and a folder of data may hold very many files.
    place, name = f"{root}/{path}", path.rpartition("/")[2]
    # Old classes in a build folder could pass for new.
    is_build = any(name == folder and (root / path).with_name(sign).exists() for folder, sign in BUILD_FOLDERS)
    if is_build or _USELESS.match(name) or not (status := status_of(place)):
        return
    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) or is_installed(place):
        yield path
    elif stat.S_ISDIR(status.st_mode) and os.access(place, os.R_OK | os.X_OK):
        names = sorted(entry.name for entry in os.scandir(place))
        if not names:
            yield path
        for inner in names:
            yield from contents(root, f"{path}/{inner}")


def _unignored_folders(tree: Tree, paths: Iterable[str]) -> list[str]:
    root = tree.git.root
    folders = [p for p in paths if (root / p).is_dir() and not (root / p).is_symlink()]
    if not folders:
        return []
    names = b"".join(os.fsencode(f"./{path}/") + b"\0" for path in folders)
    git = tree.git.with_env(GIT_LITERAL_PATHSPECS="0")
    ignored = os.fsdecode(git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=names).stdout).split("\0")
    return [path for path in folders if f"./{path}/" not in ignored]


def _outside(tree: Tree) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="groundwire-index-") as scratch:
        git = with_private_index(tree.git, Path(scratch, "index"))
        git.output("read-tree", tree.id)
        others = git.paths("ls-files", "-z", "--others", "--directory")
    places = {path: tree.git.root / path for path in pointers(tree)}
    return [*others, *(path for path, place in places.items() if place.is_dir() and any(place.iterdir()))]


class _Sorter:
    def __init__(self, root: Path, base: Tree, holdout: Globs) -> None:
        self.extras = Extras()
        self._root, self._base, self._holdout = root, base, holdout

    def take(self, top: str, *, foreign: bool) -> None:
        """Sort one file or folder. The files of another repository, such as a submodule, are taken as they are."""
        paths = list(islice(contents(self._root, top), MAX_COPIED_FILES + 1))
        if len(paths) > MAX_COPIED_FILES or sum(map(self._size, paths)) > MAX_COPIED_BYTES:
            self.extras.large.append(top)
            return
        for path in paths:
            if path.rpartition("/")[2] == "node_modules":
                self.extras.packages.append(path)
            elif is_environment(self._root / path):
                self.extras.linked.append(path)
            elif foreign or self._holdout.matches(path) or not self._could_sway(path):
                self.extras.copied.append(path)
            elif path == top or not self._base_ignores(f"{top}/"):
                self.extras.left_out.append(path)

    def _size(self, path: str) -> int:
        try:
            return (self._root / path).lstat().st_size
        except OSError:
            return 0

    def _could_sway(self, path: str) -> bool:
        """Tests and runner settings outside git, old results, and code that only this change or machine ignores."""
        place = self._root / path
        if VERSION_FILES.matches(path):
            return False
        if path in self._base.entries or _RUNNER_FILES.matches(path):
            return True
        if path.endswith(SOURCES):
            return _TEST_CODE.matches(path) or not self._base_ignores(path)
        return place.suffix == ".xml" and _holds_results(place)

    def _base_ignores(self, path: str) -> bool:
        return any(path.startswith(top) and rules.matches(path.removeprefix(top)) for top, rules in self._ignores)

    @cached_property
    def _ignores(self) -> list[tuple[str, Globs]]:
        files = self._base.read_all(path for path in self._base.entries if path.rpartition("/")[2] == ".gitignore")
        return [("", Globs(ENVIRONMENTS)), *((path.removesuffix(".gitignore"), _rules(text)) for path, text in files)]


def _rules(content: bytes) -> Globs:
    """Git passes over a malformed line, so the same is done here."""
    lines = content.decode("utf-8-sig", errors="replace").splitlines()
    return Globs(filter(_is_well_formed, lines))


def _is_well_formed(line: str) -> bool:
    try:
        Globs([line]).validate()
    except UsageError:
        return False
    return True


def is_environment(place: Path | str) -> bool:
    return os.path.lexists(f"{place}/pyvenv.cfg") or os.path.lexists(f"{place}/conda-meta")


def is_installed(place: str) -> bool:
    return place.endswith("/node_modules") or is_environment(place)


def _holds_results(place: Path) -> bool:
    try:
        with place.open("rb") as file:
            return b"<testsuite" in file.read(1000)
    except OSError:
        return False
