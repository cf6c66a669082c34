"""The text of a pull request. It is for other people, so it has no working notes, usage or local links."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from groundwire.base.errors import UsageError
from groundwire.orchestrator.plans.parse import parse_plan
from groundwire.orchestrator.plans.plan import Plan
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.final_report import for_review, plain, prose, section
from groundwire.orchestrator.runs.run import Run, recent_runs
from groundwire.orchestrator.runs.summary import RunSummary, StageSummary, summarize

MAX_CHARACTERS = 65_000  # GitHub takes 65,536.
"""Characters in a pull request's text."""
_ROOM_FOR_PROSE = 30_000
_MAX_GOAL = 3_000


def pull_request_of(project: Project, run: Run) -> str:
    """A plan may have taken several runs, so the earlier ones on the same branch count too."""
    if run.info.kind not in ("plan", "task"):
        raise UsageError(f"The run {run.id} worked on no task or plan. `groundwire status` lists the recent runs.")
    summary = _summary(project, run)
    if run.info.kind == "task":
        return render_pull_request(summary, project.mask(run.info.subject).strip().partition("\n")[2])
    plan = _committed_plan(project, run)
    undone = [project.mask(stage.title) for stage in plan.open_stages] if plan else []
    done = {project.mask(stage.title) for stage in plan.stages if stage.done} if plan else set()
    stages = [stage for stage in summary.stages if stage.verdict != "green" or stage.title in done or not plan]
    for other in recent_runs(run.root, project.mask):
        if other.id < run.id and _job(other) == _job(run):
            missing = done - {stage.title for stage in stages}
            stages[:0] = [stage for stage in _summary(project, other).stages if stage.commit and stage.title in missing]
    summary = replace(summary, stages=sorted(stages, key=lambda stage: stage.number))
    if plan:
        summary = replace(summary, title=project.mask(plan.title))
    return render_pull_request(summary, project.mask(plan.goal) if plan else "", undone)


def render_pull_request(run: RunSummary, goal: str = "", undone: Sequence[str] = ()) -> str:
    """The first line is the title."""
    parts = [f"# {plain(run.title)}"]
    if run.outcome != "green":
        parts.append(f"**This is not ready to merge.** The run's state is {run.outcome}.")
    parts += [prose(goal, _MAX_GOAL), prose(run.closing, _MAX_GOAL)]
    if landed := [stage for stage in run.stages if stage.verdict == "green"]:
        parts += ["## What changed", *(_change(stage, _ROOM_FOR_PROSE // len(landed)) for stage in landed)]
    parts += [section("Not done", (plain(title) for title in undone if title not in run.left_open)), *for_review(run)]
    text = "\n\n".join(filter(None, parts))
    if len(text) > MAX_CHARACTERS:
        text = re.sub(r"\s\S*\Z", "", text[:MAX_CHARACTERS]) + "\n\n**The rest is cut.** See `groundwire report`."
    return text + "\n"


def _change(stage: StageSummary, room: int) -> str:
    return f"### {stage.number}. {plain(stage.title)}\n\n{prose(stage.description, room)}".rstrip()


def _job(run: Run) -> tuple[str, str, str | None]:
    return run.info.kind, run.info.subject, run.info.branch


def _summary(project: Project, run: Run) -> RunSummary:
    """Masked again, for a secret that became known after the run, and before escaping could disguise it."""
    return summarize([event.masked(project.mask) for event in run.events()])


def _committed_plan(project: Project, run: Run) -> Plan | None:
    """Its ticks tell which stages still stand."""
    tip = f"refs/heads/{run.info.branch}" if run.info.branch else "HEAD"
    content = project.git.file_at(tip, run.info.subject)
    try:
        return parse_plan(content, run.info.subject) if content else None
    except UsageError:
        return None
