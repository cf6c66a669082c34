"""Everything on a run's page."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from groundwire.foundation.errors import UsageError
from groundwire.orchestrator.agent.pointer import load_outcome
from groundwire.orchestrator.panel.runs.artifacts import name_in_run, read_text, run_file
from groundwire.orchestrator.panel.runs.listing import RunCard
from groundwire.orchestrator.panel.runs.timeline import Chapter, Step, timeline


class StepFiles(NamedTuple):
    """Names in the run's folder, empty where there is no such file.

    `applied` maps each note that the subagent acknowledged to the consequence that it drew.
    """

    report: str
    transcript: str
    applied: dict[str, str]


class RunDetail(NamedTuple):
    """`files` is keyed by a step's number."""

    card: RunCard
    chapters: list[Chapter]
    files: dict[int, StepFiles]
    spec_patch: str


def read_detail(root: Path, card: RunCard) -> RunDetail:
    chapters = timeline(card.events, card.summary.stages)
    files = {step.number: _files(root, card.id, step) for chapter in chapters for step in chapter.steps}
    patch = run_file(root, card.id, name_in_run(card.id, card.summary.spec_patch))
    return RunDetail(card, chapters, files, read_text(patch) if patch else "")


def _files(root: Path, run: str, step: Step) -> StepFiles:
    def existing(path: str) -> str:
        name = name_in_run(run, path)
        return name if run_file(root, run, name) else ""

    applied: dict[str, str] = {}
    if result := run_file(root, run, name_in_run(run, f"{step.folder}/result.json")):
        with suppress(UsageError):  # The events still tell what the step did.
            applied = outcome.applied if (outcome := load_outcome(result.parent)) else {}
    report = existing(step.ending.report) if step.ending else ""
    return StepFiles(report, existing(f"{step.folder}/transcript.jsonl"), applied)
