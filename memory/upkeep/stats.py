"""The memory's size, health and use, in numbers."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from groundwire.memory.search.library import Library
from groundwire.memory.upkeep.audit import audit
from groundwire.memory.upkeep.finding import Finding
from groundwire.memory.usage import uses

_MONTHS = 12
_TOP = 5


class Stats(Struct, frozen=True, kw_only=True):
    """`growth` is new notes by month. `shown` and `applied` count a note once a run; `applied_rate` is their ratio."""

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
    applied: int
    applied_rate: float | None
    corrections: int
    most_applied: dict[str, int]


def stats(library: Library, findings: Sequence[Finding] | None = None) -> Stats:
    """Specs are left out of the counts. A note is stale when it is old, expired, or anchored to code that is gone.

    A caller that has just made an audit passes its `findings`, which saves a second one.
    """
    notes = [note for note in library.notes() if note.origin != "spec"]
    audited, history = audit(library) if findings is None else findings, uses(library.root)
    shown, applied = ({(use.note, use.run) for use in history if use.event == kind} for kind in ("shown", "applied"))
    shown |= applied
    months = Counter(note.created_at[:7] for note in notes if note.created_at)

    def having(*kinds: str) -> int:
        return len({finding.path for finding in audited if finding.kind in kinds})

    return Stats(
        notes=len(notes),
        by_origin=Counter(note.origin for note in notes),
        by_type=Counter(note.type for note in notes),
        by_status=Counter(note.status for note in notes),
        by_verification=Counter(note.verification for note in notes),
        growth=dict(sorted(months.items())[-_MONTHS:]),
        duplicates=having("duplicate"),
        orphans=having("orphan"),
        stale=having("old", "expired", "stale-anchor"),
        broken_links=sum(finding.kind == "broken-link" for finding in audited),
        shown=len(shown),
        applied=len(applied),
        applied_rate=round(len(applied) / len(shown), 3) if shown else None,
        corrections=sum(use.event == "corrected" for use in history),
        most_applied=dict(Counter(note for note, _ in sorted(applied)).most_common(_TOP)),
    )
