"""Put one scenario to the bare test command and to the gate."""

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.gate.project import Scenario
from groundwire.orchestrator.gating.validation import validate
from groundwire.orchestrator.project import Project
from groundwire.verdicts.report import Report


def bare_exit_code(root: Path) -> int:
    """What someone sees who runs the work tree's own test command, without the held-out tests."""
    gate = Project.find(root).settings.gate
    with tempfile.TemporaryDirectory() as scratch:
        command = gate.command.replace("{junit}", shlex.quote(f"{scratch}/junit.xml"))
        command += "".join(f" --ignore {folder}" for folder in gate.holdout)
        return subprocess.run(command, shell=True, cwd=root, capture_output=True).returncode


def gate(root: Path, scenario: Scenario, permit: Sequence[str] = ()) -> Report:
    return validate(Project.find(root), kind=scenario.kind, tests_may_change=permit)[0]
