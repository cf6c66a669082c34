"""A note's format and what is done with it, from the memory's types and constants."""

from typing import Literal, get_args, get_origin

from msgspec import Struct, structs

from groundwire.base.rule_files import PLACES
from groundwire.memory.notes import layout, note
from groundwire.memory.search import edits
from groundwire.memory.upkeep import findings, maintenance
from groundwire.memory.writing import draft
from groundwire.orchestrator.reflection.findings import Exploration, FlagKind
from groundwire.skills import note_choice, rule_syntax, rules
from groundwire.verdicts.languages.imports import _READERS
from groundwire.verdicts.languages.syntax import GRAMMARS
from tests.docs.reference.source import codes, details, docstrings, sizes, table, values

NOT_IN_THE_HEADER = {
    *("path", "digest", "origin", "stated_status", "mentions", "remarks", "task"),
    *("body", "sections", "decision", "rejected", "invariants", "pitfalls"),
}


def choices(annotation):
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def parts(annotation):
    """The values of a `Literal`, or the keys of a record or of a list's records."""
    inner = get_args(annotation)[0] if get_origin(annotation) is tuple else annotation
    if inner is note.Link:
        return choices(note.LinkType)
    is_record = isinstance(inner, type) and issubclass(inner, Struct) and inner is not note.Check
    return inner.__struct_fields__ if is_record else choices(inner)


def keys_with_values(kind, but=()):
    meanings = docstrings(kind)
    fields = (field for field in structs.fields(kind) if field.name not in but)
    rows = ((f"`{field.name}`", meanings[field.name], codes(parts(field.type))) for field in fields)
    return table(["Key", "Meaning", "Values or keys"], rows)


def checks():
    meanings = docstrings(note.Check)
    for kind in note.CHECK_KINDS:
        languages = {"pattern": GRAMMARS, "never_import": _READERS}.get(kind)
        reads = f" It reads these languages: {', '.join(sorted(languages))}." if languages else ""
        yield f"- `{kind}`: {' '.join(meanings[kind].split())}{reads}"


def places():
    for place in PLACES:
        path = f"{place.name}/**/*{place.suffix}" if place.suffix else place.name
        yield f"`{path}`", "any folder" if place.nested else "the root", f"`{place.default}`"


def page():
    yield "## The header"
    yield keys_with_values(note.Note, but=NOT_IN_THE_HEADER)
    yield f"The folders that set a type are {codes(f'{name}/' for name in layout.TYPE_FOLDERS.values())}."
    task = ((f"`{field.name}`", codes(choices(field.type)) or "text") for field in structs.fields(note.TaskFields))
    yield table(["Key of a task", "Values"], task)
    yield values("Status", note, "Status")
    yield "## Checks"
    yield details(note.Check)
    yield "\n".join(checks())
    yield "## What ties a note to a file"
    yield values("Tie", edits, "Grip")
    yield "## Rule files"
    yield table(["File", "Read in", "Applies by default"], places())
    yield values("Applies", rule_syntax, "When")
    yield "## How much is sent"
    yield sizes(note_choice, rules)
    yield "## What a write reports"
    yield values("Action", draft, "Action")
    yield "## Upkeep"
    yield values("Finding of `mem doctor`", findings, "Kind")
    yield details(maintenance)
    yield sizes(maintenance)
    yield "## The report of mem-explore"
    yield details(Exploration)
    yield keys_with_values(Exploration)
    yield f"A flag's `kind` is one of {codes(choices(FlagKind))}."
