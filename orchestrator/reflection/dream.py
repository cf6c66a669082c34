"""Propose draft notes from the journal's recent events, which a model reads a page at a time and only once.

So it sees no pattern that spans two pages.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from groundwire.base.display import shorten
from groundwire.base.errors import Blocked
from groundwire.base.records import load_if_sound, save_record
from groundwire.base.state import STATE_FOLDER, state_path
from groundwire.memory.journal import KEEP_DAYS, Event
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.reflection.filing import Filed, Proposal, file_proposals, memory_diff, sole_writer
from groundwire.orchestrator.reflection.reader import reading, why_no_model
from groundwire.orchestrator.reflection.vetting import habits, is_sensitive, vet, without_personal_data
from groundwire.orchestrator.runs.run import Listener
from groundwire.skills.brief import Brief
from groundwire.skills.builtin.dream import Recollections
from groundwire.skills.builtin.step_done import draft_of

FORMAT_VERSION = 1

_PLACE = ("journal", "dreamt.json")

_LINE_CHARACTERS = 700

SKILL = "dream"


class Span(Struct, frozen=True):
    """A journal that was rebuilt counts from 1 again, so a span holds no event later than `until`."""

    first: int
    last: int
    until: datetime


class Ledger(Struct, frozen=True):
    spans: tuple[Span, ...] = ()

    def holds(self, event: Event) -> bool:
        return any(span.first <= event.id <= span.last and event.at <= span.until for span in self.spans)


def load_ledger(root: Path) -> Ledger:
    path = root.joinpath(STATE_FOLDER, *_PLACE)
    return load_if_sound(path, Ledger, FORMAT_VERSION) or Ledger()


def mark_dreamt(root: Path, events: Sequence[Event]) -> None:
    """`events` are in order, with no undreamt one left out between them."""
    expired = datetime.now(UTC) - timedelta(days=KEEP_DAYS)
    kept = (span for span in load_ledger(root).spans if span.until > expired)
    added = Span(events[0].id, events[-1].id, max(event.at for event in events))
    save_record(state_path(root, *_PLACE), Ledger((*kept, added)), FORMAT_VERSION)


class Page(NamedTuple):
    events: Sequence[Event]
    text: str


def is_telling(event: Event) -> bool:
    """Reading, searching and bare slash commands teach nothing, and are most of a journal."""
    if event.kind == "tool":
        return "command" in event.details or (not event.details.get("ok") and _writes(str(event.details.get("tool"))))
    if event.kind == "prompt" and event.text.startswith("/"):
        return len(event.text.split()) > 1
    return event.kind in ("prompt", "reply", "verdict") and bool(event.text.strip())


def _writes(tool: str) -> bool:
    from groundwire.skills.tools.toolbox import effect_of  # It loads LangChain, which most journals never call for.

    return effect_of(tool) == "write"


def first_page(events: Sequence[Event], room: int) -> Page:
    """As many of the leading events as fit in `room` bytes, and at least one."""
    lines: list[str] = []
    for place, event in enumerate(events):
        opens = place == 0 or events[place - 1].session != event.session
        line = (f"\nSession {event.session}, {event.at:%Y-%m-%d}\n" if opens else "") + _line(event)
        room -= len(line.encode()) + 1
        if room < 0 and lines:
            break
        lines.append(line)
    return Page(events[: len(lines)], "\n".join(lines).strip())


def _line(event: Event) -> str:
    details = event.details
    if event.kind == "verdict":
        findings = " ".join(map(str, details.get("findings") or ()))
        text = f"gate {details.get('verdict')} on {event.text}. {findings}"
    elif event.kind == "tool":
        text = f"{'worked' if details.get('ok') else 'failed'}: {details.get('command') or event.text}"
    else:
        text = f"{'person' if event.kind == 'prompt' else 'model'}: {event.text}"
    return f"#{event.id} {shorten(without_personal_data(text), _LINE_CHARACTERS)}"


class Dream(Struct, kw_only=True):
    """Of the `events` in the window, a model `read` some now, and some are still `unread`.

    `no_model` says why none was asked, and `stopped` why it did not get to the end.
    """

    events: int
    unread: int
    dry_run: bool
    notes: list[Filed]
    read: int = 0
    no_model: str = ""
    stopped: str = ""


def dream(
    project: Project,
    since: datetime | None = None,
    *,
    dry_run: bool = False,
    models: Models | None = None,
    listeners: Sequence[Listener] = (),
) -> Dream:
    """Each page's notes are stored before the next is read, so a stop loses nothing and the next call goes on."""
    models = models or Models(project.require_consent().models)
    with nullcontext() if dry_run else sole_writer(project):
        project.library.refresh()
        events, ledger = list(filter(is_telling, project.journal.since(since))), load_ledger(project.root)
        unread = [event for event in events if not ledger.holds(event)]
        seen = habits(events, project.settings.gate.command or "")
        seen = [proposal for proposal in seen if not is_sensitive(proposal.draft, project.mask)]
        notes = list(file_proposals(project, seen, dry_run=dry_run, listeners=listeners))
        result = Dream(events=len(events), unread=len(unread), dry_run=dry_run, notes=notes)
        result.no_model = why_no_model(models, SKILL)
        if unread and not result.no_model:
            try:
                _read(project, unread, result, models, listeners)
            except Blocked as error:
                result.stopped = str(error)
    return result


def _read(
    project: Project, events: Sequence[Event], result: Dream, models: Models, listeners: Sequence[Listener]
) -> None:
    """Add each page to `result` as soon as it is done."""

    with reading(project, SKILL, "Dream over the journal", models, listeners) as reader:
        while result.unread:
            page = first_page(events[result.read :], reader.room)
            brief = Brief(title="What did these events teach?", record=page.text)
            vetted = _vetted(reader.ask(brief, Recollections, partial(_advice, page, project)), page, project)
            result.notes += file_proposals(project, vetted, dry_run=result.dry_run, listeners=[reader.emit])
            if not result.dry_run:
                mark_dreamt(project.root, page.events)
            result.read += len(page.events)
            result.unread -= len(page.events)


def _vetted(dreamt: Recollections, page: Page, project: Project) -> list[Proposal]:

    return [vet(draft_of(n), n.events, page.events, project.mask, preference=n.preference) for n in dreamt.notes]


def _advice(page: Page, project: Project, dreamt: Recollections) -> list[str]:
    return [f"`{each.draft.title}`: {each.objection}" for each in _vetted(dreamt, page, project) if each.objection]


def describe_dream(result: Dream) -> str:
    if not result.events:
        return "The journal holds nothing to learn from in this period. Runs and conversations fill it."
    parts = [_account(result)]
    if result.stopped:
        parts.append(f"Stopped with {result.unread:,} unread: {result.stopped}\nRun the command again to go on.")
    return "\n\n".join([*parts, memory_diff(result.notes, dry_run=result.dry_run)])


def _account(result: Dream) -> str:
    total = f"Events in this period: {result.events:,}."
    if result.no_model:
        alone = "Code looked for repeated failures and commands that worked. The rest needs a model."
        return f"{total} {alone}\n{result.no_model}"
    earlier = result.events - result.read - result.unread
    return f"{total} Read now: {result.read:,}." + (f" Read in an earlier dream: {earlier:,}." if earlier else "")
