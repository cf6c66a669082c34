"""What each kind of skill hands back through `finish`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DEFERRAL_MARKER = "TODO(groundwire)"


class Result(Struct, kw_only=True, omit_defaults=True):
    summary: Annotated[str, Meta(description="What the next reader needs, in a few sentences")]


class Map(Result):
    files: Annotated[list[str], Meta(description="Existing files to read or change, most important first")] = []
    symbols: Annotated[list[str], Meta(description="As path::name")] = []
    notes: Annotated[list[str], Meta(description="Ids of the notes that bind the work")] = []
    ruled_out: Annotated[list[str], Meta(description="Places or approaches that do not apply, and why")] = []
    challenge: Annotated[str, Meta(description="The hard part, in general words")] = ""


class Deferral(Struct):
    question: str
    path: Annotated[str, Meta(description=f"The file with its {DEFERRAL_MARKER} comment")]


class Change(Result):
    decisions: Annotated[list[str], Meta(description="Obvious defaults that you took, each with its reason")] = []
    deferred: list[Deferral] = []
    question: Annotated[str, Meta(description="Only if you cannot go on without a person. It stops the run")] = ""


class Location(Struct):
    path: str
    line: int


class Diagnosis(Result):
    verdict: Literal["located", "inconclusive"]
    locations: Annotated[list[Location], Meta(description="Where the cause is. Required when located")] = []
    remedy: Annotated[str, Meta(description="The smallest change that would mend it")] = ""


class Lesson(Struct, kw_only=True, omit_defaults=True):
    title: Annotated[str, Meta(description="The lesson as a short statement")]
    body: Annotated[str, Meta(description="Markdown, under the headings Decision, Rejected, Invariants, Pitfalls")]
    type: Literal["decision", "concept", "context", "entity", "note"] = "note"
    anchors: Annotated[list[str], Meta(description="Such as file:a/b.py or symbol:a/b.py::name")] = []
    related: Annotated[list[str], Meta(description="Ids of notes on the same subject")] = []
    supersedes: Annotated[str, Meta(description="Id of a decision that this replaces")] = ""
    challenge: Annotated[str, Meta(description="The problem, as one who has not solved it would put it")] = ""
    technique: Annotated[str, Meta(description="The general idea that solved it")] = ""
    expires: Annotated[str, Meta(description="YYYY-MM-DD, for a workaround")] = ""


class Lessons(Result):
    notes: list[Lesson] = []


class SpecEdit(Struct):
    path: Annotated[str, Meta(description="A file under specs/")]
    new: str
    old: Annotated[str, Meta(description="Exact text to replace. Leave out to append, or for a new file")] = ""


class Closing(Lessons):
    spec_edits: list[SpecEdit] = []


RESULTS: dict[str, type[Result]] = {
    "summary": Result,
    "map": Map,
    "change": Change,
    "diagnosis": Diagnosis,
    "lessons": Lessons,
    "closing": Closing,
}
