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


class Sighting(Result):
    matches: Annotated[bool, Meta(description="Whether the page bears the step out")]
    quote: Annotated[str, Meta(description="For a match: the words of the page's text that show it, exactly")] = ""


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


class Point(Struct, kw_only=True):
    note: Annotated[str, Meta(description="The note's id. Leave out for the project's rules")] = ""
    reason: Annotated[str, Meta(description="What was proposed, and what the note says of it")]


class Review(Result):
    contradictions: list[Point] = []
    confirmed: list[Point] = []
    uncovered: Annotated[list[str], Meta(description="Assumptions on which memory and specs are silent")] = []


class Recollection(Lesson, kw_only=True):
    events: Annotated[list[int], Meta(description="The numbers of the events that show it")]
    preference: Annotated[bool, Meta(description="True for how one person likes to work")] = False


class Recollections(Result):
    notes: list[Recollection] = []


class Extract(Lesson, kw_only=True):
    source: Annotated[str, Meta(description="The path of the document that says it")]
    quote: Annotated[str, Meta(description="One sentence of that document, word for word, that bears it out")]


class Extracts(Result):
    notes: list[Extract] = []


RESULTS: dict[str, type[Result]] = {
    "summary": Result,
    "map": Map,
    "change": Change,
    "diagnosis": Diagnosis,
    "sighting": Sighting,
    "lessons": Lessons,
    "closing": Closing,
    "review": Review,
    "recollections": Recollections,
    "extracts": Extracts,
}
