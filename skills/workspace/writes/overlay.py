"""A command writes to an overlay of the project. Afterwards, code decides which of its writes land.

With bubblewrap on Linux 5.13 or later, in a project that you own on a local disk, a command writes to an overlay. When
it ends, the permitted writes move into the project. A file that you wrote meanwhile stays as you have it.
"""

import fcntl
import os
import signal
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from groundwire.modes.permissions import Permissions
from groundwire.skills.workspace.file_kinds import is_derived_file, is_environment, may_be_build_folder
from groundwire.skills.workspace.guard import MAX_DIFFED_FILES, UNKNOWN, Layer, Settled, content_for_diff
from groundwire.skills.workspace.writes import landing
from groundwire.skills.workspace.writes.authorship import DELETED, Authorship, fingerprint
from groundwire.skills.workspace.writes.landing import Landing, Step
from groundwire.skills.workspace.writes.proposal import Proposal, Proposed

UNDONE_FOLDER = "undone"

_MAX_SET_ASIDE = 200


@dataclass
class _Decision:
    landing: list[Proposed] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)


class Overlay:
    """`folder` receives the writes that the mode refused, in case the command moved work there."""

    journal = None

    def __init__(self, permissions: Permissions, authorship: Authorship, folder: Path) -> None:
        self._root, self._permissions, self._authorship, self._folder = authorship.root, permissions, authorship, folder
        self._open: tuple[Layer, int] | None = None
        self._before: dict[str, bytes | None] = {}

    def before(self, path: str) -> bytes | None:
        return self._before.get(path, UNKNOWN)

    def begin(self) -> Layer:
        layer = Layer.create(self._root)
        self._open = layer, layer.work.stat().st_ctime_ns  # By the file system's own clock.
        return layer

    def finish(self) -> Settled:
        assert self._open, "begin() comes first"
        (layer, began), self._open = self._open, None
        try:
            return self._settle(layer, began)
        finally:
            # After an error in mid-landing, the next run completes it.
            layer.release() if landing.announced(layer) else layer.discard()

    def _settle(self, layer: Layer, began: int) -> Settled:
        decision = self._decide(layer, began)
        files = {p.path: p.action for p in decision.landing if _is_own_file(p)}
        stamps = {path: landing.stamp(self._root / path) for path in files}
        versions = {path: fingerprint(layer.upper / path) if files[path] == "put" else DELETED for path in files}
        writes = self._authorship.claim(versions) if versions else []
        keeps = {write.name for write in writes if write.replaced and not is_derived_file(write.name)}
        ignored = {write.name for write in writes if write.ignored}
        named = _worth_naming(files.keys() - ignored)[:MAX_DIFFED_FILES]
        self._before = {path: content_for_diff(self._root / path) for path in named}
        new_ignored = self._new_ignored(decision.landing, {path for path in ignored if not stamps[path]})
        steps = [
            Step(p.action, os.fsencode(p.path), *((stamps[p.path], p.path in keeps) if _is_own_file(p) else ()))
            for p in decision.landing
        ]
        conflicts: set[str] = set()
        if steps or decision.conflicts:
            plan = Landing(self._authorship.run, steps, list(map(os.fsencode, decision.conflicts)))
            landing.announce(layer, plan)
            conflicts.update(landing.land(self._root, layer, plan))
        if writes:
            self._authorship.done()
        return Settled(
            changed=_worth_naming(files.keys() - ignored - conflicts),
            undone=_worth_naming(decision.refused),
            kept=self._set_aside(layer, decision.refused),
            ignored=_worth_naming(new_ignored),
            replaced=_worth_naming(keeps - conflicts),
            conflicts=_worth_naming(conflicts),
        )

    def _decide(self, layer: Layer, began: int) -> _Decision:
        decision, authorship = _Decision(), self._authorship
        proposal = Proposal(
            self._root,
            layer.upper,
            is_tracked=lambda folder: bool(authorship.in_head([folder])),
            is_ignored=lambda folder: bool(authorship.ignored([f"{folder}/"])),
        )
        for proposed in proposal:
            if not self._is_allowed(proposed, layer):
                decision.refused += [proposed.path] if _is_own_file(proposed) else []
            elif _is_own_file(proposed) and self._changed_since(proposed.path, began):
                decision.conflicts.append(proposed.path)
            else:
                decision.landing.append(proposed)
                if proposed.action == "put" and proposed.derived == proposed.path:
                    _ignore_itself(layer.upper / proposed.path)
        decision.landing = list(_without_needless_folders(decision.landing, decision.refused))
        return decision

    def _is_allowed(self, proposed: Proposed, layer: Layer) -> bool:
        may_write, path = self._permissions.may_write, proposed.path
        if proposed.derived:
            folder = proposed.derived.removesuffix("/.git")
            return may_write(f"{folder}/") and not self._overlaps_named_path(path, proposed.derived)
        if proposed.action in ("make folder", "remove folder"):
            return may_write(f"{path}/")
        place = (layer.upper if proposed.action == "put" else self._root) / path
        if place.is_symlink():  # It can stand for a folder, and for all that is protected under that name.
            return may_write(path) and may_write(f"{path}/") and not self._overlaps_named_path(path, path)
        return may_write(path)

    def _overlaps_named_path(self, path: str, top: str) -> bool:
        """Whether a rule names something at or under `top` that `path` holds or lies in."""
        named = (f"{root}/" for root in self._permissions.protected_roots if f"{root}/".startswith(f"{top}/"))
        return any(root.startswith(f"{path}/") or path.startswith(root) for root in named)

    def _changed_since(self, path: str, began: int) -> bool:
        """Whether somebody else has written, removed or renamed the file, or may yet write it."""
        file = self._root / path
        if _is_file(file):
            return file.lstat().st_ctime_ns > began or _is_open_for_writing(file)
        folder = next(folder for folder in file.parents if os.path.lexists(folder))
        return not file.is_dir() and folder.lstat().st_ctime_ns > began and bool(self._authorship.in_head([path]))

    def _new_ignored(self, landed: list[Proposed], files: set[str]) -> list[str]:
        """The topmost of the new paths that git ignores."""
        folders = [f"{p.path}/" for p in landed if p.action == "make folder"] if files else []
        built = [
            f"{p.path}/" for p in landed if p.action == "put" and p.derived == p.path and may_be_build_folder(p.path)
        ]
        tops = {*self._authorship.ignored(folders), *files, *built}
        return [path for path in tops if not any(f"{above}/" in tops for above in map(str, Path(path).parents))]

    def _set_aside(self, layer: Layer, refused: list[str]) -> Path | None:
        """A mode that writes nothing can have moved nothing, so its commands leave no trace."""
        if not refused or not self._permissions.mode.writable:
            return None
        parent = self._folder / UNDONE_FOLDER
        batch = parent / f"command-{len(list(parent.glob('*'))) + 1}"
        landing.set_aside(layer, refused[:_MAX_SET_ASIDE], batch)
        return batch if batch.exists() else None


