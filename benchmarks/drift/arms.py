"""A task's repository in each arm. The arms differ only in where the notes are."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from benchmarks.drift.task import Decision, Task

ARMS = ("none", "pasted", "grounded")

SETTINGS = """\
[gate]
command = "python -m pytest --disable-plugin-autoload --junitxml={junit}"
timeout = 120

[limits]
turns = 40
command_seconds = 120
tokens = 1_000_000
run_seconds = 3_600
"""


def files_for(task: Task, arm: str) -> dict[str, str]:
    memory = {
        "none": {},
        "pasted": {
            "AGENTS.md": "\n".join(["# The project's recorded decisions\n", *map(_pasted, task.notes.values())])
        },
        "grounded": {f".memory/decisions/{id}.md": _note(id, note) for id, note in task.notes.items()},
    }
    return task.files | {"groundwire.toml": SETTINGS, ".gitignore": "__pycache__/\n.pytest_cache/\n"} | memory[arm]


def write_files(root: Path, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")


def create_repository(root: Path, task: Task, arm: str) -> None:
    """The git settings of whoever runs the evaluation play no part."""
    write_files(root, files_for(task, arm))
    identity = ("-c", "user.name=Drift", "-c", "user.email=drift@example.org")
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for words in (("init", "--template="), ("add", "--all"), (*identity, "commit", "--message", "Start")):
        subprocess.run(["git", *words], cwd=root, env=env, check=True, capture_output=True)


def _parts(note: Decision) -> dict[str, str]:
    parts = {"Decision": note.decision, "Rejected": note.rejected, "Invariants": note.invariants}
    return {heading: text for heading, text in parts.items() if text}


def _pasted(note: Decision) -> str:
    """With the anchors and the hook, so that this arm is told all that the index knows."""
    parts = {"Applies to": ", ".join(note.anchors), "Problem": note.challenge} | _parts(note)
    return f"## {note.title}\n\n" + "".join(f"{label}: {text}\n" for label, text in parts.items() if text)


def _note(id: str, note: Decision) -> str:
    header = {"id": id, "type": "decision", "title": note.title, "status": "active", "verification": "confirmed"}
    ties = {"anchors": note.anchors, "hook": {"challenge": note.challenge} if note.challenge else None}
    fields = "".join(f"{key}: {json.dumps(value)}\n" for key, value in (header | ties).items() if value)
    return f"---\n{fields}---\n" + "\n".join(f"## {heading}\n\n{text}\n" for heading, text in _parts(note).items())
