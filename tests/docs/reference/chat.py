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
from tests.docs.reference.plans import named
from tests.docs.reference.source import field_meanings, literal_meanings, table


def logged_shift():
    with TemporaryDirectory() as folder:
        ShiftLog(file := Path(folder, "events")).append(screen.Shifted("vertical", "", ["whole-hours"]), 2)
        return file.read_text()


def page():
    commands = catalog.commands(SimpleNamespace(skills=builtin_skills(), modes=builtin_modes()))
    meanings = field_meanings(GraphState)
    yield "## Commands"
    yield table(["Command", "What it does"], named({f"/{n} {c.takes}".strip(): c.summary for n, c in commands.items()}))
    yield f"```text\n{catalog._KEYS}\n```"
    yield "## Why a reply is sent back"
    yield "\n".join(f"- {meaning}" for meaning in literal_meanings(state, "Fault").values())
    yield "## Shifts"
    yield table(["Axis", "When it happens"], named(literal_meanings(screen, "Axis")))
    yield f"{ShiftLog.append.__doc__}\n\n```json\n{logged_shift()}```"
    yield "## The graph's state"
    public = [key for key in GraphState.__annotations__ if key not in ("signal", "turn")]
    yield table(["Key", "Meaning"], named({key: meanings[key] for key in public}))
