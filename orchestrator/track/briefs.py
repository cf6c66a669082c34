"""What each subagent of the track is told. Briefs quote capped results, never a transcript."""

from collections.abc import Callable
from itertools import islice

from msgspec.structs import replace

from groundwire.base.snapshots import snapshot
from groundwire.memory.notes.layout import VAULT
from groundwire.orchestrator.agent.pointer import capped, digest_at, outcome_at, result_at
from groundwire.orchestrator.gating.gate import failure_brief
from groundwire.orchestrator.plans.plan import Plan, Stage
from groundwire.orchestrator.runs.summary import StageSummary, summarize
from groundwire.orchestrator.track.admission import paperwork_of
from groundwire.orchestrator.track.commit_messages import standing_stages
from groundwire.orchestrator.track.commit_style import read_log, samples
from groundwire.orchestrator.track.commits import differing_paths
from groundwire.orchestrator.track.diffs import read_diff
from groundwire.orchestrator.track.handover import earlier_stages, passages
from groundwire.orchestrator.track.left_open import remaining
from groundwire.orchestrator.track.state import TrackState
from groundwire.orchestrator.track.track import Track
from groundwire.skills.brief import Brief
from groundwire.skills.builtin.prepare import Map

MAX_GOAL = 1_500
MAX_PATCH = 12_000
MAX_RECORD = 16_000
MAX_PLANS_PATCH = 24_000
MAX_MAPPED_FILES = 8


def for_stage(stage: Stage, plan: Plan | None) -> Brief:
    return Brief(
        title=stage.title,
        description=stage.description,
        kind=stage.kind,
        files=stage.files,
        left=stage.left,
        check=stage.check,
        stories=stage.stories,
        plan=plan.path if plan else "",
        goal=capped(plan.goal, plan.path, MAX_GOAL) if plan else "",
        companions=plan.companions if plan else (),
    )


def for_prepare(track: Track, state: TrackState) -> Brief:
    return replace(
        for_stage(remaining(track, state), track.plan), context=track.job.context, answers=track.words(state)
    )


def for_scout(track: Track, state: TrackState) -> Brief:
    return replace(for_prepare(track, state), earlier=earlier_stages(track))


def for_work(track: Track, state: TrackState) -> Brief:
    found = result_at(track.root, state["map"], Map) if state["map"] else Map(summary="")
    return replace(
        for_prepare(track, state),
        tests_may_change=track.tests_may_change(state),
        specs_may_change=track.stage(state).specs_may_change,
        test_command=track.test_command,
        map=digest_at(track.root, state["map"]),
        passages=passages(track, state["map"], found) if state["map"] and not state["work"] else "",
        working_notes=digest_at(track.root, state["work"]),
        failure=_failure(track, state),
        diagnosis=digest_at(track.root, state["diagnosis"]),
        log=samples(read_log(track.session.project.git), track.session.project.mask),
        record=f"The change so far:\n\n{_change(track)}" if track.said and state["work"] else "",
        challenge=found.challenge,
        held=tuple(outcome_at(track.root, state["work"]).held) if state["work"] else (),
        mapped_notes=tuple(found.notes),
        mapped_files=tuple(found.files[:MAX_MAPPED_FILES]),
    )


def for_diagnose(track: Track, state: TrackState) -> Brief:
    return replace(
        for_prepare(track, state),
        test_command=track.test_command,
        working_notes=digest_at(track.root, state["work"]),
        failure=_failure(track, state),
        record=_change(track),
    )


def for_review(track: Track, state: TrackState) -> Brief:
    """The worker's own account is left out, so that it cannot talk the reviewer round."""
    return replace(for_prepare(track, state), record=f"The gate is green. Review this change.\n\n{_change(track)}")


def for_task_review(track: Track, state: TrackState) -> Brief:
    """The built-in reviewer hears what earlier reviews came to, but never the worker's side of it."""
    earlier = {
        "The last review objected as follows. Object again to whatever is still so:": state["objections"],
        "A person has overruled these objections. Do not make them again:": state["overruled"],
    }
    parts = ("\n- ".join([heading, *(p["text"] for p in points)]) for heading, points in earlier.items() if points)
    return replace(for_prepare(track, state), record="\n\n".join(parts))


def for_step_done(track: Track, state: TrackState) -> Brief:
    stopped = state["signal"] == "brake"
    ending = "was stopped by the brake, without green," if stopped else "went green"
    setbacks = "\n".join(f"- {text}" for text in summarize(track.session.run.events()).stages[-1].objected)
    objected = f"Reviews objected:\n{capped(setbacks, 'the report of each')}\n\n" if setbacks else ""
    return replace(
        for_prepare(track, state),
        working_notes=digest_at(track.root, state["work"]),
        failure=_failure(track, state) if stopped else "",
        diagnosis=digest_at(track.root, state["diagnosis"]),
        record=f"The stage {ending} on pass {state['passes']}.\n\n{objected}{_change(track)}",
    )


def for_finalize(track: Track) -> Brief:
    assert track.plan
    stages = summarize(track.session.run.events()).stages
    accounts = "\n".join(_account(stage) for stage in stages if stage.commit)
    return Brief(
        title=f"Close the plan: {track.plan.title}",
        plan=track.plan.path,
        goal=capped(track.plan.goal, track.plan.path, MAX_GOAL),
        companions=track.plan.companions,
        record=f"{capped(accounts, track.plan.path, MAX_RECORD)}\n\n{_plans_change(track, track.plan)}",
    )


def _plans_change(track: Track, plan: Plan) -> str:
    """From the commits, since earlier runs may have made some. Files that only other commits changed are left out."""
    git = track.session.project.git
    ours = (stage for stage in standing_stages(git) if stage.plan == plan.path and git.resolve(f"{stage.commit}^"))
    commits = [stage.commit for stage in islice(ours, len(plan.stages))]
    if not commits:
        return "No commit of these stages is on this branch, so there is no diff to show."
    touched = {path for commit in commits for path in differing_paths(git, f"{commit}^", commit)}
    touched -= {plan.path, *(path for path in touched if path.startswith(f"{VAULT}/"))}
    diff = read_diff(track.session, f"{commits[-1]}^", "HEAD", lambda path: path not in touched)
    return f"What the plan changed:\n\n{diff.render(MAX_PLANS_PATCH)}"


def _account(stage: StageSummary) -> str:
    defaults = (f"\n  - Default taken: {item.text[:400]}" for item in stage.ambiguities if item.tier == "A")
    return f"- {stage.title} ({stage.commit[:10]}): {stage.notes[:400]}{''.join(defaults)}"


def _failure(track: Track, state: TrackState) -> str:
    from_gate = failure_brief(track.session.project, track.root / state["report"]) if state["report"] else ""
    return "\n\n".join(filter(None, [state["setback"], from_gate]))


def not_the_workers(track: Track) -> Callable[[str], bool]:
    """The worker could not meet an objection to these, and the note of a stop quotes the last objection."""
    papers, theirs = paperwork_of(track.session.project, track.plan), set(track.session.mark.read().theirs)
    plan = track.plan.path if track.plan else ""
    return lambda path: path == plan or path.startswith(f"{VAULT}/") or (path in theirs and papers.matches(path))


def _change(track: Track) -> str:
    tree = snapshot(track.session.project.git)
    return read_diff(track.session, track.base(), tree, not_the_workers(track)).render(MAX_PATCH)
