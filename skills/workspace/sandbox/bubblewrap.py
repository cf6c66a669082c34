"""Confine a command with bubblewrap.

It needs Linux, `bwrap`, and the right to make user namespaces, which containers and stock Ubuntu often lack.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from groundwire.base.programs import find_program
from groundwire.skills.workspace.sandbox.policy import Launch, Policy, Rule

# No `--new-session`: the process has already left the terminal's session.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--as-pid-1")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
# The first process of the namespace, whose end ends all others. Its input closes when Groundwire lets go or dies.
_INIT = 'exec 3<&0 2>/dev/null; (read _ <&3; kill -KILL -1) & (exec "$@" 2>&1 </dev/null 3<&-); exit $?'
_MOUNT = '"$0" --all --no-mtab --fstab "$1" && shift && exec "$@"'


@dataclass(frozen=True)
class Bubblewrap:
    """`mounter` is the program that mounts overlays. Bubblewrap itself can from version 0.11."""

    program: str
    mounter: Literal["bwrap", "unshare"] | None
    name = "bubblewrap"
    mounts = True

    @property
    def overlays(self) -> bool:
        return self.mounter is not None

    def launch(self, words: Sequence[str], policy: Policy) -> Launch:
        rules = policy.rules.from_the_top()
        options = [*_ISOLATION, *(["--share-net"] if policy.network else []), *_SYSTEM]
        before: list[str] = []
        if self.mounter == "unshare" and (overlays := [rule for rule in rules if rule.right == "overlay"]):
            before, mounted = _mounted_aside(overlays)
            rules = [mounted.get(rule.path, rule) for rule in rules]
            options += ["--uid", str(os.geteuid()), "--gid", str(os.getegid())]
        empty = policy.scratch / "empty"
        empty.touch()
        folders = {rule.path for rule in rules if rule.right == "hidden" and rule.path.is_dir()}
        for rule in rules:
            options += ["--tmpfs", str(rule.path)] if rule.path in folders else _mount(rule, empty)
        for folder in folders:
            options += ["--remount-ro", str(folder)]
        options += ["--chdir", str(policy.cwd)]
        return Launch([*before, self.program, *options, "--", "/bin/sh", "-c", _INIT, "sh", *words], policy.env, True)


def _mount(rule: Rule, empty: Path) -> list[str]:
    path, source = str(rule.path), str(rule.source or rule.path)
    match rule.right:
        case "overlay":
            return ["--overlay-src", path, "--overlay", source, str(rule.work), path]
        case "hidden":
            return ["--ro-bind", str(empty), path]
        case _:
            return ["--bind-try" if rule.right == "write" else "--ro-bind-try", source, path]


def _mounted_aside(overlays: Sequence[Rule]) -> tuple[list[str], dict[Path, Rule]]:
    """The words that mount the overlays in a namespace around bubblewrap's, and rules that bind them from there."""
    lines, mounted = [], {}
    for rule in overlays:
        assert rule.source and rule.work
        view, work = rule.work / "view", rule.work / "inner"
        view.mkdir(exist_ok=True)
        work.mkdir(exist_ok=True)
        folders = {"lowerdir": rule.path, "upperdir": rule.source, "workdir": work}
        options = ",".join(f"{key}={_spelt(_as_option(folder))}" for key, folder in folders.items())
        lines.append(f"overlay {_spelt(str(view))} overlay {options},userxattr\n")
        mounted[rule.path] = Rule(rule.path, "write", view)
    table = view.with_name("fstab")
    table.write_bytes(os.fsencode("".join(lines)))
    unshare, mount = (find_program(name) or f"/usr/bin/{name}" for name in ("unshare", "mount"))
    return [unshare, "--user", "--map-root-user", "--mount", "/bin/sh", "-c", _MOUNT, mount, str(table)], mounted


def _as_option(folder: Path) -> str:
    return re.sub(r"([\\,:])", r"\\\1", str(folder))


def _spelt(field: str) -> str:
    """A field of fstab, where white space would end it."""
    return re.sub(r"[ \t\n\\]", lambda found: f"\\{ord(found[0]):03o}", field)
