"""Check and count the whole memory, list what waits for a person, and change nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from groundwire.base.header import Problem
from groundwire.memory.notes.dates import days_between, today
from groundwire.memory.notes.layout import OVERLAYS, VAULT
from groundwire.memory.notes.note import Note
from groundwire.memory.notes.parse import overlay_path
from groundwire.memory.search.library import Library
from groundwire.memory.upkeep.duplicates import find_duplicates
from groundwire.memory.upkeep.findings import Finding, anchor_findings, code_findings, link_findings, warning
from groundwire.memory.usage import uses
from groundwire.memory.writing.admission import Lookup, business_rule, implementation_detail
from groundwire.memory.writing.revision import has_pending_write

Reason = Literal["contradiction", "supersession", "merge", "draft"]

_MONTHS = 12
_TOP = 5


class Review(Struct, frozen=True):
    """`others` are the notes that `note` contradicts, would replace or would join. Confirm or demote `note`."""

    reason: Reason
    note: Note
    others: tuple[Note, ...] = ()


class Stats(Struct, frozen=True, kw_only=True):
    """`growth` is new notes by month. `shown` and `held` count a note once a run."""

    notes: int
    by_origin: dict[str, int]
    by_type: dict[str, int]
    by_status: dict[str, int]
    by_verification: dict[str, int]
    growth: dict[str, int]
    duplicates: int
    orphans: int
    stale: int
    broken_links: int
    shown: int
    held: int
    corrections: int
    most_held: dict[str, int]


def audit(library: Library) -> list[Finding]:
    """Errors first, then in the order of the files."""
    root, notes = library.root, list(library.notes())
    findings = [
        *map(_invalid, library.problems),
        *_file_findings(root, notes),
        *link_findings(notes),
        *anchor_findings(library, notes),
        *code_findings(root, notes),
    ]
    for canonical, copy, same_title in find_duplicates(notes, library.terms()):
        likeness = "has the same title" if same_title else "says nearly the same"
        findings.append(warning("duplicate", copy, f"{canonical.path} {likeness}. See `mem maintain`."))
    for note in (note for note in notes if not note.retired):
        findings += _age_findings(note, today(), library.settings.stale_days)
        findings += _placement_findings(note)
        findings += _review_findings(review_of(note, library.get))
    return sorted(findings, key=lambda finding: (finding.severity, finding.path, finding.line))


def _invalid(problem: Problem) -> Finding:
    ours = problem.path.startswith(f"{VAULT}/") or problem.field in ("anchors", "checks")
    return Finding("invalid", problem.path, problem.message, "error" if ours else "warning", line=problem.line)


def _file_findings(root: Path, notes: Sequence[Note]) -> Iterator[Finding]:
    if has_pending_write(root):
        yield Finding("unfinished-write", VAULT, "A write was cut off. Any write, or `mem maintain --apply`, ends it.")
    expected = {overlay_path(note.path) for note in notes}
    for path in (file.relative_to(root).as_posix() for file in (root / OVERLAYS).rglob("*.md")):
        if path not in expected:
            message = "Its record is gone, or not among `memory.sources`. If it moved, run `mem rename-anchor OLD NEW`."
            yield Finding("stray-overlay", path, message, "error")


def _age_findings(note: Note, day: str, stale_days: int) -> Iterator[Finding]:
    last = note.updated_at
    if note.expires and note.expires < day:
        yield warning("expired", note, f"It expired on {note.expires}. Extend it, or let `mem maintain` archive it.")
    elif note.origin == "vault" and not note.task and last and days_between(last, day) > stale_days:
        yield warning("old", note, f"It was last changed on {last}. Confirm it, or demote it.")


def _placement_findings(note: Note) -> Iterator[Finding]:
    if note.origin == "vault" and not note.task and (hint := business_rule(note.body)):
        yield warning("placement", note, hint)
    # The rules are about how to work, and spec-kit keeps its plans and task lists under specs/ by design.
    exempt = note.path.rpartition("/")[2] in ("RULES.md", "plan.md", "tasks.md")
    if note.origin == "spec" and not exempt and (hint := implementation_detail(note.body)):
        yield warning("placement", note, hint)


def _review_findings(review: Review | None) -> Iterator[Finding]:
    if not review or review.reason == "draft":
        return
    note, others = review.note, ", ".join(f"[[{other.id}]]" for other in review.others)
    if review.reason == "contradiction":
        others = others.replace(f"[[{note.id}]]", "itself")
        yield warning(
            "contradiction", note, f"It may contradict {others}. Mend it, then confirm it; or demote one side."
        )
    else:
        change = "add to" if review.reason == "merge" else "replace"
        yield warning("proposal", note, f"It proposes to {change} {others}. Confirm it, or demote it.")


def review_queue(library: Library) -> list[Review]:
    """The most pressing first, and the oldest first within each reason."""
    reviews = filter(None, (review_of(note, library.get) for note in library.notes()))
    return sorted(reviews, key=lambda review: (get_args(Reason).index(review.reason), review.note.created_at))


def review_of(note: Note, lookup: Lookup) -> Review | None:
    """A contradiction ends when either side is retired. A record that another tool marks as proposed is not ours."""

    def standing(references: Iterable[str]) -> tuple[Note, ...]:
        return tuple(other for other in map(lookup, filter(None, references)) if other and not other.retired)

    if note.retired or note.task:
        return None
    if others := standing(note.contradicts):
        return Review("contradiction", note, others)
    if note.status != "draft" or note.origin != "vault":
        return None
    if others := standing(note.supersedes):
        return Review("supersession", note, others)
    if others := standing([note.merge_into]):
        return Review("merge", note, others)
    return Review("draft", note)


def stats(library: Library, findings: Sequence[Finding] | None = None) -> Stats:
    """Specs are left out of the counts. A note is stale when it is old, expired, or anchored to code that is gone.

    A caller that has just made an audit passes its `findings`, which saves a second one.
    """
    audited, history = audit(library) if findings is None else findings, uses(library.root)
    shown, held = ({(use.note, use.run) for use in history if use.event == kind} for kind in ("shown", "held"))
    shown |= held
    months = library.census("month")

    def having(*kinds: str) -> int:
        return len({finding.path for finding in audited if finding.kind in kinds})

    return Stats(
        notes=sum(months.values()),
        by_origin=library.census("origin"),
        by_type=library.census("type"),
        by_status=library.census("status"),
        by_verification=library.census("verification"),
        growth={month: months[month] for month in sorted(filter(None, months))[-_MONTHS:]},
        duplicates=having("duplicate"),
        orphans=having("orphan"),
        stale=having("old", "expired", "stale-anchor", "code-changed"),
        broken_links=sum(finding.kind == "broken-link" for finding in audited),
        shown=len(shown),
        held=len(held),
        corrections=sum(use.event == "corrected" for use in history),
        most_held=dict(Counter(note for note, _ in sorted(held)).most_common(_TOP)),
    )
