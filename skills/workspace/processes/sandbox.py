"""Confine a command with bubblewrap."""

import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from groundwire.foundation.git import Git
from groundwire.skills.workspace.processes import host

# No `--new-session`: the supervisor has already left the terminal's session.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
# Not /tmp itself: tools prune their old folders there, and a project may be mounted inside one.
_TEMPORARY = "/tmp/sandbox"
_PROBE_SECONDS = 20


@dataclass(frozen=True)
class Access:
    """What one command may reach beyond the defaults. Paths are absolute, as the command sees them."""

    read_only: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    mounts: Sequence[tuple[Path, Path]] = ()


class _Kind(IntEnum):
    """Of two layers on one path, the later kind wins."""

    TOOLCHAIN = 0
    WRITABLE = 1
    MOUNT = 2
    READ_ONLY = 3
    HIDDEN = 4


class _Layer(NamedTuple):
    target: Path
    kind: _Kind
    source: Path


class Sandbox:
    """The machine is read-only, but for the project, package caches and temporary folders of the sandbox's own.

    The temporary folders last as long as this object, so that one command can use what another left there.
    """

    def __init__(self, root: Path, writable: Sequence[str]) -> None:
        self._root = root.resolve()
        self._opened = [(self._root / os.path.expanduser(path)).resolve() for path in writable]  # noqa: PTH111
        self._program = shutil.which("bwrap")

    @cached_property
    def obstacle(self) -> str | None:
        """Why commands cannot be confined on this machine, or None if they can."""
        if not self._program:
            return "bubblewrap is not installed"
        # Root loses its right to other users' files inside, and could then not work on their project.
        check = 'test -w "$0" || { echo "the project would not be writable" >&2; exit 1; }'
        words = [self._program, *_ISOLATION, *_SYSTEM, "--bind", str(self._root), str(self._root)]
        words += ["/bin/sh", "-c", check if os.access(self._root, os.W_OK) else "true", str(self._root)]
        try:
            done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS, env={})
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"bubblewrap cannot start ({type(error).__name__})"
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit code {done.returncode}"
        return f"bubblewrap cannot start ({cause})" if done.returncode else None

    def prefix(self, command: str, cwd: Path, env: Mapping[str, str], access: Access, *, network: bool) -> list[str]:
        """The words to put before a program to confine it. It keeps the environment that it is started with."""
        assert self._program
        words = [self._program, *_ISOLATION, *(["--share-net"] if network else []), *_SYSTEM]
        for folder in host.REPLACED_FOLDERS:
            if folder.is_dir() and not folder.is_symlink():
                words += ["--bind", str(self._private(str(folder))), str(folder)]
        self._private(_TEMPORARY)
        words += ["--setenv", "TMPDIR", _TEMPORARY]
        home = Path(env.get("HOME", ""))
        if not (home.is_absolute() and os.access(home, os.X_OK)):
            home = self._private(f"{_TEMPORARY}-home")
            words += ["--setenv", "HOME", f"{_TEMPORARY}-home"]
        layers = _in_order([*self._machine_layers(command, home, env), *self._project_layers(cwd, access)])
        for layer in layers:
            words += self._mount(layer)
        for folder in {layer.target for layer in layers if layer.kind is _Kind.HIDDEN and layer.source.is_dir()}:
            words += ["--remount-ro", str(folder)]
        return [*words, "--chdir", str(cwd.resolve()), "--"]

    def _machine_layers(self, command: str, home: Path, env: Mapping[str, str]) -> list[_Layer]:
        readable = host.toolchains(command, self._root, env)
        writable = [*host.package_caches(home, env), *self._opened]
        masked = [path for path in host.credentials(home) if os.access(path, os.F_OK)]
        masked = [path for path in masked if not any(opened.is_relative_to(path.resolve()) for opened in self._opened)]
        return [
            *(_Layer(path, _Kind.TOOLCHAIN, path) for path in readable if _needs_mount(path, readable, self._root)),
            *_layers(_Kind.WRITABLE, writable),
            *_layers(_Kind.HIDDEN, masked),
        ]

    def _project_layers(self, cwd: Path, access: Access) -> list[_Layer]:
        mounts = [_Layer(target.resolve(), _Kind.MOUNT, source.resolve()) for source, target in access.mounts]
        elsewhere = [] if cwd.resolve().is_relative_to(self._root) else [cwd]
        return [
            *mounts,
            *_layers(_Kind.WRITABLE, [self._root, *elsewhere, *access.writable]),
            *_layers(_Kind.READ_ONLY, [*self._git_folders, *access.read_only], mounts),
            *_layers(_Kind.HIDDEN, access.hidden, mounts),
        ]

    def _mount(self, layer: _Layer) -> list[str]:
        if layer.kind is _Kind.HIDDEN and layer.source.is_dir():
            return ["--tmpfs", str(layer.target)]
        if layer.kind is _Kind.HIDDEN:
            return ["--ro-bind", str(self._scratch / "empty"), str(layer.target)]
        option = "--bind-try" if layer.kind in (_Kind.WRITABLE, _Kind.MOUNT) else "--ro-bind-try"
        return [option, str(layer.source), str(layer.target)]

    @cached_property
    def _git_folders(self) -> list[Path]:
        """A linked worktree keeps its repository elsewhere."""
        common = Git(self._root).attempt("rev-parse", "--git-common-dir").stdout.rstrip(b"\n")
        return [self._root / ".git", *([self._root / os.fsdecode(common)] if common else [])]

    @cached_property
    def _scratch(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="groundwire-sandbox-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        (folder / "empty").touch()
        return folder

    def _private(self, inside: str) -> Path:
        folder = self._scratch / inside.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _layers(kind: _Kind, paths: Sequence[Path], mounts: Sequence[_Layer] = ()) -> list[_Layer]:
    """A layer for each path that exists. A path under a mount stands for the file that is mounted there."""
    layers = []
    for target in (Path(os.path.realpath(path)) for path in paths):
        above = [mount for mount in mounts if target.is_relative_to(mount.target)]
        nearest = max(above, key=lambda mount: len(mount.target.parts), default=None)
        source = nearest.source / target.relative_to(nearest.target) if nearest else target
        if os.access(source, os.F_OK):
            layers.append(_Layer(target, kind, source))
    return layers


def _in_order(layers: list[_Layer]) -> list[_Layer]:
    """From the top down, so that the deepest path decides, and with one layer for each path."""
    ordered = sorted(layers, key=lambda layer: (len(layer.target.parts), layer))
    return list({layer.target: layer for layer in ordered}.values())


def _needs_mount(toolchain: Path, others: set[Path], root: Path) -> bool:
    return not toolchain.is_relative_to(root) and others.isdisjoint(toolchain.parents)
