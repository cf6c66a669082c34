"""The built-in reviewer: a fresh context sets the diff against the task, and code checks what it quotes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec.structs import replace
from pydantic import BaseModel, Field

from groundwire.base.display import shorten
from groundwire.base.errors import Blocked, Refusal
from groundwire.orchestrator.agent.extras import Extras
from groundwire.orchestrator.agent.pointer import result_at
from groundwire.orchestrator.agent.session import Crew, Session
from groundwire.orchestrator.agent.spawn import spawn
from groundwire.orchestrator.runs.events import NotesShown, Warned
from groundwire.orchestrator.track import note_review
from groundwire.orchestrator.track.admission import named
from groundwire.orchestrator.track.diffs import MAX_LISTED, Diff
from groundwire.orchestrator.track.state import Point
from groundwire.skills.brief import Brief
from groundwire.skills.builtin.review import REVIEW, Objection, Objections, is_quotation
from groundwire.skills.loader import builtin_skills
from groundwire.skills.results import Result
from groundwire.skills.rules import read_rules, scoped_rules
from groundwire.skills.subagent import Subagent
from groundwire.skills.tools.tool import Injected, Tool, declare
from groundwire.verdicts.report import Bearing, Flag, Report

MAX_DIFF = 100_000
"""Bytes of a diff that the reviewer gets without paging, or about a third of its window if that is less."""
PAGE = 20_000
MAX_FLAGS = 50
MAX_POINTS = 10
"""Objections from one built-in review that reach the worker."""
MAX_QUOTE = 300
MAX_REASON = 600

_NO_TASK = "None was given, so object to nothing as missing or extra"


class NoReview(Blocked):
    """A reviewer gave no answer that can count. The next call gates the tree again, and reviews afresh."""


class Reading(NamedTuple):
    """`points` are the verified objections. `unread` are the changed files that the reviewer did not see whole."""

    points: list[Point]
    unread: list[str]


def built_in_reviewer(crew: Crew) -> Subagent:
    """A project may have a skill of this name that is for something else."""
    skill = crew.skills[REVIEW]
    return skill if skill.result is Objections else builtin_skills()[REVIEW]


def notes_for_review(session: Session, report: Report) -> list[Bearing]:
    """The notes of the gate's report that the reviewer's brief has room for."""
    return note_review.fitting(report.notes, _room(session) // 2)


def _room(session: Session) -> int:
    """A byte for each token of the window is about a third of it."""
    return min(MAX_DIFF, session.crew.models.context_window(REVIEW))


def review_change(session: Session, task: Brief, diff: Diff, report: Report, folder: Path) -> Reading:
    """`task.record` may hold what earlier reviews came to. It cannot be quoted."""
    room, notes = _room(session), notes_for_review(session, report)
    pages = _Pages(diff, min(PAGE, room), diff.beyond(room))
    checker = _Checker(session, task, diff, pages, notes)
    record = [
        task.record,
        note_review.render(notes),
        _listed([flag for flag in report.flags if flag.path not in diff.withheld]),
        "Its diff:",
        diff.render(room),
    ]
    brief = replace(
        task,
        title=task.title or _NO_TASK,
        record=session.project.mask("\n\n".join(["The gate is green. Review this change.", *filter(None, record)])),
        edited_files=tuple(diff.paths[:MAX_LISTED]),
    )
    _mark_shown(session, notes, folder)
    tools = [Tool(read_diff, {"pages": pages})] if pages.left_out else []
    pointer = spawn(session, built_in_reviewer(session.crew), brief, folder, extras=Extras(tools, checker.remind))
    if pointer["verdict"] != "done":
        raise NoReview(f"The reviewer `{REVIEW}` did not finish. {pointer['summary']}")
    points = []
    for objection in result_at(session.project.root, pointer, Objections).objections:
        if checker.verifies(objection):
            points.append(_point(objection, note_review.accused(objection, checker.note_texts(objection))))
        else:
            dropped = f"An objection counts for nothing, since its quotation did not verify. See {pointer['report']}"
            session.run.emit(Warned(dropped))
    return Reading(points[:MAX_POINTS], sorted([*pages.unread, *diff.binary, *diff.withheld]))


def _mark_shown(session: Session, notes: Sequence[Bearing], folder: Path) -> None:
    """So that the search at entry neither repeats them, nor shows the change's own version."""
    transcript, library = session.transcript(folder), session.project.library
    if not transcript.messages:
        library.refresh()
        transcript.grounded.shown |= {note.id: note.digest for each in notes if (note := library.get(each.path))}


