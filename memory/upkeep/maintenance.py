"""Tidy the memory. The preview and the real thing build the same revision; only one of them commits it.

`mem maintain` deletes no note, and never makes a draft active. When several runs have met the same gate failure, it
drafts a note with the tag `antipattern`. It also refreshes the pages in `.memory/generated/`, such as `tasks.md`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from typing import Literal, NamedTuple

from msgspec import Struct

from groundwire.base.textfile import decode
from groundwire.memory.journal import Event
from groundwire.memory.notes.dates import days_between, today
from groundwire.memory.notes.layout import GENERATED, is_personal
from groundwire.memory.notes.note import Hook, Note
from groundwire.memory.pages import TASK_INDEX, all_tasks, generated_pages, task_index
from groundwire.memory.upkeep.duplicates import Duplicate, find_duplicates
from groundwire.memory.usage import Use, uses
from groundwire.memory.writing.canonical import is_unconfirmed
from groundwire.memory.writing.draft import Author, NoteDraft
from groundwire.memory.writing.lifecycle import absorb, supersede
from groundwire.memory.writing.revision import FileChange, Revision, editable_path
from groundwire.memory.writing.statements import all_known, find_conflict, statements_in
from groundwire.memory.writing.vault import Vault

DRAFT_DAYS = 90
"""Days that an agent's draft goes unconfirmed before it is archived."""
FINISHED_TASK_DAYS = 30
"""Days that a finished task stays before it is archived."""
CORRECTIONS = 3

_ARCHIVE = ("status", "archived")

REPEATED_RUNS = 3
# One run for every command that drafts these, so that one cannot corroborate another.
ANTIPATTERN_AUTHOR = Author("agent", "repeated gate failures", "maintain")

_TITLE_CHARACTERS = 120
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|(?<![\w/-])\d+(?:\.\d+)?")


class Step(Struct, frozen=True):
    """A step that is not `automatic` is advice, and changes nothing."""

    action: str
    path: str
    reason: str
    automatic: bool = True


class Maintenance(Struct, frozen=True):
    steps: list[Step]
    diff: str
    applied: bool


def maintain(vault: Vault, verdicts: Sequence[Event], *, apply: bool) -> Maintenance:
    """Nothing is deleted: a merged copy stays as superseded, so links to it lead to the note that took it in."""
    if not apply:
        vault.library.refresh()
        revision = Revision(vault.root, today())
        steps = _tidy(vault, revision, verdicts)
        return Maintenance(steps + _refresh_pages(vault, revision), _diff(revision.changes()), False)
    with vault.revising() as revision:
        steps, diff = _tidy(vault, revision, verdicts), _diff(revision.changes())
    with vault.revising() as revision:  # The pages describe the notes as the first revision left them.
        return Maintenance(steps + _refresh_pages(vault, revision), diff, True)


def _tidy(vault: Vault, revision: Revision, verdicts: Sequence[Event]) -> list[Step]:
    unreadable = {problem.path for problem in vault.library.problems}
    notes = [note for note in vault.library.notes() if editable_path(note) not in unreadable]
    steps = list(_age(revision, notes, uses(vault.root)))
    settled = {step.path for step in steps if step.automatic}
    for duplicate in find_duplicates([note for note in notes if note.path not in settled], vault.library.terms()):
        steps.append(_merge(revision, duplicate))
    for draft in antipattern_drafts(verdicts):
        result = vault.stage(revision, draft, ANTIPATTERN_AUTHOR)
        if result.action != "unchanged":
            steps.append(Step("draft", result.path, "several runs met the same failure"))
    return steps


def _age(revision: Revision, notes: Sequence[Note], history: Sequence[Use]) -> Iterator[Step]:
    corrected = Counter(note for note, _ in {(use.note, use.run) for use in history if use.event == "corrected"})
    for note in notes:
        if ruling := ruling_for(note, corrected[note.id], revision.today):
            if ruling.change:
                revision.file(note).set(*ruling.change)
            yield Step(ruling.action, note.path, ruling.reason, ruling.change is not None)


def _merge(revision: Revision, duplicate: Duplicate) -> Step:
    canonical, copy, _ = duplicate
    if obstacle := _obstacle(duplicate):
        return Step("merge", copy.path, f"it repeats {canonical.path}, but {obstacle}: merge them by hand", False)
    # A draft gives an active note nothing, not even an anchor, whoever seems to have written it.
    trusted = copy.status == canonical.status and not is_unconfirmed(copy)
    if trusted and is_personal(copy.path) == is_personal(canonical.path):
        absorb(revision, canonical, copy)
        revision.touch(canonical)
    elif _is_second_source(duplicate):
        revision.file(canonical).set("verification", "corroborated")
    supersede(revision, copy, canonical.id)
    return Step("merge", copy.path, f"it repeats {canonical.path}")


