"""What the emergency brake found."""

from typing import Literal

from msgspec import Struct

FlagKind = Literal["stale", "expired", "draft", "single-source", "superseded", "retired", "disputed", "not-run"]


class Claim(Struct, frozen=True):
    """`note` is a note's id, or empty for the project's rules. Code matches words, so its claims are only likely."""

    note: str
    message: str
    by: Literal["code", "model"] = "code"


class Flag(Struct, frozen=True):
    """A reason not to take a note at its word."""

    note: str
    kind: FlagKind
    message: str


class FailingCheck(Struct, frozen=True):
    """`places` holds the first few of `count` matches in the tree, as `path:line: text`."""

    note: str
    forbid: str
    count: int
    places: tuple[str, ...]


class Exploration(Struct, frozen=True, kw_only=True):
    """`notes` are the ids of the current notes and specs in play, and `excerpts` has the text shown for each."""

    notes: tuple[str, ...]
    contradictions: tuple[Claim, ...]
    confirmed: tuple[Claim, ...]
    uncovered: tuple[str, ...]
    flags: tuple[Flag, ...]
    course: str
    failing_checks: tuple[FailingCheck, ...]
    excerpts: dict[str, str]
    rules: str
    warnings: tuple[str, ...] = ()


def describe_exploration(found: Exploration) -> str:
    """Markdown that cites each note in play as `[[id]]`, with its invariants word for word."""
    sections = {
        "Contradictions": _bullets([_claim(claim) for claim in found.contradictions]),
        "Failing checks": _bullets([_check(check, found.notes) for check in found.failing_checks]),
        "Confirmed": _bullets([_claim(claim) for claim in found.confirmed]),
        "What the memory says": "\n\n".join(found.excerpts.values())
        or "The memory and the specs hold nothing on this.",
        "Rules": found.rules,
        "Not covered by the memory": _bullets(list(found.uncovered)),
        "Flags": _bullets([f"{_cite(flag.note, found.notes)}: {flag.message}" for flag in found.flags]),
        "Course": found.course,
        "Warnings": _bullets(list(found.warnings)),
    }
    return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in sections.items() if text)


def _claim(claim: Claim) -> str:
    subject = f"[[{claim.note}]]" if claim.note else "The rules"
    return f"{subject} ({'likely' if claim.by == 'code' else 'says the model'}): {claim.message}"


def _check(check: FailingCheck, in_play: tuple[str, ...]) -> str:
    more = [f"and {check.count - len(check.places)} more"] if check.count > len(check.places) else []
    head = f"{_cite(check.note, in_play)} forbids `{check.forbid}`, which the tree holds:"
    return "\n  - ".join([head, *(f"`` {place} ``" for place in check.places), *more])


def _cite(id: str, in_play: tuple[str, ...]) -> str:
    """A conversation must answer the notes that the report cites, so one that does not bind it is only named."""
    return f"[[{id}]]" if id in in_play else f"`{id}`"


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
