"""What waits for a person: contradictions, proposals and drafts."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

from groundwire.memory.notes.note import Note
from groundwire.memory.search.library import Library
from groundwire.memory.writing.admission import Lookup

Reason = Literal["contradiction", "supersession", "merge", "draft"]


class Review(Struct, frozen=True):
    """`others` are the notes that `note` contradicts, would replace or would join. Confirm or demote `note`."""

    reason: Reason
    note: Note
    others: tuple[Note, ...] = ()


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