def _listed(flags: Sequence[Flag]) -> str:
    lines = [f"- {flag.kind}: {shorten(str(flag), MAX_REASON)}" for flag in flags[:MAX_FLAGS]]
    more = [f"- and {len(flags) - MAX_FLAGS} more"] if len(flags) > MAX_FLAGS else []
    return "\n".join(["Flags that code raised on it:", *lines, *more]) if flags else ""


def _point(objection: Objection, note: str) -> Point:
    """Cut to a size that the track's state can hold."""
    place = ", ".join(filter(None, [objection.path, note and f"[[{note}]]"]))
    kind = f"{objection.kind} ({shorten(place, MAX_QUOTE)})" if place else objection.kind
    text = f'{kind}: "{shorten(objection.quote, MAX_QUOTE)}" {shorten(objection.reason, MAX_REASON)}'
    return Point(kind=objection.kind, quote=objection.quote[:MAX_QUOTE], text=text, dispute="", note=note)


@dataclass
class _Pages:
    """The files that were `left_out` of the brief, and how far the reviewer has read them."""

    diff: Diff
    size: int
    left_out: list[str]
    seen: set[tuple[str, int]] = field(default_factory=set)

    @property
    def unread(self) -> list[str]:
        return [path for path in self.left_out if any((path, page) not in self.seen for page in self._numbers(path))]

    def read(self, path: str, page: int) -> str:
        if path not in self.diff.patches:
            raise Refusal(f"There is no diff of `{path}`. Those that were left out: {named(self.left_out)}.")
        if page not in (numbers := self._numbers(path)):
            raise Refusal(f"The diff of `{path}` has pages 1 to {len(numbers)}.")
        self.seen.add((path, page))
        return f"{self.diff.patches[path][(page - 1) * self.size : page * self.size]}\n[Page {page} of {len(numbers)}]"

    def _numbers(self, path: str) -> range:
        return range(1, (len(self.diff.patches[path]) - 1) // self.size + 2)


class ReadDiff(BaseModel):
    path: str
    page: Annotated[int, Field(description="From 1")] = 1


@declare("read", ReadDiff, "Read the diff of a file that was too long to show. Read each, unless a tool generated it.")
def read_diff(path: str, page: int, pages: Injected[object]) -> str:
    assert isinstance(pages, _Pages)
    return pages.read(path, page)


@dataclass
class _Checker:
    session: Session
    task: Brief
    diff: Diff
    pages: _Pages
    notes: Sequence[Bearing]
    reminded: bool = False

    def remind(self, result: Result) -> list[str]:
        """An answer that would pass the change is sent back once, if it may rest on a slip."""
        assert isinstance(result, Objections)
        if self.reminded or any(map(self.verifies, result.objections)):
            return []
        reminders = [
            f"{shorten(objection.quote, 80)!r} is too short, or is not in the task, an active note or the diff. "
            "Copy a whole phrase or line from one of them, or drop the objection."
            for objection in result.objections
        ]
        if unread := self.pages.unread:
            reminders.append(f"You have not read all of {named(unread)}. Use `read_diff`, unless they are generated.")
        self.reminded = bool(reminders)
        return reminders

    def verifies(self, objection: Objection) -> bool:
        project, task = self.session.project, self.task
        rules = read_rules(project.root, hidden=project.hidden)
        texts = [task.title, f"{task.title}\n{task.description}", task.goal, *task.answers, rules]
        texts += (rule.text for rule in scoped_rules(project.root, self.diff.paths, hidden=project.hidden))
        texts += (text for each in self.note_texts(objection).values() for text in each)
        return is_quotation(project.mask(objection.quote), [*map(project.mask, texts), *self.diff.passages()])

    def note_texts(self, objection: Objection) -> dict[str, list[str]]:
        """By id, what can be quoted: the clauses in the brief, and each active note that it was shown or names."""
        project, texts = self.session.project, {note.id: [note.title, *note.clauses] for note in self.notes}
        shown = (event for event in self.session.run.events() if isinstance(event, NotesShown))
        ids = {*texts, objection.note, *(id for event in shown if event.skill == REVIEW for id in event.notes)}
        for note in map(project.library.get, sorted(ids - {""})):
            if note and note.status == "active":
                texts.setdefault(note.id, []).append(project.mask(f"{note.title}\n{note.body}"))
        return texts
