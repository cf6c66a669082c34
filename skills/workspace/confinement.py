"""Express a mode's permissions as what the sandbox lets one shell command reach."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from groundwire.foundation.git import Git
from groundwire.foundation.globs import Globs
from groundwire.foundation.snapshots import with_private_index
from groundwire.foundation.state import STATE_FOLDER
from groundwire.modes.permissions import Permissions
from groundwire.skills.workspace.auditing.listing import read_listing
from groundwire.skills.workspace.processes.sandbox import Access


@contextmanager
def confinement(root: Path, permissions: Permissions, command: str, audit_store: Path) -> Iterator[Access]:
    """Protected paths are read-only. The project's own hidden paths are empty, but `.env` stays: tests may load it."""
    git = Git(root)
    tracked = git.paths("ls-files", "-z") if permissions.hidden else []
    hidden = _hidden_paths(git, permissions, tracked)
    sealed = [root / path for path in permissions.protected_roots if permissions.is_sealed(path)]
    with tempfile.TemporaryDirectory(prefix="groundwire-index-") as scratch:
        yield Access(
            read_only=[*sealed, *_named_artifacts(root, permissions, command)],
            hidden=[root / STATE_FOLDER, audit_store, *(root / path for path in _topmost(hidden, permissions))],
            mounts=_index_without(git, sorted(hidden.intersection(tracked)), Path(scratch, "index")),
        )


def _hidden_paths(git: Git, permissions: Permissions, tracked: list[str]) -> set[str]:
    if not permissions.hidden:
        return set()
    listing = read_listing(git)
    named = [path + ("/" if (git.root / path).is_dir() else "") for path in permissions.protected_roots]
    return set(
        Globs(permissions.hidden, ignore_case=True).filter([*tracked, *listing.untracked, *listing.ignored, *named])
    )


def _topmost(hidden: set[str], permissions: Permissions) -> set[str]:
    """One mount for a hidden folder, in place of one for each of its files."""
    globs = Globs(permissions.hidden, ignore_case=True)
    return {
        next((path[: slash.end()] for slash in re.finditer("/", path) if globs.matches(path[: slash.end()])), path)
        for path in hidden
    }


def _index_without(git: Git, hidden: list[str], copy: Path) -> list[tuple[Path, Path]]:
    """`git diff` would take the hidden files for deleted, and print them. This index tells it not to look."""
    if not hidden:
        return []
    index = git.location("--git-path", "index")
    shutil.copy2(index, copy)
    names = b"".join(os.fsencode(path) + b"\0" for path in hidden)
    with_private_index(git, copy).output("update-index", "--skip-worktree", "-z", "--stdin", stdin=names)
    return [(copy, index)]


def _named_artifacts(root: Path, permissions: Permissions, command: str) -> list[Path]:
    """A command can search the reports and long outputs that it names."""
    names = re.findall(rf"""{re.escape(STATE_FOLDER)}/[^\s"';|&<>()]+""", command)
    files = [Path(os.path.realpath(root / name)) for name in names]
    inside = [file for file in files if file.is_relative_to(root / STATE_FOLDER) and os.access(file, os.R_OK)]
    return [file for file in inside if file.is_file() and permissions.may_read(file.relative_to(root).as_posix())]
