"""Run shell commands with no secrets, no input, a deadline and capped output, in the sandbox where there is one."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from groundwire.foundation.textfile import write_atomically
from groundwire.skills.workspace.processes.denials import sandbox_hints, variable_hints
from groundwire.skills.workspace.processes.environment import command_environment, withheld_names
from groundwire.skills.workspace.processes.process import Process
from groundwire.skills.workspace.processes.sandbox import Access, Sandbox
from groundwire.skills.workspace.settings import SandboxSettings

MAX_OUTPUT_BYTES = 4_000_000
MAX_LOG_BYTES = 500_000

_LOG_SECONDS = 0.2
_CANNOT_EXECUTE = 126


class CommandResult(Struct, frozen=True):
    exit_code: int | None
    """None after a time-out."""
    output: str
    """Standard output and error together, masked."""
    timed_out: bool
    seconds: float


class CommandRunner:
    """No process outlives its command, even if Groundwire is killed. Any thread may use a runner.

    `read_only`, `hidden`, `writable` and `mounts` take effect only when `sandboxed`. The deepest path decides, and
    `.git` is always read-only. `env` is laid over the inherited variables and is not filtered.
    """

    def __init__(
        self, root: Path, sandbox: SandboxSettings, mask: Callable[[str], str], env: Mapping[str, str] | None = None
    ) -> None:
        self._env = dict(env or {})
        self._root = root.resolve()
        self._settings = sandbox
        self._mask = mask
        self._sandbox = Sandbox(root, sandbox.writable)

    @property
    def sandboxed(self) -> bool:
        return self._settings.enabled and self._sandbox.obstacle is None

    @property
    def isolation(self) -> str:
        """For a report: "bubblewrap", or "no sandbox" and why."""
        if self.sandboxed:
            return "bubblewrap"
        cause = self._sandbox.obstacle if self._settings.enabled else "[sandbox] enabled is false"
        return f"no sandbox: {cause}" + ("" if self._settings.network else ", so the network is not cut off")

    def run(
        self,
        command: str,
        *,
        seconds: float,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        read_only: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        mounts: Sequence[tuple[Path, Path]] = (),
    ) -> CommandResult:
        started = time.monotonic()
        withheld = withheld_names(os.environ, self._settings.env)
        access = Access(read_only, hidden, writable, mounts)
        try:
            process = self._spawn(command, cwd, env, withheld, access, self._settings.network, MAX_OUTPUT_BYTES)
        except (OSError, ValueError) as error:
            return CommandResult(_CANNOT_EXECUTE, f"The command cannot start: {error}\n", False, 0.0)
        try:
            code = process.wait(seconds)
        finally:
            process.stop()
        output = process.output.text()
        hints = variable_hints(command, output, withheld) if code else []
        if self.sandboxed:
            hints += sandbox_hints(output, failed=code != 0, network=self._settings.network, root=self._root)
        output += "".join(f"\n[groundwire] {hint}\n" for hint in hints)
        return CommandResult(code, self._mask(output), code is None, time.monotonic() - started)

    @contextmanager
    def start(
        self,
        command: str,
        *,
        log: Path,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        read_only: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        mounts: Sequence[tuple[Path, Path]] = (),
    ) -> Iterator[Process]:
        """Keep a server running inside the block. `log` follows its masked output, and is complete after the block.

        A server always shares the machine's network, or nothing could reach it. Look at `exit_code` to see if it died.
        """
        withheld = withheld_names(os.environ, self._settings.env)
        access = Access(read_only, hidden, writable, mounts)
        write_atomically(log, b"")
        process = self._spawn(command, cwd, env, withheld, access, True, MAX_LOG_BYTES)
        leaving = threading.Event()
        follower = threading.Thread(target=self._follow, args=(process, log, leaving), daemon=True)
        follower.start()
        try:
            yield process
        finally:
            leaving.set()
            follower.join()
            process.stop()
            write_atomically(log, self._mask(process.output.text()).encode())

    def _follow(self, process: Process, log: Path, leaving: threading.Event) -> None:
        logged, code = 0, None
        while code is None and not leaving.is_set():
            code = process.wait(_LOG_SECONDS)
            if process.output.size > logged:
                logged = process.output.size
                whole_lines = "".join(process.output.text().rpartition("\n")[:2])
                write_atomically(log, self._mask(whole_lines).encode())

    def _spawn(
        self,
        command: str,
        cwd: Path | None,
        extra: Mapping[str, str] | None,
        withheld: set[str],
        access: Access,
        network: bool,
        output_limit: int,
    ) -> Process:
        cwd = cwd or self._root
        env = command_environment(os.environ, withheld) | self._env | dict(extra or {})
        words = [shutil.which("bash") or "/bin/sh", "-c", command]
        if self.sandboxed:
            words = self._sandbox.prefix(command, cwd, env, access, network=network) + words
            cwd = self._root  # The sandbox changes folder itself, perhaps to one that only its mounts provide.
        return Process(words, cwd, env, output_limit)
