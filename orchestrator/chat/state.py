"""What a conversation knows besides its messages, and what one turn does. Text is masked before it gets here."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from groundwire.base.records import load_if_sound, save_record
from groundwire.modes.shifts.vertical import is_vertical_shift
from groundwire.orchestrator.models.messages import Usage

FORMAT_VERSION = 1
STATE_FILE = "chat.json"

KEPT_LINES = 4
KEPT_TURNS = 6
KEPT_OF_A_KIND = 3
MAX_KEPT_TEXT = 12_000
MAX_LINE = 100_000
"""Characters in a line of the chat."""

ASK, ARCHITECT, CODE = "ask", "architect", "code"

# What a step of the graph says of itself. The first three name the mode at which a line enters.
Signal = Literal[
    "ask", "architect", "code", "command", "what", "how", "subject", "build", "stay", "replied", "again", "question",
    "done", "exit", "clear",
]  # fmt: skip

Fault = Literal[
    # It is empty.
    "empty",
    # It holds a tool call that is written as text.
    "markup",
    # It cites a note that does not exist.
    "citation",
    # In Ask, it holds new code.
    "code",
    # In Ask, it asks several questions at once.
    "questions",
    # In Ask, it proposes an approach before the model has read the notes that apply.
    "ungrounded",
    # In Architect, it holds a patch, or more new code than a sketch needs.
    "patch",
    # In Architect, its proposal fails to cite a critical note that applies, or a note that rejects what it proposes.
    "omission",
    # In Architect, it leaves a new plan whose open stages lack `kind` or `files`.
    "plan",
]


class Exchange(Struct, frozen=True):
    """A reply in Architect, and the person's line that it answered. A `remark` explains or amends a proposal."""

    said: str
    proposal: str
    remark: bool = False


class ChatState(Struct, kw_only=True):
    mode: str = ASK
    skill: str = ""
    """The inline skill at work. It lasts until the person switches mode or calls another."""
    announced: str = ""
    """The mode and skill that the model was last told of."""
    grounded: set[str] = set()
    """Files, symbols, entities and topics that were looked up."""
    owed: list[str] = []
    """Critical notes that a proposal must answer, unless they are acknowledged."""
    said: list[str] = []
    files: list[str] = []
    """The person's last few lines, and the last few files named or read: what a "how" question is about."""
    recent: list[str] = []
    """The last few turns of both sides, without replies that were sent back: what the brake examines."""
    design: list[Exchange] = []
    plan: str = ""
    """The plan that was last written here."""
    paper_due: bool = False
    """The skill at work is there to write a file, and has not yet."""
    offered_code: bool = False
    """The person has just been asked whether to start coding."""
    stopped_task: str = ""
    """A task that was started here and is not green."""
    last_task: str = ""
    stopped_plan: str = ""
    """The task, or else the plan that is short of green, to which the next line in Code mode goes."""
    rules: str = ""
    """A digest of the rules that the model was given."""
    left: list[str] = []
    """What the person asked to have in the handoff."""
    offered: list[str] = []
    """The titles of the notes that the person was offered, and answered."""
    runs: list[str] = []
    spawned: Usage = Usage()
    """What the runs that were started here used."""
    memory_diff: list[str] = []
    heard: int = 0
    """How many of the graph's messages the context has taken in."""
    aside_from: tuple[str, str] | None = None
    """The mode and the skill to which /mem returns."""
    note_offered: bool = False
    """A note has gone through the write gate in this turn."""
    plan_unreviewed: bool = False
    models: dict[str, str] = {}
    """What /model chose, by skill."""
    own_command: str = ""
    """The person's last !COMMAND with its output, until a worker has been given it."""

    def keep_turn(self, text: str, *, by_person: bool) -> None:
        self.recent = [*self.recent, text[:MAX_KEPT_TEXT]][-KEPT_TURNS:]
        if by_person:
            self.said = [*self.said, text[:MAX_KEPT_TEXT]][-KEPT_LINES:]

    @property
    def approach(self) -> list[Exchange]:
        """The last proposal, and the remarks since."""
        proposals = [place for place, exchange in enumerate(self.design) if not exchange.remark]
        return self.design[max(proposals, default=0) :]

    def keep_exchange(self, said: str, reply: str, *, remark: bool) -> None:
        """Remarks never push a proposal out. A new proposal sets aside a task that had stopped."""
        self.design = [*self.design, Exchange(said[:MAX_KEPT_TEXT], reply[:MAX_KEPT_TEXT], remark)]
        if len(alike := [exchange for exchange in self.design if exchange.remark == remark]) > KEPT_OF_A_KIND:
            self.design.remove(alike[0])
        if not remark:
            self.set_work_aside()

    def set_work_aside(self) -> None:
        self.stopped_task = self.last_task = self.stopped_plan = ""

    def set_skill(self, name: str, *, writes: bool = False) -> None:
        self.skill, self.paper_due = name, writes

    def end_aside(self) -> None:
        (self.mode, self.skill), self.aside_from = self.aside_from or (self.mode, self.skill), None


class Objection(NamedTuple):
    """`fault` completes "the reply ...", for a person. `remedy` tells the model what to do."""

    kind: Fault
    fault: str
    remedy: str


class Question(Struct):
    kind: Literal["ask", "approve"]
    text: str
    detail: str
    answer: str = ""
    used: bool = False

    @property
    def prompt(self) -> dict[str, str]:
        return {"kind": self.kind, "text": self.text, "detail": self.detail}


class Turn(Struct, omit_defaults=True):
    """One line of the person's on its way through the graph, whose state holds this.

    `wanted` is a mode that the person named, by hand or through a skill. With no `line`, no model is asked.
    """

    line: str = ""
    wanted: str = ""
    aside: bool = False
    """The turn is no part of the design, as that of /mem is not."""
    unsaid: bool = True
    """The line is not in the context yet. It goes in last, after the notes and files that it raised."""
    turning: str = ""
    """The words that shifted the talk in mid-turn, until they are grounded."""
    offers_code: bool = False
    reply: str = ""
    cut_off: bool = False
    under_review: bool = False
    """The context ends in a reply that the person has not been given."""
    objections: list[Objection] = []
    sent_back: set[str] = set()
    questions: list[Question] = []

    @property
    def asks_how(self) -> bool:
        return _asks_how(self.line)


_asks_how = lru_cache(maxsize=8)(is_vertical_shift)


def load_state(folder: Path) -> ChatState:
    path = folder / STATE_FILE
    return load_if_sound(path, ChatState, FORMAT_VERSION) or ChatState()


def save_state(folder: Path, state: ChatState) -> None:
    save_record(folder / STATE_FILE, state, FORMAT_VERSION)
