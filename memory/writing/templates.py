"""The outline of each type of note. A file in `.memory/templates/` named for the type replaces it."""

from groundwire.memory.notes.note import NoteType

_OUTLINES: dict[NoteType, dict[str, str]] = {
    "decision": {
        "Decision": "What was decided, and why.",
        "Rejected": "Each option that was turned down, with the reason.",
        "Invariants": "What must stay true. A model sees these word for word.",
        "Pitfalls": "What goes wrong when this is forgotten.",
    },
    "concept": {
        "Definition": "What the term means in this project.",
        "Examples": "A case that is one, and a case that is not.",
        "Pitfalls": "What it gets mistaken for.",
    },
    "context": {
        "Situation": "The facts around the work: environment, team, limits.",
        "Consequences": "What those facts allow and rule out.",
    },
    "entity": {
        "Purpose": "What this part of the system is responsible for.",
        "Relations": "What it uses and what uses it, as links.",
        "Invariants": "What must stay true of it.",
    },
    "task": {"Goal": "What is to be done. Link to the notes that say why.", "Done when": "How to tell."},
    "note": {"Observation": "What was seen.", "Evidence": "The command, file or run that showed it."},
    "index": {"Notes": "Links to the notes on this topic, a line for each."},
    "summary": {"Summary": "The topic in a few sentences.", "Sources": "Links to the notes that this condenses."},
}


def template(kind: NoteType) -> str:
    """The prompts are comments, so an outline that nobody filled in states nothing."""
    return "\n".join(f"## {heading}\n\n<!-- {prompt} -->\n" for heading, prompt in _OUTLINES[kind].items())


def with_first_heading(kind: NoteType, body: str) -> str:
    return f"## {next(iter(_OUTLINES[kind]))}\n\n{body}"