def _obstacle(duplicate: Duplicate) -> str:
    """Why code should not merge the two, if there is a reason."""
    canonical, copy, same_title = duplicate
    new, known = list(statements_in(copy.sections)), list(statements_in(canonical.sections))
    trusted = copy.status == "active" and is_personal(copy.path) == is_personal(canonical.path)
    obstacles = {
        "both have the same id": copy.id == canonical.id,
        "its checks or its expiry differ": not set(copy.checks) <= set(canonical.checks)
        or copy.expires != canonical.expires,
        "the tasks' fields differ": copy.task != canonical.task,
        "they may contradict each other": find_conflict(new, known) is not None,
        "it also says something else": not all_known(new, known) and not (same_title and trusted),
    }
    return next((reason for reason, holds in obstacles.items() if holds), "")


def _is_second_source(duplicate: Duplicate) -> bool:
    """Two runs on separate branches cannot see each other's lesson, so they corroborate when the branches meet."""
    canonical, copy, _ = duplicate
    apart = canonical.provenance.get("run") != copy.provenance.get("run")
    whole = all_known(list(statements_in(canonical.sections)), list(statements_in(copy.sections)))
    return is_unconfirmed(canonical) and is_unconfirmed(copy) and not canonical.task and apart and whole


def _refresh_pages(vault: Vault, revision: Revision) -> list[Step]:
    pages = generated_pages(list(vault.library.notes())) | {TASK_INDEX: task_index(all_tasks(vault.library))}
    stale = [path for path, content in pages.items() if revision.read(path) != content]
    for path in stale:
        revision.write(path, pages[path])
    return [Step("refresh", path, "the notes have changed") for path in stale]


def _diff(changes: Sequence[FileChange]) -> str:
    lines: list[str] = []
    for change in (change for change in changes if not change.path.startswith(f"{GENERATED}/")):
        old, new = (decode(side or b"", change.path).text.splitlines() for side in (change.before, change.after))
        lines += unified_diff(old, new, f"a/{change.path}", f"b/{change.path}", lineterm="", n=1)
    return "\n".join(lines)


class Ruling(NamedTuple):
    """`change` is a header key and its new value. Without one, the ruling is advice for a person."""

    action: Literal["archive", "demote", "promote"]
    reason: str
    change: tuple[str, str] | None = None


def ruling_for(note: Note, corrected: int, today: str) -> Ruling | None:
    """Evidence for a note is a person's confirmation or a second source. Only a person makes a draft active."""
    if note.retired or note.origin == "spec":
        return None
    return _by_age(note, today) or (None if note.task else _by_evidence(note, corrected))


def _by_age(note: Note, today: str) -> Ruling | None:
    idle = days_between(note.updated_at, today) if note.updated_at else 0
    if note.expires and note.expires < today:
        return Ruling("archive", f"it expired on {note.expires}", _ARCHIVE)
    if note.task:
        finished = note.task.state in ("done", "cancelled") and idle > FINISHED_TASK_DAYS
        return Ruling("archive", f"it was finished {idle} days ago", _ARCHIVE) if finished else None
    if _is_unproven(note) and idle > DRAFT_DAYS:
        return Ruling("archive", f"nobody confirmed or corroborated this draft in {idle} days", _ARCHIVE)
    return None


def _by_evidence(note: Note, corrected: int) -> Ruling | None:
    if corrected >= CORRECTIONS:
        reason = f"it was corrected {corrected} times"
        if note.verification == "corroborated":
            return Ruling("demote", reason, ("verification", "single-source"))
        return Ruling("demote", f"{reason}: consider `mem demote`")
    if note.status == "draft" and note.verification == "corroborated" and not corrected:
        return Ruling("promote", "a second source says the same: consider `mem confirm`")
    return None


def _is_unproven(note: Note) -> bool:
    by_agent = note.status == "draft" and note.provenance.get("author") == "agent"
    return by_agent and note.verification == "single-source"


def antipattern_drafts(verdicts: Iterable[Event]) -> Iterator[NoteDraft]:
    """One draft for each finding that enough different runs met. Its text has no counts, so the gate knows it again."""
    runs: dict[str, dict[str, None]] = {}
    for event in verdicts:
        if event.details.get("verdict") == "defect":
            for finding in event.details.get("findings") or ():
                runs.setdefault(_signature(finding), {})[str(event.details.get("run") or event.session)] = None
    for failure, met_in in runs.items():
        if failure and len(met_in) >= REPEATED_RUNS:
            yield NoteDraft(
                "note",
                f"Repeated failure: {failure[:_TITLE_CHARACTERS]}",
                f"## Pitfalls\n\n- The gate keeps finding this: {failure}",
                tags=("antipattern",),
                hook=Hook(challenge=failure, kinds=("antipattern",)),
                evidence=tuple(f"run {run}" for run in list(met_in)[-5:]),
            )


def _signature(finding: object) -> str:
    """The finding's first line, without the counts, line numbers and hashes that differ from run to run."""
    message = finding.get("message", "") if isinstance(finding, dict) else finding
    return _VARYING.sub("N", str(message).strip().partition("\n")[0])[:400]
