"""The runs that a note was shown to, and the changes that it shaped."""

from typing import NamedTuple

from groundwire.memory.usage import Use, uses
from groundwire.orchestrator.panel.runs.listing import RunCard, read_card
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.summary import StageSummary

MAX_RUNS = 15


class Shaping(NamedTuple):
    """`card` is None for a run whose folder is gone, and for a conversation in another agent."""

    use: Use
    card: RunCard | None
    stages: list[StageSummary]


class Influence(NamedTuple):
    """`runs` holds the latest, those that applied the note first. `total` counts them all."""

    runs: list[Shaping]
    total: int
    corrections: list[Use]


def influence(project: Project, id: str) -> Influence:
    history = uses(project.root, id)
    by_run: dict[str, Use] = {}
    for use in (use for event in ("applied", "shown") for use in history if use.event == event):
        by_run.setdefault(use.run, use)
    runs = [_shaping(project, use) for use in list(by_run.values())[:MAX_RUNS]]
    return Influence(runs, len(by_run), [use for use in history if use.event == "corrected"])


def _shaping(project: Project, use: Use) -> Shaping:
    card = read_card(project, use.run)
    return Shaping(use, card, [stage for stage in card.summary.stages if use.note in stage.applied] if card else [])
