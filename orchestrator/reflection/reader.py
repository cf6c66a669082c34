"""Put a project's material before a skill that can only read. It needs neither git nor the tree to itself."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from groundwire.base.errors import Blocked, GroundwireError, UsageError
from groundwire.base.globs import Globs
from groundwire.base.textfile import read_document
from groundwire.modes.permissions import SECRET_FILES
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.lifecycle import end_run
from groundwire.orchestrator.runs.result import result_of
from groundwire.orchestrator.runs.run import Listener
from groundwire.skills.brief import Brief
from groundwire.skills.results import Result
from groundwire.skills.rules import read_rules
from groundwire.skills.workspace.file_kinds import is_cache

if TYPE_CHECKING:
    from groundwire.orchestrator.agent.session import Session

Kind = TypeVar("Kind", bound=Result)

# A token is about four bytes, so the material takes under a third of the window.
_BYTES_FOR_A_TOKEN_OF_WINDOW = 1.25
_LEAST_ROOM, _MOST_ROOM = 2_000, 80_000

MAX_FILE_BYTES = 1_000_000
"""Bytes in a file that `mem-explore`, `mem onboard` or `mem enforce` scans."""
MAX_FILES_WITHOUT_GIT = 20_000


class Reader:
    """Each question gets a fresh context. All of them share one run, and so one budget."""

    def __init__(self, session: "Session", skill: str) -> None:
        self._session, self._skill, self._asked = session, skill, 0
        self.emit: Listener = session.run.emit

    @property
    def room(self) -> int:
        """How many bytes of material one brief may hold. It shrinks when a server reports a smaller window."""
        window = self._session.crew.models.context_window(self._skill)
        rules = read_rules(self._session.project.root, hidden=self._session.project.hidden)
        room = int(window * _BYTES_FOR_A_TOKEN_OF_WINDOW) - len(rules.encode())
        return min(max(room, _LEAST_ROOM), _MOST_ROOM)

    def ask(self, brief: Brief, kind: type[Kind], advise: Callable[[Kind], list[str]] | None = None) -> Kind:
        """What `advise` finds goes back to the model once. Raises `Blocked` when no accepted result comes."""
        from groundwire.orchestrator.agent.extras import Extras
        from groundwire.orchestrator.agent.pointer import result_at
        from groundwire.orchestrator.agent.spawn import spawn

        chances = [advise] if advise else []

        def objections(result: Result) -> list[str]:
            return chances.pop()(result) if chances and isinstance(result, kind) else []

        self._asked += 1
        folder = self._session.run.folder / f"{self._asked:04}-{self._skill}"
        pointer = spawn(self._session, self._skill, brief, folder, extras=Extras(objections=objections))
        if pointer["verdict"] != "done":
            raise Blocked(f"`{self._skill}` gave no result. {pointer['summary']}")
        return result_at(self._session.project.root, pointer, kind)


@contextmanager
def reading(
    project: Project, skill: str, title: str, models: Models, listeners: Sequence[Listener]
) -> Iterator[Reader]:
    """Raises `Blocked` after the run has ended, if the provider, a limit or the model stopped the body."""
    # The agent's imports are slow, and without a model these commands need none of them.
    from groundwire.orchestrator.agent.launch import own_run
    from groundwire.orchestrator.agent.session import Crew
    from groundwire.skills.tools.toolbox import limited

    crew = Crew.gather(project, [skill], models)
    mode = limited(crew.modes[crew.skills[skill].mode], ["read"])  # A project may have overridden either.
    crew = dataclasses.replace(crew, modes=crew.modes | {mode.name: mode})
    with own_run(project, crew, title, listeners) as session:
        yield Reader(session, skill)
        end_run(session.run, "green", "Done.")
    if (ended := result_of(session.run)).outcome != "green":
        raise Blocked(ended.reason)


def why_no_model(models: Models, skill: str) -> str:
    """Empty when the skill's model can be used. Otherwise what is missing, and how to supply it."""
    try:
        models.require([skill])
    except UsageError as error:
        return str(error)
    return ""


def visible_files(project: Project) -> list[str]:
    """Tracked and untracked files, less those that are ignored, hidden, held out or hold secrets."""
    try:
        paths = project.git.files()
    except GroundwireError:
        paths = list(islice(_walk(project.root), MAX_FILES_WITHOUT_GIT))
    settings = project.settings
    hidden = Globs((*SECRET_FILES, *settings.workspace.hidden, *settings.gate.holdout), ignore_case=True)
    return sorted({path for path in paths if not is_cache(path) and not hidden.matches(path)})


def text_of(root: Path, path: str) -> str:
    """Empty for a file that is gone, too large or not text, and for a link, which could lead to a hidden file."""
    file = root / path
    try:
        readable = file.is_file() and not file.is_symlink()
        return read_document(file, max_bytes=MAX_FILE_BYTES, name=path).text if readable else ""
    except (GroundwireError, OSError):
        return ""


def _walk(root: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and not is_cache(f"{name}/file")]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in names)
