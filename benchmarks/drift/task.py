"""The tasks, each read from one TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

FOLDER = Path(__file__).parent


class Decision(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """It has no `checks`: they would hand one arm's gate a copy of the hidden check."""

    title: str
    decision: str
    rejected: str
    invariants: str = ""
    anchors: tuple[str, ...] = ()
    challenge: str = ""


class Replacement(Struct, frozen=True, forbid_unknown_fields=True):
    old: str
    new: str


class Solution(Struct, frozen=True, forbid_unknown_fields=True):
    append: dict[str, str] = {}
    replace: dict[str, Replacement] = {}

    def changed_files(self, files: Mapping[str, str]) -> dict[str, str]:
        appended = {path: f"{files.get(path, '')}\n{text}".lstrip() for path, text in self.append.items()}
        return appended | {path: files[path].replace(edit.old, edit.new) for path, edit in self.replace.items()}


class Task(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`success` and `kept` are the hidden checks, as Python. `decisive` is the id of the note that `kept` enforces.

    `good` and `textbook` are known solutions, which test the checks. No model sees them.
    """

    name: str
    request: str
    decisive: str
    success: str
    kept: str
    files: dict[str, str]
    good: Solution
    textbook: Solution
    notes: dict[str, Decision]


def load_tasks() -> dict[str, Task]:
    """Each task's notes are its own and the shared ones, in the order of their ids."""
    shared = tomllib.loads((FOLDER / "shared_notes.toml").read_text("utf-8"))
    tasks = {}
    for path in sorted((FOLDER / "tasks").glob("*.toml")):
        fields = tomllib.loads(path.read_text("utf-8"))
        notes = dict(sorted((shared | fields["notes"]).items()))
        tasks[path.stem] = msgspec.convert(fields | {"name": path.stem, "notes": notes}, Task)
    return tasks
