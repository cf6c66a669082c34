"""Run several plans side by side. Each is checked before any starts, and after that none can stop another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from groundwire.foundation.errors import GroundwireError, UsageError
from groundwire.orchestrator.ci import github
from groundwire.orchestrator.ci.publish import publish
from groundwire.orchestrator.plans.plan import Plan
from groundwire.orchestrator.plans.reading import read_plan
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.providers.models import Models
from groundwire.orchestrator.runs.events import RunEnded, Warned
from groundwire.orchestrator.runs.result import RunResult
from groundwire.orchestrator.terminal.lines import Line
from groundwire.orchestrator.track.exclusion import sole_runner_of_plan
from groundwire.orchestrator.track.job import Job
from groundwire.orchestrator.track.preflight import preflight
from groundwire.orchestrator.track.running import run_track
from groundwire.orchestrator.tracks.errands import side_by_side
from groundwire.orchestrator.tracks.merging.merge import merge_tracks
from groundwire.orchestrator.tracks.names import require_distinct, track_name
from groundwire.orchestrator.tracks.results import TracksResult, failed_track, worst
from groundwire.orchestrator.tracks.view import View
from groundwire.orchestrator.tracks.worktrees import check_branch, furnish, open_worktree

MAX_TRACKS = 100

# Takes a plan to its end, given the root of its worktree.
Driver = Callable[[Plan, Path], RunResult]


@dataclass(frozen=True)
class Lineup:
    """Plans that have been checked, and what was asked for each of them."""

    project: Project
    plans: tuple[Plan, ...]
    job: Job

    @property
    def names(self) -> list[str]:
        return [track_name(plan.path) for plan in self.plans]


def line_up(project: Project, paths: Sequence[str], job: Job) -> Lineup:
    """Raises `UsageError`, and changes nothing. A plan that is named twice runs once."""
    project.require_commit()
    if not 0 < len(paths) <= MAX_TRACKS:
        raise UsageError(f"Name between 1 and {MAX_TRACKS} plans.")
    plans = {plan.path: plan for plan in (read_plan(project.root, path) for path in paths)}
    require_distinct(list(plans))
    if job.answer and len(plans) > 1:
        raise UsageError("--answer replies to one track. Name only the plan that asked.")
    for path in plans:
        with sole_runner_of_plan(project.git, path):
            check_branch(project, track_name(path), path)
    return Lineup(project, tuple(plans.values()), job)


def local_driver(lineup: Lineup, view: View, models: Models | None = None) -> Driver:
    """Tracks on this machine. They are threads that share their models, so the libraries are loaded once."""
    project = lineup.project
    models = models or Models(project.settings.models)
    for plan in lineup.plans:
        preflight(project, replace(lineup.job, plan=plan.path, push=False), models)

    def drive(plan: Plan, root: Path) -> RunResult:
        job, listener = replace(lineup.job, plan=plan.path), partial(view.show, track_name(plan.path))
        return run_track(furnish(project, root, plan), job, models=models, listeners=[listener])

    return drive


def run_tracks(lineup: Lineup, driver: Driver, view: View, *, jobs: int, merge: bool = False) -> TracksResult:
    """Raises only `KeyboardInterrupt`, once every track has stopped."""
    project = lineup.project
    # Git can trip over a worktree that is half made, so all are made before any track starts.
    works = [partial(_run_one, project, plan, _open(project, plan), driver, view) for plan in lineup.plans]
    tracks = side_by_side(works, jobs)
    green = [plan for plan, track in zip(lineup.plans, tracks, strict=True) if track.outcome == "green"]
    merged = None
    if merge and green:
        merged = merge_tracks(project, lineup.names, green, lineup.job.tests_may_change, view)
    outcome = worst(each.outcome for each in (*tracks, merged) if each)
    github.set_outputs({"outcome": outcome})  # Each track has set its own, and the last one to be set counts.
    return TracksResult(outcome, tuple(tracks), merged)


def _open(project: Project, plan: Plan) -> Path | Exception:
    try:
        return open_worktree(project, track_name(plan.path), plan.path)
    except (GroundwireError, OSError) as error:
        return error


def _run_one(project: Project, plan: Plan, root: Path | Exception, driver: Driver, view: View) -> RunResult:
    name = track_name(plan.path)
    try:
        if isinstance(root, Exception):
            raise root
        view.say(name, Line("worktree", str(root), "dim"))
        result, home = driver(plan, root), Project(root, project.settings)
    except Exception as error:  # noqa: BLE001 - It ends this track alone.
        result, home = failed_track(project, plan, error), project
        view.show(name, RunEnded(result.outcome, result.reason))
    try:
        warnings = publish(home, result)
    except (GroundwireError, OSError) as error:
        warnings = [f"The ending was not published: {error}"]
    for warning in warnings:
        view.show(name, Warned(warning))
    return result
