"""What time and feedback do to a note. No rule here makes a draft active: only a person does that."""

from typing import Literal, NamedTuple

from groundwire.memory.notes.dates import days_between
from groundwire.memory.notes.note import Note

DRAFT_DAYS = 90
FINISHED_TASK_DAYS = 30
IGNORED_RUNS = 20
REINFORCING_RUNS = 3
RULE_RUNS = 10
CORRECTIONS = 3


class Record(NamedTuple):
    """In how many runs a note was shown and applied, and how often a person corrected it."""

    shown: int = 0
    applied: int = 0
    corrected: int = 0


class Ruling(NamedTuple):
    """`change` is a header key and its new value. Without one, the ruling is advice for a person."""

    action: Literal["archive", "reinforce", "demote", "promote"]
    reason: str
    change: tuple[str, str] | None = None


_ARCHIVE = ("status", "archived")


def ruling_for(note: Note, record: Record, today: str) -> Ruling | None:
    if note.retired or note.origin == "spec":
        return None
    return _by_age(note, record, today) or (None if note.task else _by_feedback(note, record))


def _by_age(note: Note, record: Record, today: str) -> Ruling | None:
    idle = days_between(note.updated_at, today) if note.updated_at else 0
    if note.expires and note.expires < today:
        return Ruling("archive", f"it expired on {note.expires}", _ARCHIVE)
    if note.task:
        finished = note.task.state in ("done", "cancelled") and idle > FINISHED_TASK_DAYS
        return Ruling("archive", f"it was finished {idle} days ago", _ARCHIVE) if finished else None
    if _is_unproven(note, record) and idle > DRAFT_DAYS:
        return Ruling("archive", f"nobody confirmed or applied this draft in {idle} days", _ARCHIVE)
    return None


def _by_feedback(note: Note, record: Record) -> Ruling | None:
    if _is_unproven(note, record) and record.shown >= IGNORED_RUNS:
        return Ruling("demote", f"this draft was shown in {record.shown} runs and never applied", _ARCHIVE)
    if record.corrected >= CORRECTIONS and record.corrected > record.applied:
        reason = f"it was corrected {record.corrected} times, more often than it was applied"
        if note.verification == "corroborated":
            return Ruling("demote", reason, ("verification", "single-source"))
        return Ruling("demote", f"{reason}: consider `mem demote`")
    if record.applied < REINFORCING_RUNS or record.corrected:
        return None
    reason = f"it was applied in {record.applied} runs and never corrected"
    if note.verification == "single-source":
        return Ruling("reinforce", reason, ("verification", "corroborated"))
    if note.status == "draft":
        return Ruling("promote", f"{reason}: consider `mem confirm`")
    if record.applied >= RULE_RUNS and note.invariants and not note.checks:
        return Ruling("promote", f"{reason}: consider `mem promote`")
    return None


def _is_unproven(note: Note, record: Record) -> bool:
    by_agent = note.status == "draft" and note.provenance.get("author") == "agent"
    return by_agent and note.verification == "single-source" and not record.applied
