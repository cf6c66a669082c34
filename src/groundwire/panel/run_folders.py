"""Find runs, and read the files in a run's folder and nothing outside it. A damaged run spoils only its own entry.

A lone `validate` is no run, so the panel does not show it.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from groundwire.base.errors import GroundwireError, UsageError
from groundwire.base.state import STATE_FOLDER
from groundwire.base.worktrees import worktree_roots
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.events import AnyEvent
from groundwire.orchestrator.runs.run import Run, RunInfo, run_folders
from groundwire.orchestrator.runs.status import run_status
from groundwire.orchestrator.runs.summary import RunSummary, summarize

MAX_SHOWN_BYTES = 100_000
"""Bytes of a test's output that a page shows, half from each end."""

TEXT = "text/plain; charset=utf-8"
PNG = "image/png"
_TEXT_SUFFIXES = (".md", ".txt", ".log", ".xml", ".json", ".jsonl", ".patch", ".diff", ".html")


class RunFolder(NamedTuple):
    """`root` is the checkout in which the run took place."""

    root: Path
    id: str

    @property
    def path(self) -> Path:
        return self.root / STATE_FOLDER / "runs" / self.id

    def file(self, name: str) -> Path | None:
        """A regular file. None for a name that is absolute, climbs with `..` or passes through a symlink."""
        parts = [self.id, *name.split("/")]
        if any(part in ("", ".", "..") or "/" in part or "\0" in part for part in parts):
            return None
        direct = Path(os.path.realpath(self.path.parent), *parts)
        # These two, unlike pathlib's, never raise on a loop of links or a name that is too long.
        is_inside = os.path.realpath(direct) == str(direct) and os.path.isfile(direct)  # noqa: PTH113
        return self.path / name if is_inside else None

    def name_of(self, recorded: str) -> str:
        """The name of a file that an event recorded, or nothing if the folder holds no such file."""
        name = recorded.partition(f"{STATE_FOLDER}/runs/{self.id}/")[2]
        return name if self.file(name) else ""


def media_type(name: str) -> str | None:
    """A picture or plain text, whatever the file holds: a browser never runs it. None for what is not to be shown."""
    return PNG if name.endswith(".png") else TEXT if name.endswith(_TEXT_SUFFIXES) else None


def read_text(path: Path) -> str:
    """A long file gives its start and its end, where a test runner says what went wrong."""
    half = MAX_SHOWN_BYTES // 2
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= MAX_SHOWN_BYTES:
            return file.read().decode(errors="replace")
        start = file.read(half)
        file.seek(size - half)
        end = file.read(half)
    return (start + f"\n\n[{size - 2 * half:,} bytes left out]\n\n".encode() + end).decode(errors="replace")


class RunCard(NamedTuple):
    """A run that cannot be read has the status `damaged`, the cause as its `reason`, and no `info`."""

    folder: RunFolder
    title: str
    status: str
    reason: str
    info: RunInfo | None
    summary: RunSummary
    events: list[AnyEvent]

    @property
    def id(self) -> str:
        return self.folder.id

    @property
    def started(self) -> float:
        return self.events[0].at if self.events else 0

    @property
    def green_stages(self) -> int:
        return sum(stage.verdict == "green" for stage in self.summary.stages)


def checkouts(project: Project) -> Iterator[Path]:
    """Where runs take place: here, and in the tracks' worktrees, for which git is asked only when they are needed."""
    yield project.root
    with suppress(GroundwireError):  # A repository that git cannot read still has its own runs.
        yield from worktree_roots(project.git)


def all_runs(roots: Iterable[Path]) -> list[RunFolder]:
    """Newest first."""
    folders = (RunFolder(root, folder.name) for root in roots for folder in run_folders(root))
    return sorted(folders, key=lambda folder: folder.id, reverse=True)


def find_folder(roots: Iterable[Path], id: str) -> RunFolder | None:
    return next((folder for root in roots if (folder := RunFolder(root, id)).file("run.json")), None)


def read_card(project: Project, folder: RunFolder) -> RunCard:
    try:
        return card_of(Run(folder.root, folder.path, project.mask))
    except (UsageError, OSError) as error:
        return RunCard(folder, folder.id, "damaged", str(error), None, RunSummary(), [])


def card_of(run: Run) -> RunCard:
    # In this order, a run that ends in between is seen as still running, and its page refreshes once more.
    status, events = run_status(run), run.events()
    title = status.title or run.info.subject or run.id
    return RunCard(
        RunFolder(run.root, run.id), title, status.status, status.reason, run.info, summarize(events), events
    )
