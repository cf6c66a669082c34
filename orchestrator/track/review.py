"""The step after a green gate. A reviewer can lower the verdict, and never raise it."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from itertools import filterfalse
from typing import Any

from langgraph.errors import GraphBubbleUp

from groundwire.base.cancellation import check_cancelled
from groundwire.base.snapshots import patch, snapshot
from groundwire.orchestrator.agent.pointer import capped, outcome_at
from groundwire.orchestrator.runs.events import Reviewed
from groundwire.orchestrator.runs.summary import summarize
from groundwire.orchestrator.track import briefs, disputes
from groundwire.orchestrator.track.admission import named
from groundwire.orchestrator.track.commits import differing_paths
from groundwire.orchestrator.track.diffs import read_diff
from groundwire.orchestrator.track.note_review import after_review
from groundwire.orchestrator.track.reviewers import Change, Reviewer, name_of
from groundwire.orchestrator.track.state import Signal, TrackState
from groundwire.orchestrator.track.task_review import NoReview, notes_for_review, review_change
from groundwire.orchestrator.track.track import Track
from groundwire.skills.builtin.review import REVIEW
from groundwire.skills.subagent import Subagent
from groundwire.verdicts.report import Report

MAX_OBJECTIONS = 16_000


def review(track: Track, state: TrackState) -> TrackState:
    """Every reviewer is heard, so that one pass can meet all objections."""
    if not track.reviewers:
        return TrackState(signal="green")
    tree, update = snapshot(track.session.project.git), TrackState(step=state["step"] + 1)
    if not (report := track.green_report(state)):
        return TrackState(signal="regate")
    lines: list[str] = []
    try:
        for reviewer in track.reviewers:
            check_cancelled()
            heard, kept = _hear(track, state, reviewer, tree, report)
            if written := differing_paths(track.session.project.git, tree, snapshot(track.session.project.git)):
                changed = f"The gated files changed while `{heard.reviewer}` reviewed them: {named(written)}."
                raise NoReview(f"{changed} Look at them.")
            track.emit(heard)
            update |= kept
            lines += [f"- {heard.reviewer}: {text}" for text in heard.objections]
    except NoReview as error:
        return TrackState(signal="blocked", step=update["step"], reason=track.session.project.mask(str(error)))
    if not lines:
        return update | TrackState(signal="green", reviewed=list(map(name_of, track.reviewers)))
    log = track.session.run.relative(track.session.run.folder / "events.jsonl")
    listed = capped(track.session.project.mask("\n".join(lines)), log, MAX_OBJECTIONS)
    reason, points = f"The gate was green, but the review objects:\n{listed}", update.get("objections", [])
    setback = f"{reason}\n\n{disputes.HOW_TO_DISPUTE}" if points else reason
    signal: Signal = "disputed" if disputes.standing(points) else "objection"
    return update | TrackState(signal=signal, setback=setback, reason=reason, report="")


def _hear(
    track: Track, state: TrackState, reviewer: Reviewer, tree: str, report: Report
) -> tuple[Reviewed, TrackState]:
    """What one reviewer says, and what the state must keep of it."""
    if not isinstance(reviewer, Subagent):
        said = _apply(reviewer, _change(track, state, tree))
    elif reviewer.name == REVIEW:
        return _against_the_task(track, state, tree, report)
    else:
        said = _spawn(track, state, reviewer)
    return Reviewed(name_of(reviewer), [text.strip() for text in said if text.strip()]), TrackState()


def _against_the_task(track: Track, state: TrackState, tree: str, report: Report) -> tuple[Reviewed, TrackState]:
    """Unless the worker has had another pass, the same task and diff are not reviewed twice."""
    session, stage = track.session, track.stage(state)
    diff = read_diff(session, track.base(), tree, briefs.not_the_workers(track))
    clauses = [(note.id, note.clauses) for note in notes_for_review(session, report)]
    digest = sha256(ascii((stage.title, stage.description, diff, clauses)).encode()).hexdigest()
    if digest == state["reviewed_diff"]:
        points, unread = state["objections"], summarize(session.run.events()).stages[-1].unread
    else:
        task, folder = briefs.for_task_review(track, state), track.folder(state, REVIEW)
        found, unread = review_change(session, task, diff, report, folder)
        points = disputes.carried_over(found, state)
    numbered = [f"({number}) {point['text']}" for number, point in enumerate(points, 1)]
    states = after_review(report.decisions, notes_for_review(session, report), points)
    return Reviewed(REVIEW, numbered, unread, states), TrackState(objections=points, reviewed_diff=digest)


def _change(track: Track, state: TrackState, tree: str) -> Change:
    git, base, stage = track.session.project.git, track.base(), track.stage(state)
    task = f"{stage.title}\n\n{stage.description}".strip() if track.plan else track.job.task.strip()
    task = "\n\n".join([task, *track.words(state)]) if track.said else task
    paths = differing_paths(git, base, tree)
    files = list(filterfalse(briefs.not_the_workers(track), paths))
    diff = patch(git, base, tree, files if files != paths else ()) if files else ""
    return Change(task=task, diff=diff, files=tuple(files))


def _spawn(track: Track, state: TrackState, reviewer: Subagent) -> list[str]:
    pointer = track.spawn(state, reviewer, briefs.for_review(track, state))
    if pointer["verdict"] != "done":
        raise NoReview(f"The reviewer `{reviewer.name}` did not finish. {pointer['summary']}")
    assert reviewer.result
    field = reviewer.result.model_fields["objections"]
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    said = outcome_at(track.root, pointer).result.get(field.serialization_alias or "objections", default) or []
    return [_as_text(item) for item in (said if isinstance(said, list | tuple) else [said])]


def _as_text(item: Any) -> str:
    return "; ".join(f"{key}: {value}" for key, value in item.items()) if isinstance(item, dict) else str(item)


def _apply(reviewer: Callable[[Change], Iterable[str] | None], change: Change) -> list[str]:
    try:
        said = reviewer(change)
        objections = [] if said is None else [said] if isinstance(said, str) else list(said)
        if not all(isinstance(text, str) for text in objections):
            raise TypeError("objections must be strings")
    except GraphBubbleUp:
        raise
    except Exception as error:
        raise NoReview(f"The reviewer `{name_of(reviewer)}` failed: {type(error).__name__}: {error}.") from error
    return objections