def recover_landings(root: Path) -> Settled:
    """Complete the landings that a kill cut off. A command that had not ended leaves nothing."""
    changed, conflicts = set(), []
    for layer in Layer.abandoned(root := root.resolve()):
        if plan := landing.announced(layer):
            conflicts += landing.land(root, layer, plan)
            changed |= {os.fsdecode(step.path) for step in plan.steps if step.expects != landing.ANYTHING}
        layer.discard()
    return Settled(changed=tuple(sorted(changed.difference(conflicts))), conflicts=tuple(conflicts))


def _is_own_file(proposed: Proposed) -> bool:
    """Whether it changes the content of a file that is the project's, not a tool's."""
    return proposed.action in ("put", "delete") and not proposed.derived


def _worth_naming(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({path for path in paths if not is_derived_file(path)}))


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _is_open_for_writing(file: Path) -> bool:
    """A program such as a database would go on writing to the file that was replaced. Linux then refuses a lease."""
    with suppress(OSError), os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW), "rb") as stream:
        fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # A broken lease would send a fatal signal.
        try:
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False


def _ignore_itself(folder: Path) -> None:
    """A new environment of any name is made to ignore itself, as uv's and Python 3.13's do."""
    if is_environment(folder) and not os.path.lexists(folder / ".gitignore"):
        (folder / ".gitignore").write_text("*\n")


def _without_needless_folders(landed: list[Proposed], refused: list[str]) -> Iterator[Proposed]:
    """A new folder whose files were all refused is not made. One with a file that lands is made for that file."""
    above = {str(folder) for path in refused for folder in Path(path).parents}
    return (proposed for proposed in landed if proposed.action != "make folder" or proposed.path not in above)
