"""Run a job: check everything first, start or resume the track, and end with a report."""

from collections.abc import Sequence
from contextlib import nullcontext

from groundwire.foundation.errors import UsageError
from groundwire.foundation.snapshots import snapshot
from groundwire.modes.channel import Channel
from groundwire.orchestrator.agent.session import Session
from groundwire.orchestrator.ci.pushing import pushing
from groundwire.orchestrator.graphs import checkpoints, drive
from groundwire.orchestrator.plans.plan import Plan
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.providers.models import Models
from groundwire.orchestrator.runs.events import Answered, Committed, StageStarted, Warned
from groundwire.orchestrator.runs.lifecycle import end_run, running
from groundwire.orchestrator.runs.result import RunResult, result_of
from groundwire.orchestrator.runs.run import Listener, Run, RunInfo
from groundwire.orchestrator.track import commit_messages
from groundwire.orchestrator.track.admission import Admission, admit, named, paperwork
from groundwire.orchestrator.track.endings import ending_of
from groundwire.orchestrator.track.exclusion import sole_runner_in_tree, sole_runner_of_plan
from groundwire.orchestrator.track.graph import build_track
from groundwire.orchestrator.track.job import Job
from groundwire.orchestrator.track.preflight import preflight
from groundwire.orchestrator.track.recovery import describe_recovery, recover
from groundwire.orchestrator.track.resuming import Stopped, find_stopped, restart
from groundwire.orchestrator.track.state import TrackState
from groundwire.orchestrator.track.track import Track, task_stage
from groundwire.orchestrator.track.trees import commit_paperwork, differing_paths, with_files
from groundwire.skills.workspace.commits import current_branch

_NOTHING_OPEN = TrackState(signal="all done", title="")


def run_track(
    project: Project,
    job: Job,
    *,
    models: Models | None = None,
    person: Channel | None = None,
    listeners: Sequence[Listener] = (),
) -> RunResult:
    """Raises `UsageError` before anything is changed, and `KeyboardInterrupt`. Every other ending is a result."""
    project.require_commit()
    with sole_runner_in_tree(project.git):
        project, recovered = recover(project)
        checked = preflight(project, job, models)
        plan = checked.plan
        with sole_runner_of_plan(project.git, plan.path) if plan else nullcontext():
            run, admission, stopped = _open_run(project, job, plan)
            with running(project, run, plan.title if plan else task_stage(job).title, listeners):
                track = Track(Session(project, checked.crew, run, recovered.changed), job, plan, checked.test_command)
                _announce(track, (*checked.warnings, *describe_recovery(recovered)), admission, stopped)
                with pushing(project.git) if job.push else nullcontext():
                    idle = checked.finished and not stopped
                    state = _NOTHING_OPEN if idle else _drive(track, admission, stopped, person)
                end_run(run, *ending_of(state, track.plan, job))
    return result_of(run)


def _open_run(project: Project, job: Job, plan: Plan | None) -> tuple[Run, Admission, Stopped | None]:
    subject = plan.path if plan else job.task.strip()
    info = RunInfo(kind="plan" if plan else "task", subject=subject, branch=current_branch(project.git))
    stopped = find_stopped(project, info, plan)
    admission = _admit(project, job, plan, stopped)
    stopped = stopped if admission.resume else None
    if job.answer and (stopped is None or stopped.next_step):
        raise UsageError("--answer was given, but no run of this job has stopped to wait for one.")
    return stopped.run if stopped else Run.create(project.root, info, project.mask), admission, stopped


def _admit(project: Project, job: Job, plan: Plan | None, stopped: Stopped | None) -> Admission:
    dirty = differing_paths(project.git, stopped.base if stopped else "HEAD", snapshot(project.git))
    papers = paperwork([*project.settings.memory.sources, *([plan.path, *plan.companions] if plan else [])])
    since_stop = stopped.edited if stopped else None
    return admit(dirty, since_stop, papers, commits=plan is not None, keep_edits=job.keep_edits)


def _announce(track: Track, warnings: Sequence[str], admission: Admission, stopped: Stopped | None) -> None:
    for warning in warnings:
        track.emit(Warned(warning))
    if admission.edits:
        track.emit(Warned(f"Your edits join the stage: {named(admission.edits)}."))
    if stopped and stopped.unexplained:
        files = named(stopped.unexplained)
        track.emit(Warned(f"The run was killed in mid-change, so these are taken to be its own work: {files}."))
    if stopped and stopped.state.get("title") and stopped.next_step != "next_stage":
        state = stopped.state
        track.emit(StageStarted(state["stage"], state["title"], len(track.plan.stages) if track.plan else 1))
        if track.job.answer and state["signal"] == "question":
            track.emit(Answered(state["reason"], track.job.answer))


def _drive(track: Track, admission: Admission, stopped: Stopped | None, person: Channel | None) -> TrackState:
    session = track.session
    with session.mark.changing():
        _settle_paperwork(track, admission, stopped)
    start = restart(stopped, track.job, session.project.mask) if stopped else TrackState(signal="go on", step=1)
    with checkpoints(session.run.folder) as saver:
        state: TrackState = drive(build_track(saver), start, track, person)
    return state


def _settle_paperwork(track: Track, admission: Admission, stopped: Stopped | None) -> None:
    """Settings, plans and notes belong to the base: the gate takes its rules from there."""
    git = track.session.project.git
    if track.plan:
        subject = f"Set up the plan: {track.plan.title}"
        if made := commit_paperwork(git, admission.paperwork, commit_messages.for_paperwork(subject, track.plan)):
            track.emit(Committed(made, subject, "set-up"))
    elif stopped:
        files = {path: track.root / path for path in admission.paperwork}
        contents = {path: file.read_bytes() if file.is_file() else None for path, file in files.items()}
        track.session.mark.set_base(with_files(git, track.base(), contents))
    else:
        track.session.mark.set_base(snapshot(git))
