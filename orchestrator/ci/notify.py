"""Tell a person that a run has stopped."""

import os
import signal
import subprocess
from pathlib import Path

from groundwire.foundation.display import shorten
from groundwire.orchestrator.runs.result import RunResult

SECONDS = 60
MAX_REASON = 2_000


def notify(command: str, root: Path, result: RunResult) -> str | None:
    """Run the user's command, with the facts as variables and never in its text. Returns what went wrong."""
    facts = {
        "GROUNDWIRE_OUTCOME": result.outcome,
        "GROUNDWIRE_REASON": shorten(result.reason, MAX_REASON),
        "GROUNDWIRE_BRANCH": result.branch or "",
        "GROUNDWIRE_REPORT": result.report,
    }
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, shell=True, cwd=root, env=os.environ | facts, stdin=quiet, stdout=quiet, start_new_session=True
    ) as process:
        try:
            code = process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            return f"`runs.notify` did not end in {SECONDS} seconds, and was stopped."
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return f"`runs.notify` exited with {code}." if code else None
