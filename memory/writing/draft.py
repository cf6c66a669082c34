"""What a writer hands to the write gate, what it may be asked, and what comes back."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from groundwire.base.errors import UsageError
from groundwire.memory.notes.note import Check, Hook, Link, Note, NoteType, Priority, Status, TaskFields, TaskState

Action = Literal[
    # The note is new. A person's is active and confirmed, and an agent's is a draft.
    "created",
    # The text was added to a note on the same subject.
    "merged",
    # The memory already says this.
    "unchanged",
    # An agent would change or replace a note, which stays as it is until a person confirms the draft.
    "proposed",
    # An agent has repeated another run's draft.
    "corroborated",
    # The note was changed.
    "updated",
    # The note was removed, and a copy is in `.groundwire/forgotten/`.
    "forgotten",
    # A forgotten note is back.
    "restored",
]

ANYTHING = "*"


class Author(Struct, frozen=True):
    """`source` says where the knowledge came from. Only a different `run` can corroborate an agent's lesson."""

    kind: Literal["person", "agent"] = "person"
    source: str = ""
    run: str = ""


class NoteDraft(Struct, frozen=True):
    """A note to be written. No writer can claim a status or verification, and only a person gives checks."""

    type: NoteType
    title: str
    body: str = ""
    anchors: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    tags: tuple[str, ...] = ()
    hook: Hook = Hook()
    supersedes: str = ""
    expires: str = ""
    evidence: tuple[str, ...] = ()
    personal: bool = False
    task: TaskFields | None = None
    checks: tuple[Check, ...] = ()


class NoteChange(Struct, frozen=True, kw_only=True):
    """A person's correction. None leaves a value alone, and an empty string clears it."""

    title: str | None = None
    body: str | None = None
    append: str = ""
    remarks: str | None = None  # replaces all that was appended to a record or a spec
    type: NoteType | None = None
    status: Status | None = None
    expires: str | None = None
    challenge: str | None = None
    technique: str | None = None
    anchors: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    tags: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    remove_checks: tuple[str, ...] = ()
    remove_anchors: tuple[str, ...] = ()
    remove_links: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    state: TaskState | None = None
    priority: Priority | None = None
    owner: str | None = None
    next_action: str | None = None


class Flag(Struct, frozen=True):
    """Something about a write that a person should know."""

    kind: Literal["orphan", "linked", "contradiction", "duplicate", "link", "anchor", "secret", "placement", "notice"]
    message: str


class WriteResult(Struct, frozen=True):
    """`id` and `path` name the note that holds the knowledge. For `proposed`, that is the proposal."""

    action: Action
    id: str
    path: str
    flags: tuple[Flag, ...] = ()


class Question(UsageError):
    """Nothing was written. To go ahead, repeat the call with `agreed=question.key`.

    The key names the versions of `notes`, so a yes does not cover what somebody writes while the person thinks.
    """

    def __init__(self, message: str, deed: str, notes: Sequence[Note]) -> None:
        super().__init__(message)
        self.deed = deed
        self.notes = tuple(notes)
        self.key = "-".join(note.digest for note in notes)


def require_consent(agreed: str, question: Question) -> None:
    """A question that touches no note needs no answer."""
    if question.notes and agreed not in (ANYTHING, question.key):
        raise question
