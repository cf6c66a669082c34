"""The model's shell: one command, confined and audited, and an answer of bounded size."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from groundwire.foundation.errors import Refusal
from groundwire.foundation.state import state_path
from groundwire.foundation.textfile import write_atomically
from groundwire.modes.permissions import Permissions
from groundwire.skills.workspace.audit import Audit, AuditResult
from groundwire.skills.workspace.commands import CommandResult, CommandRunner
from groundwire.skills.workspace.confinement import confinement
from groundwire.skills.workspace.paths import following_links

MAX_COMMAND_BYTES = 100_000
HEAD_CHARACTERS = 4000
TAIL_CHARACTERS = 8000

_MAX_NAMED_PATHS = 12
_COLOUR_CODE = r"\x1b\[[0-9;?]{0,40}[A-Za-z]"


class ShellOutcome(Struct, frozen=True):
    text: str
    """For the model."""
    changed: tuple[str, ...]
    """Paths whose change stays."""
    undone: tuple[str, ...]
    exit_code: int | None
    timed_out: bool
    unrestored: tuple[str, ...] = ()
    """Forbidden changes that could not be undone."""


class Shell:
    """Each command starts afresh in the project's root. `folder` receives long outputs and what was undone."""

    def __init__(
        self, root: Path, permissions: Permissions, runner: CommandRunner, folder: Path, seconds: float
    ) -> None:
        self._root = root.resolve()
        self._permissions = following_links(self._root, permissions)
        self._runner = runner
        self._folder = folder.resolve()
        self._seconds = seconds
        self._audit = Audit(root, permissions, folder)

    def run(self, command: str, *, seconds: float | None = None) -> ShellOutcome:
        """`seconds` can only shorten the deadline. The audit is finished even if the command is interrupted."""
        self._permissions.check_tool("shell")
        if not command.strip() or re.search(r"[\0\ud800-\udfff]", command) or len(command.encode()) > MAX_COMMAND_BYTES:
            raise Refusal(f"A command is text of 1 to {MAX_COMMAND_BYTES:,} bytes. Put a longer script in a file.")
        deadline = self._seconds if seconds is None else min(seconds, self._seconds)
        self._audit.begin(confined=self._runner.sandboxed)
        try:
            result = self._execute(command, deadline)
        finally:
            audit = self._audit.finish()
        ending = f"Timed out after {deadline:.3g} seconds and was stopped." if result.timed_out else ""
        parts = [ending or f"Exit code {result.exit_code}.", self._shortened(result.output), *self._remarks(audit)]
        text = "\n".join(filter(None, parts)).encode(errors="replace").decode()
        return ShellOutcome(text, audit.changed, audit.undone, result.exit_code, result.timed_out, audit.unrestored)

    def _execute(self, command: str, seconds: float) -> CommandResult:
        if not self._runner.sandboxed:
            return self._runner.run(command, seconds=seconds)
        with confinement(self._root, self._permissions, command, self._audit.store) as access:
            return self._runner.run(
                command, seconds=seconds, read_only=access.read_only, hidden=access.hidden, mounts=access.mounts
            )

    def _shortened(self, output: str) -> str:
        output = re.sub(_COLOUR_CODE, "", output).replace("\0", "").replace("\r\n", "\n").strip("\n")
        if len(output) <= HEAD_CHARACTERS + TAIL_CHARACTERS:
            return output
        head, tail = output[:HEAD_CHARACTERS], output[-TAIL_CHARACTERS:]
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
        lines = output.count("\n") + 1
        return f"{head}\n[Cut here. All {lines:,} lines are in {self._save(output)}]\n{tail}"

    def _save(self, output: str) -> str:
        name = f"output-{os.urandom(4).hex()}.txt"
        file = self._folder / name
        if not (file.is_relative_to(self._root) and self._permissions.may_read(self._relative(file))):
            file = state_path(self._root, "output", name)
        write_atomically(file, f"{output}\n".encode())
        return self._relative(file)

    def _remarks(self, audit: AuditResult) -> list[str]:
        remarks = []
        if audit.undone:
            kept = f" What was there is kept in {self._relative(audit.kept)} for a person." if audit.kept else ""
            git = " Use git only to look." if any(path.startswith(".git/") for path in audit.undone) else ""
            if audit.rolled_back:
                git = " Git rewrote files, so every change of this command went with it. Use git only to look."
            mode = self._permissions.mode.name
            remarks.append(f"Undone, because {mode} mode does not allow it: {_listed(audit.undone)}.{git}{kept}")
        if audit.unrestored:
            remarks.append(f"Not allowed, and could not be undone: {_listed(audit.unrestored)}. Say so in your result.")
        if audit.changed:
            remarks.append(f"Changed: {_listed(audit.changed)}.")
        if audit.ignored:
            remarks.append(f"New, but git ignores it, so no commit will hold it: {_listed(audit.ignored)}.")
        return remarks

    def _relative(self, path: Path) -> str:
        return (path.relative_to(self._root) if path.is_relative_to(self._root) else path).as_posix()


def _listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MAX_NAMED_PATHS} more" if len(paths) > _MAX_NAMED_PATHS else ""
    return ", ".join(paths[:_MAX_NAMED_PATHS]) + more
