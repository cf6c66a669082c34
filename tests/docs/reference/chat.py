"""The chat's commands, its checks of a reply, its shifts and its graph's state."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from groundwire.modes.mode import builtin_modes
from groundwire.orchestrator.chat import screen, state
from groundwire.orchestrator.chat.commands import catalog
from groundwire.orchestrator.chat.graph import GraphState
from groundwire.skills.loader import builtin_skills
from groundwire.terminal.chat.screen import ShiftLog
from tests.docs.reference.source import comments, keys, terms, values


def logged_shift():
    with TemporaryDirectory() as folder:
        ShiftLog(file := Path(folder, "events")).append(screen.Shifted("vertical", "", ["whole-hours"]), 2)
        return file.read_text()


def page():
    commands = catalog.commands(SimpleNamespace(skills=builtin_skills(), modes=builtin_modes()))
    yield "## Commands"
    yield terms("Command", {f"/{n} {c.takes}".strip(): c.summary for n, c in commands.items()}, "What it does")
    yield f"```text\n{catalog._KEYS}\n```"
    yield "## Why a reply is sent back"
    yield "Each of these faults sends a reply back to the model once. If it recurs, you get the reply with a warning."
    yield "\n".join(f"- {meaning}" for meaning in comments(state, "Fault").values())
    yield "## Shifts"
    yield values("Axis", screen, "Axis", "When it happens")
    yield f"{ShiftLog.append.__doc__}\n\n```json\n{logged_shift()}```"
    yield "## The graph's state"
    yield keys(GraphState, but=("signal", "turn"))
