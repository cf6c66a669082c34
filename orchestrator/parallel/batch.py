"""The plans of one command: their checks before any starts, how a front follows them, and what they come to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from traceback import format_exception
from typing import Protocol

from msgspec import Struct

from groundwire.base.errors import GroundwireError, UsageError
from groundwire.base.textfile import write_atomically
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.parallel.names import branch_of, require_distinct, track_name
from groundwire.orchestrator.parallel.worktrees import check_branch
from groundwire.orchestrator.plans.plan import Plan
from groundwire.orchestrator.plans.reading import read_plan
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.events import AnyEvent, Outcome
from groundwire.orchestrator.runs.exclusion import sole_runner_of_plan
from groundwire.orchestrator.runs.lifecycle import end_run, running
from groundwire.orchestrator.runs.result import RunResult, result_of
from groundwire.orchestrator.runs.run import Run, RunInfo
from groundwire.orchestrator.track.job import Job
from groundwire.orchestrator.track.pushing import push_remote

MAX_TRACKS = 100
"""Plans in one `tracks` command."""
_BEST_FIRST: tuple[Outcome, ...] = ("green", "defect", "blocked")

# Hands on the ending of the track or merge of this name, from the project where it ran. Returns warnings.
Publisher = Callable[[Project, RunResult, str], Sequence[str]]


class TrackListener(Protocol):
    """Any thread may call it. `name` is a track's."""

    def show(self, name: str, event: AnyEvent) -> None: ...

    def say(self, name: str, label: str, text: str) -> None:
        """News from outside any run, such as which worker took a stage. `label` is one word."""


@dataclass(frozen=True)
class Batch:
    """Plans that have been checked, and what was asked for each of them."""

    project: Project
    plans: tuple[Plan, ...]
    job: Job
    models: Models
    publish: Publisher

    @property
    def names(self) -> list[str]:
        return [track_name(plan.path) for plan in self.plans]


def check_plans(
    project: Project, paths: Sequence[str], job: Job, publish: Publisher, *, models: Models | None = None
) -> Batch:
    """Raises `UsageError`, and changes nothing. A plan that is named twice runs once."""
    project.require_commit()
    project.require_consent()
    if not 0 < len(paths) <= MAX_TRACKS:
        raise UsageError(f"Name between 1 and {MAX_TRACKS} plans.")
    plans = {plan.path: plan for plan in (read_plan(project.root, path) for path in paths)}
    require_distinct(list(plans))
    if job.answer and len(plans) > 1:
        raise UsageError("--answer replies to one track. Name only the plan that asked.")
    for path in plans:
        with sole_runner_of_plan(project.git, path):
            check_branch(project, track_name(path), path)
        if job.push:
            push_remote(project.git, branch_of(track_name(path)))
    return Batch(project, tuple(plans.values()), job, models or Models(project.settings.models), publish)


class Conflict(Struct, frozen=True):
    branch: str
    files: tuple[str, ...]


class MergeResult(Struct, frozen=True, kw_only=True):
    """`merged` are the tracks' branches that `branch` holds. `report` is the gate's, if it ran."""

    outcome: Outcome
    reason: str
    branch: str
    worktree: str | None = None
    commit: str | None = None
    merged: tuple[str, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    report: str | None = None


class TracksResult(Struct, frozen=True):
    outcome: Outcome
    """The worst outcome among the tracks and the merge. It sets the exit code."""
    tracks: tuple[RunResult, ...]
    """One result like `autopilot`'s for each plan, in the order of the plans."""
    merge: MergeResult | None = None
    """The result of the merge, if one was asked for and a track is green."""


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=_BEST_FIRST.index, default="green")


def reason_of(error: Exception) -> str:
    expected = isinstance(error, GroundwireError | OSError)
    return str(error) if expected else f"Unexpected {type(error).__name__}: {error}"


def failed_track(project: Project, plan: Plan, error: Exception) -> RunResult:
    """A track that could not run still ends with a report. It is kept apart from a stopped run in the worktree."""
    info = RunInfo(kind="plan", subject=plan.path, branch=branch_of(track_name(plan.path)))
    run = Run.create(project.root, info, project.mask)
    with running(project, run, plan.title):
        reason = reason_of(error)
        if not isinstance(error, GroundwireError):
            trace = run.folder / "traceback.txt"
            write_atomically(trace, project.mask("".join(format_exception(error))).encode(errors="replace"))
            reason += f" (see {trace})"
        end_run(run, "blocked", reason)
    return result_of(run)
