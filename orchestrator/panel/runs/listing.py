"""Read runs one by one, so that a damaged run spoils only its own entry."""

from pathlib import Path
from typing import NamedTuple

from groundwire.foundation.errors import UsageError
from groundwire.orchestrator.panel.runs.artifacts import run_file, runs_folder
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.events import AnyEvent
from groundwire.orchestrator.runs.run import Run, RunInfo
from groundwire.orchestrator.runs.status import run_status
from groundwire.orchestrator.runs.summary import RunSummary, summarize


class RunCard(NamedTuple):
    """A run that cannot be read has the status `damaged`, the cause as its `reason`, and no `info`."""

    id: str
    title: str
    status: str
    reason: str
    info: RunInfo | None
    summary: RunSummary
    events: list[AnyEvent]

    @property
    def started(self) -> float:
        return self.events[0].at if self.events else 0

    @property
    def green_stages(self) -> int:
        return sum(stage.verdict == "green" for stage in self.summary.stages)


def run_ids(root: Path) -> list[str]:
    """Newest first."""
    return sorted((path.parent.name for path in runs_folder(root).glob("*/run.json")), reverse=True)


def read_card(project: Project, id: str) -> RunCard | None:
    """None if there is no such run."""
    if not (record := run_file(project.root, id, "run.json")):
        return None
    try:
        return card_of(Run(project.root, record.parent, project.mask))
    except (UsageError, OSError) as error:
        return RunCard(id, id, "damaged", str(error), None, RunSummary(), [])


def card_of(run: Run) -> RunCard:
    # In this order, a run that ends in between is seen as still running, and its page refreshes once more.
    status, events = run_status(run), run.events()
    title = status.title or run.info.subject or run.id
    return RunCard(run.id, title, status.status, status.reason, run.info, summarize(events), events)
