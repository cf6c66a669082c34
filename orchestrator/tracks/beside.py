"""Move a plan's job into a worktree of its own."""

from msgspec.structs import replace

from groundwire.orchestrator.project import Project
from groundwire.orchestrator.track.job import Job
from groundwire.orchestrator.track.preflight import preflight
from groundwire.orchestrator.tracks.worktrees import track_project


def beside_checkout(project: Project, job: Job) -> tuple[Project, Job]:
    """All is checked in the user's checkout first, so that bad input leaves no worktree or branch behind."""
    project.require_commit()
    plan = preflight(project, replace(job, push=False), None).plan
    assert plan
    return track_project(project, plan.path), replace(job, plan=plan.path)
