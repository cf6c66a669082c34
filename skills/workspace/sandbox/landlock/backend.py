"""Confine a command with Landlock, which needs no user namespace.

It needs Linux 6.2 or later, on x86-64 or ARM64. A command can see the names in a hidden folder and other processes'
command lines, can change files' dates, and shares `/dev/shm`. It cannot open a pseudo-terminal, set extended attributes
or, before Landlock 9, use a named Unix socket. In a folder that holds something protected, such as the root, one
command can use only a few dozen new files.
"""

import marshal
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from groundwire.base.state import STATE_FOLDER
from groundwire.skills.workspace.sandbox.policy import Launch, Policy, Rule, Rules, replaced_in_git, without_mounts

_START = "import sys; sys.path.append(sys.argv[1]); from landlock.launcher import main; sys.exit(main(*sys.argv[2:]))"
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "shm")
_RANK = {"hidden": 0, "read": 1, "write": 2}


@dataclass(frozen=True)
class Landlock:
    """With `version`, it uses no feature of a later Landlock than that."""

    version: int = sys.maxsize
    name = "Landlock"
    overlays = mounts = False

    def launch(self, words: Sequence[str], policy: Policy) -> Launch:
        replaced = {str(rule.path): str(rule.source) for rule in replaced_in_git(policy.rules)}
        policy = without_mounts(policy)
        devices = [Rule(Path("/dev"), "hidden"), *(Rule(Path("/dev", name), "write") for name in _DEVICES)]
        rules = Rules([Rule(Path("/"), "read"), *devices, *policy.rules.from_the_top()])
        grants, split = allowances(rules)
        # A spare entry takes its place by a rename, so it must wait on the project's file system.
        states = (folder / STATE_FOLDER for folder in split)
        store = next((state for state in states if rules.deciding(state).right == "hidden"), policy.scratch)
        name = f"landlock-{os.urandom(6).hex()}"
        plan = {
            "grants": [(str(path), right) for path, right in grants],
            "rights": {str(rule.path): rule.right for rule in rules.from_the_top()},
            "split": [str(folder) for folder in split],
            "stand_ins": _empty_stand_ins(rules, policy.scratch) | replaced,
            "spares": str(store / f"{name}-spares"),
            "journal": str(policy.journal or ""),
            "network": policy.network,
            "version": self.version,
        }
        (file := policy.scratch / name).write_bytes(marshal.dumps(plan))
        return Launch([sys.executable, "-ISc", _START, str(Path(__file__).parents[1]), str(file), *words], policy.env)


def _empty_stand_ins(rules: Rules, scratch: Path) -> dict[str, str]:
    """Tools that walk a project stop at what they may not open, so what is hidden there reads as empty."""
    (folder := scratch / "empty-folder").mkdir(exist_ok=True)
    (file := scratch / "empty").touch()
    ordered = rules.from_the_top()
    above = {parent for rule in ordered if rule.right == "write" for parent in rule.path.parents}
    hidden = [rule.path for rule in ordered if rule.right == "hidden" and rule.path not in above]
    inside = [path for path in hidden if rules.deciding(path.parent).path != Path("/")]
    return {str(path): str(folder if os.path.isdir(path) else file) for path in inside}  # noqa: PTH112  Never raises.


def allowances(rules: Rules) -> tuple[list[tuple[Path, str]], list[Path]]:
    """What to allow, and the writable folders that were split.

    A right of Landlock's holds for all that is under a folder, so one with an exception is split into its entries.
    """
    ordered = rules.from_the_top()
    ruled = {rule.path for rule in ordered}
    least: dict[Path, int] = {}
    for rule in ordered:
        for folder in rule.path.parents:
            least[folder] = min(least.get(folder, _RANK["write"]), _RANK[rule.right])
    grants: list[tuple[Path, str]] = []
    split = []
    pending = [(rule.path, rule.right) for rule in ordered if rule.right != "hidden"]
    while pending:
        path, right = pending.pop()
        if least.get(path, _RANK[right]) >= _RANK[right]:
            grants.append((path, right))
            continue
        # Listing reaches into hidden folders too. The project needs it, and the folders above a home do not.
        if least[path] or rules.deciding(path).path != Path("/"):
            grants.append((path, "read" if least[path] else "list"))
        if right == "write":
            split.append(path)
        with suppress(OSError):
            pending += [(entry, right) for entry in path.iterdir() if entry not in ruled]
    return grants, split
