"""Tell a person that a run has stopped.

The command has your rights, so it must run nothing that a model wrote. It starts in a temporary folder that holds only
the project's files that it names, as you consented to them, and `PATH` does not lead into the project. So name each
file that it needs, as in `make -f Makefile notify`.

It gets `GROUNDWIRE_OUTCOME`, `GROUNDWIRE_REASON`, `GROUNDWIRE_BRANCH`, `GROUNDWIRE_REPORT` and `GROUNDWIRE_ROOT`. Read
from that root, but run nothing in it.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from groundwire.base.cancellation import pause
from groundwire.base.display import shorten
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.result import RunResult
from groundwire.settings.pins import state_of
from groundwire.settings.rights import Right

SECONDS = 60
MAX_REASON = 2_000
_POLL_SECONDS = 0.02


def notify(command: str, project: Project, result: RunResult) -> str | None:
    """Run the user's command, with the facts as variables and never in its text. Returns what went wrong."""
    facts = {
        "GROUNDWIRE_OUTCOME": result.outcome,
        "GROUNDWIRE_REASON": shorten(result.reason, MAX_REASON),
        "GROUNDWIRE_BRANCH": result.branch or "",
        "GROUNDWIRE_REPORT": result.report,
        "GROUNDWIRE_ROOT": str(project.root),
    }
    checkout = project.consent.root
    with tempfile.TemporaryDirectory(prefix="groundwire-notify-") as name:
        folder = Path(name)
        for script, state in project.asked.get(Right("runs.notify", command), ()):
            (folder / script).parent.mkdir(parents=True, exist_ok=True)
            source, copy = checkout / script, folder / script
            if not source.is_file() or state_of(Path(shutil.copy2(source, copy))) != state:
                return f"`runs.notify` was not run, since {script} has changed. Read it, then run `groundwire trust`."
        given = set(folder.iterdir())
        failure = _run(command, folder, _environment(os.environ, (checkout, project.root)) | facts)
        left = sorted(set(folder.iterdir()) - given)
        return " ".join(filter(None, [failure, _keep(left, project.root, Path(result.report).parent)])) or None


def _environment(inherited: Mapping[str, str], roots: Sequence[Path]) -> dict[str, str]:
    """No search path leads into the project."""

    def outside(entry: str) -> bool:
        return not (entry.startswith("/") and any(Path(entry).resolve().is_relative_to(root) for root in roots))

    return {
        name: os.pathsep.join(filter(outside, value.split(os.pathsep))) if name.endswith("PATH") else value
        for name, value in inherited.items()
    }


def _run(command: str, folder: Path, environment: Mapping[str, str]) -> str | None:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, shell=True, cwd=folder, env=environment, stdin=quiet, stdout=quiet, start_new_session=True
    ) as process:
        deadline = time.monotonic() + SECONDS
        try:
            while (code := process.poll()) is None:
                if time.monotonic() > deadline:
                    return f"`runs.notify` did not end in {SECONDS} seconds, and was stopped."
                pause(_POLL_SECONDS)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return f"`runs.notify` exited with {code}. It sees only the project's files that it names." if code else None


def _keep(left: Sequence[Path], root: Path, run_folder: Path) -> str | None:
    """What the command wrote goes to the work tree, but never over a file or through a link."""
    aside = []
    for path in left:
        target = root / path.name
        if os.path.lexists(target):
            target = run_folder / f"notify-{os.urandom(3).hex()}-{path.name}"
            aside.append(str(target))
        shutil.move(path, target)
    return f"What `runs.notify` wrote is in {', '.join(aside)}, since the name was taken." if aside else None
