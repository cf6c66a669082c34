"""Everything that happens in a run. The live view, the budget, the report and the panel all read this one record."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, dataclass_transform, get_args, get_origin

import msgspec
from pydantic import BaseModel, Field, GetPydanticSchema, ValidationError, computed_field
from pydantic.alias_generators import to_snake
from pydantic_core import core_schema

from groundwire.base.records import masked
from groundwire.orchestrator.models.messages import Usage
from groundwire.verdicts.report import NoteState, Report

Outcome = Literal["green", "defect", "blocked"]
Grade = Literal["checked", "reviewed", "unchecked"]
"""How far a claim is known to be true: checked by code, reviewed by a model, or neither."""
Tier = Literal["A", "B", "C"]

_AS_FIELDS = GetPydanticSchema(
    lambda kind, handler: core_schema.no_info_plain_validator_function(
        lambda value: msgspec.convert(value, kind),
        json_schema_input_schema=handler(dict[str, float]),
        serialization=core_schema.plain_serializer_function_ser_schema(
            msgspec.structs.asdict, return_schema=handler(dict[str, int | float])
        ),
    )
)


@dataclass_transform()
class Event(BaseModel, defer_build=True):
    """Something that happened. `event` names its kind, `at` is Unix time, and paths are relative to the project."""

    at: float = 0.0

    def __init__(self, /, *values: Any, **fields: Any) -> None:
        names = list(type(self).model_fields)[1 : len(values) + 1]
        super().__init__(**dict(zip(names, values, strict=True)), **fields)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def event(self) -> str:
        return to_snake(type(self).__name__)

    def masked(self, mask: Callable[[str], str]) -> Self:
        """A `Literal` is not text, and stays as it is."""
        free = (name for name, field in type(self).model_fields.items() if get_origin(field.annotation) is not Literal)
        texts = {name: value for name in free if isinstance(value := getattr(self, name), str | list)}
        return self.model_copy(update=masked(texts, mask))

    def to_record(self) -> dict[str, Any]:
        """The event as the log and `--json` have it, which leave out what has its default value."""
        fields = type(self).model_fields
        return {"event": self.event} | {name: value for name, value in self if value != fields[name].default}


class RunStarted(Event):
    """One call of the command. A resumed run has several."""

    title: str
    limits: str
    resumed: bool = False


class StageStarted(Event):
    """A stage of the plan begins, or the one stage of a task."""

    stage: int
    title: str
    of: int = 1


class PassStarted(Event):
    """An attempt at the stage begins."""

    number: int
    limit: int


class Spawned(Event):
    """A subagent starts."""

    skill: str
    model: str
    folder: str


class Requested(Event):
    """A request to a model has ended."""

    skill: str
    usage: Annotated[Usage, _AS_FIELDS]


class Waiting(Event):
    """A request failed, and is tried again after a pause."""

    seconds: float
    cause: str


class ToolUsed(Event):
    """`remark` is the first line of a refusal. A `command` is whole, and `output` is the end of what it printed.

    `exit_code` is None if no command ended by itself.
    """

    skill: str
    tool: str
    subject: str = ""
    ok: bool = True
    remark: str = ""
    diff: str = ""
    command: str = ""
    exit_code: int | None = None
    output: str = ""


class NotesShown(Event):
    """Notes were put in front of a model."""

    skill: str
    trigger: str
    notes: list[str]


class NoteAnswered(Event):
    """What the worker said that a note changes in its approach. It is a claim, and no evidence."""

    note: str
    answer: str


class Compacted(Event):
    """A conversation was shortened to fit the model's window."""

    skill: str
    before: int
    after: int


class Returned(Event):
    """`description` is the worker's account of its change for a reviewer."""

    skill: str
    verdict: str
    summary: str
    report: str
    description: str = ""


class GateStarted(Event):
    """The gate begins."""


class Gated(Event):
    """The gate has a verdict."""

    verdict: Outcome
    proof: str
    passed: int
    failed: int
    skipped: int
    findings: list[str]
    report: str
    flags: list[str] = Field(default_factory=list)
    strength: str = ""
    decisions: dict[str, NoteState] = {}

    @classmethod
    def of(cls, report: Report, path: str) -> "Gated":
        tests, findings = report.tests, [finding.message for finding in report.findings]
        counts, flags = (tests.passed, tests.failed, tests.skipped), list(map(str, report.flags))
        states = {each.id: each.state for each in report.decisions}
        return cls(report.verdict, report.proof, *counts, findings, path, flags, report.strength, states)

    @property
    def counts(self) -> str:
        if self.proof == "exit-code":
            return "no single test was seen"
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


class Reviewed(Event):
    """`unread` are the changed files that the built-in reviewer did not see whole.

    `decisions` has the state of each note after that review.
    """

    reviewer: str
    objections: list[str]
    unread: list[str] = []
    decisions: dict[str, NoteState] = {}


class Ambiguity(Event):
    """A: a default that was taken. B: deferred behind a marker. C: a question that stops the run."""

    tier: Tier
    text: str
    path: str = ""


class LeftOpen(Event):
    """A task whose box stays open while the plan goes on."""

    task: str
    reason: str


class Answered(Event):
    """A person answered a question."""

    question: str
    answer: str


class Steered(Event):
    """What the person told the worker unasked, while `stage` was open."""

    text: str
    stage: str = ""
    way: Literal["typed", "answer", "follow-up"] = "typed"


class Consulted(Event):
    """A person has replied. The time since the event before was theirs."""


class Remembered(Event):
    """A note was written to the memory."""

    action: str
    id: str
    path: str


class Committed(Event):
    """A commit was made."""

    commit: str
    subject: str
    purpose: Literal["set-up", "stage", "closing"]
    replaces: str = ""


class StageEnded(Event):
    """The stage is over."""

    verdict: Outcome


class SpecsProposed(Event):
    """A patch with changes to the specs was written."""

    patch: str


class Kept(Event):
    """Files that `groundwire restore` can bring back. A folder with many stands for them."""

    reason: str
    paths: list[str]


class Warned(Event):
    """Something deserves a look, and the run goes on."""

    message: str


class RunEnded(Event):
    """This call of the command is over."""

    outcome: Literal[Outcome, "interrupted"]
    reason: str


AnyEvent = (
    RunStarted
    | StageStarted
    | PassStarted
    | Spawned
    | Requested
    | Waiting
    | ToolUsed
    | NotesShown
    | NoteAnswered
    | Compacted
    | Returned
    | GateStarted
    | Gated
    | Reviewed
    | Ambiguity
    | LeftOpen
    | Answered
    | Steered
    | Consulted
    | Remembered
    | Committed
    | StageEnded
    | SpecsProposed
    | Kept
    | Warned
    | RunEnded
)

_KINDS: dict[str, type[AnyEvent]] = {to_snake(kind.__name__): kind for kind in get_args(AnyEvent)}


def from_record(record: Any) -> AnyEvent:
    """Raises `ValueError` for what is no event."""
    kind = _KINDS.get(str(record.get("event"))) if isinstance(record, dict) else None
    if kind is None:
        raise ValueError("it is not an event of a known kind")
    try:
        return kind(**record)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"`{first['loc'][0]}`: {first['msg']}") from None
