"""Find the run that a call continues, and work out where it goes on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from groundwire.foundation.snapshots import snapshot
from groundwire.orchestrator.graphs import THREAD, checkpoints
from groundwire.orchestrator.plans.plan import Plan
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.run import Run, RunInfo, recent_runs
from groundwire.orchestrator.runs.tree_mark import TreeMark
from groundwire.orchestrator.track.consulting import quote_answer
from groundwire.orchestrator.track.graph import build_track
from groundwire.orchestrator.track.job import Job
from groundwire.orchestrator.track.state import TrackState
from groundwire.orchestrator.track.trees import differing_paths


@dataclass(frozen=True)
class Stopped:
    """`next_step` is empty if the track came to a stop by itself, and names the step that was cut off otherwise.

    `edited` changed after the stop. `unexplained` changed in a kill, so it may or may not be the run's own work.
    """

    run: Run
    base: str
    state: TrackState
    next_step: str
    edited: tuple[str, ...]
    unexplained: tuple[str, ...]


def find_stopped(project: Project, wanted: RunInfo, plan: Plan | None) -> Stopped | None:
    """The newest run of the same job on this branch, unless it ended green or the plan has moved past it."""
    key = (wanted.kind, project.mask(wanted.subject), wanted.branch)
    runs = recent_runs(project.root, project.mask)
    run = next((run for run in runs if (run.info.kind, run.info.subject, run.info.branch) == key), None)
    if run is None or run.info.status == "green":
        return None
    mark = TreeMark(project.git, run.folder).read()
    with checkpoints(run.folder) as saver:
        checkpoint = build_track(saver).get_state(THREAD)
    # A step whose result was stored just before a kill is still among the tasks, though no longer next.
    state, next_step = cast(TrackState, checkpoint.values), next((task.name for task in checkpoint.tasks), "")
    if "step" not in state or not _fits(state, next_step, plan) or not project.git.resolve(f"{mark.tree}^{{tree}}"):
        return None
    since = tuple(differing_paths(project.git, mark.tree, snapshot(project.git)))
    return Stopped(run, mark.base or "HEAD", state, next_step, () if mark.busy else since, since if mark.busy else ())


def _fits(state: TrackState, next_step: str, plan: Plan | None) -> bool:
    if plan is None or next_step == "next_stage":
        return True
    if next_step in ("finalize", "close") or state["signal"] == "all done":
        return not plan.open_stages
    if next_step == "commit":
        return any(stage.title == state["title"] for stage in plan.stages)
    return bool(plan.open_stages) and plan.open_stages[0].title == state.get("title")


def restart(stopped: Stopped, job: Job, mask: Callable[[str], str]) -> TrackState | None:
    """The input that takes a stopped track on, or None to go on with the step that was cut off."""
    if stopped.next_step:
        return None
    state, cause = stopped.state, stopped.state["signal"]
    if cause == "all done":
        return None
    said = quote_answer(state["reason"], job.answer) if cause == "question" else job.answer
    answers = [*state["answers"], *([mask(said)] if job.answer else [])]
    news_for_gate = bool(stopped.edited or job.tests_may_change) and bool(state["report"])
    if not job.answer and cause != "question" and (cause == "blocked" or news_for_gate):
        return TrackState(signal="regate", passes=0 if cause == "brake" else state["passes"])
    passes = {"brake": 0, "inconclusive": state["passes"] + 1}.get(cause, state["passes"])
    return TrackState(signal="answered", passes=passes, answers=answers)
