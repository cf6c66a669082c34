"""Explain a failure that the sandbox or a withheld variable may have caused, with the setting that would allow it."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from groundwire.skills.workspace.processes.host import credentials, is_replaced

_NO_NETWORK = r"(?i)network is unreachable|name resolution|could not resolve|EAI_AGAIN|ENETUNREACH|connection refused"
_NOT_FOUND = r"(?i)no such file|not found|cannot open|ENOENT|cannot connect|could not connect"
_SEARCHED_CHARACTERS = 20_000


def variable_hints(command: str, output: str, withheld: Collection[str]) -> list[str]:
    named = sorted(set(re.findall(r"\w+", f"{command} {output[-_SEARCHED_CHARACTERS:]}")).intersection(withheld))
    if not named:
        return []
    return [f"Commands do not get {', '.join(named)}. A person can list it under [sandbox] env in groundwire.toml."]


def sandbox_hints(output: str, *, failed: bool, network: bool, root: Path) -> list[str]:
    hints = []
    ending = output[-_SEARCHED_CHARACTERS:]
    if re.search(r"(?i)\.git/\S*\.lock\b.*read-only file system", ending):
        hints.append("Git can only look here. Use plain mv and rm, and `git show HEAD:PATH > PATH` to restore a file.")
    elif re.search(r"(?i)read-only file system|EROFS", ending):
        hints.append(
            "The sandbox denied a write. The project's protected paths and .git are always read-only. "
            "A person can open a path outside the project under [sandbox] writable in groundwire.toml."
        )
    if failed and not network and re.search(_NO_NETWORK, ending):
        hints.append("The sandbox has no network. A person can set [sandbox] network = true in groundwire.toml.")
    if failed and (unseen := _unseen_path(ending, root)):
        hints.append(f"The sandbox hides {unseen}. A person can list it under [sandbox] writable in groundwire.toml.")
    return hints


def _unseen_path(output: str, root: Path) -> Path | None:
    """A path that the command missed although the machine has it."""
    masked = credentials(Path(os.environ.get("HOME", "/")))
    lines = [line for line in output.splitlines() if re.search(_NOT_FOUND, line)]
    for word in re.findall(r"/[^\s'\":,]+", "\n".join(lines)):
        path = Path(os.path.realpath(word))
        is_covered = is_replaced(path) or any(map(path.is_relative_to, masked))
        is_ours = path.is_relative_to(root) or str(root).startswith(str(path))
        if is_covered and not is_ours and os.access(path, os.F_OK):
            return path
    return None
