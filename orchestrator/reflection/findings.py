"""What mem-explore reports: claims, flags on notes that may not be the last word, and checks that fail."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from groundwire.base.display import shorten
from groundwire.memory.notes.dates import today
from groundwire.memory.notes.note import Note
from groundwire.memory.rewritten import rewritten
from groundwire.memory.search.library import Library
from groundwire.memory.upkeep.findings import anchor_findings
from groundwire.orchestrator.gating.invariants import as_invariant
from groundwire.verdicts.comparison.forbidden import Forbidden, can_read, covered, new_violations
from groundwire.verdicts.evidence import Invariant

FlagKind = Literal[
    "stale", "code-changed", "expired", "draft", "single-source", "superseded", "retired", "disputed", "not-run"
]

Verdict = Literal["contradicted", "holds", "unjudged", "silent"]

MAX_PLACES = 3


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
    """How a proposal stands against the project's notes and rules.

    `mem-explore --json` prints these keys, and exits with 0 whatever was found. A model can add to what code finds,
    and cannot remove any of it.
    """

    verdict: Verdict
    """Only a model can say that a proposal `holds`. It is `silent` if no note applies."""
    notes: tuple[str, ...]
    """The ids of the notes and specs that apply."""
    contradictions: tuple[Claim, ...]
    """What the proposal goes against. An empty `note` means the rules."""
    confirmed: tuple[Claim, ...]
    """What a model found it to agree with."""
    uncovered: tuple[str, ...]
    """The files, symbols and sentences that no note covers."""
    flags: tuple[Flag, ...]
    """Reasons to doubt a note, such as a stale anchor."""
    course: str
    """What to do next."""
    failing_checks: tuple[FailingCheck, ...]
    """The checks that the work tree breaks, old violations included. No `run` check is run."""
    excerpts: dict[str, str]
    """The text that is shown of each note."""
    rules: str
    """The rules for the whole project."""
    warnings: tuple[str, ...] = ()
    """Problems in notes, and why a model gave no review."""
    verification: dict[str, str] = {}
    """Who vouches for each note."""
    critical: tuple[str, ...] = ()
    """The notes that have invariants or checks."""


def describe_exploration(found: Exploration) -> str:
    """Markdown that leads with the verdict, and has each note in play with its invariants word for word."""
    sections = {
        "Contradictions": _bullets([_claim(claim) for claim in found.contradictions]),
        "Failing checks": _bullets([_check(check, found.notes) for check in found.failing_checks]),
        "Confirmed": _bullets([_claim(claim) for claim in found.confirmed]),
        "What the memory says": "\n\n".join(_with_verification(id, found) for id in found.excerpts)
        or "The memory and the specs hold nothing on this.",
        "Rules": found.rules,
        "Not covered by the memory": _bullets(list(found.uncovered)),
        "Flags": _bullets([f"{_cite(flag.note, found.notes)}: {flag.message}" for flag in found.flags]),
        "Warnings": _bullets(list(found.warnings)),
    }
    parts = [found.course, *(f"## {heading}\n\n{text}" for heading, text in sections.items() if text)]
    return "\n\n".join(filter(None, parts))


def sum_up(found: Exploration) -> str:
    """For a person: a few lines, unless something is contradicted. Invariants that no model judged are left to them."""
    if found.verdict == "contradicted":
        return describe_exploration(found)
    flagged = dict.fromkeys(f"{_cite(flag.note, found.notes)} ({flag.kind})" for flag in found.flags)
    facts = {
        "Set against": ", ".join([*(f"[[{id}]]" for id in found.notes), *["the rules"] * _judged_rules(found)]),
        "Flags": ", ".join(flagged),
        "Not covered by the memory": shorten("; ".join(found.uncovered), 200),
    }
    lines = [
        *(f"{name}: {text}" for name, text in facts.items() if text),
        *(_check(check, found.notes) for check in found.failing_checks),
        *found.warnings,
    ]
    unjudged = [_with_verification(id, found) for id in found.critical if found.verdict == "unjudged"]
    more = "`--full` adds the text of the notes and the rules." if found.notes or found.rules else ""
    return "\n\n".join(filter(None, [found.course, _bullets(lines), *unjudged, more]))


def _judged_rules(found: Exploration) -> bool:
    return bool(found.rules) and found.verdict == "holds"


def _with_verification(id: str, found: Exploration) -> str:
    head, newline, rest = found.excerpts[id].partition("\n")
    level = found.verification.get(id)
    return f"{head} [{level}]{newline}{rest}" if level else found.excerpts[id]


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


def flags_for(library: Library, notes: Sequence[Note]) -> list[Flag]:
    stale = [Flag(finding.id, "stale", f"Stale: {finding.message}") for finding in anchor_findings(library, notes)]
    changed = rewritten(library.root, notes)
    stale += (Flag(note.id, "code-changed", str(changed[note.path])) for note in notes if note.path in changed)
    return [*(flag for note in notes for flag in _standing(note, today())), *stale]


def _standing(note: Note, date: str) -> Iterator[Flag]:
    if note.status == "superseded":
        successors = f" by {', '.join(note.superseded_by)}" if note.superseded_by else ""
        yield Flag(note.id, "superseded", f'"{note.title}" is superseded{successors}. Do not build on it.')
    elif note.retired:
        yield Flag(note.id, "retired", f'"{note.title}" is {(note.stated_status or note.status).lower()}.')
    else:
        yield from _current(note, date)


def _current(note: Note, date: str) -> Iterator[Flag]:
    if note.status == "draft":
        yield Flag(note.id, "draft", "A draft: nobody has accepted it, so it is a hint.")
    if note.verification == "single-source" and note.origin == "vault":
        yield Flag(note.id, "single-source", "Single-source: no person or second run has vouched for it.")
    if "" < note.expires < date:
        yield Flag(note.id, "expired", f"Expired on {note.expires}.")
    if note.contradicts:
        yield Flag(note.id, "disputed", f"It may contradict {', '.join(note.contradicts)}.")
    for check in note.checks:
        if check.run and note.status == "active":
            yield Flag(note.id, "not-run", f"Its check `{check.run}` was not run. `groundwire validate` runs it.")


def failing_checks(
    notes: Iterable[Note], paths: Sequence[str], read: Callable[[str], str], mask: Callable[[str], str]
) -> list[FailingCheck]:
    checks = [as_invariant(note.id, note.path, check) for note in notes for check in note.checks if not check.run]
    return matches_in_tree(checks, paths, read, mask)


def matches_in_tree(
    checks: Sequence[Invariant], paths: Sequence[str], read: Callable[[str], str], mask: Callable[[str], str]
) -> list[FailingCheck]:
    """One file is in memory at a time, and each is read once however many checks cover it."""
    watchers: dict[str, list[int]] = {}
    for number, check in enumerate(checks):
        for path in (path for path in covered(check, paths) if can_read(check, path)):
            watchers.setdefault(path, []).append(number)
    files = set(paths)
    patterns = [Forbidden(check, files, read) for check in checks]
    counts = [0] * len(checks)
    places: list[list[str]] = [[] for _ in checks]
    for path, numbers in sorted(watchers.items()):
        text = read(path)
        for number in numbers:
            found = new_violations(patterns[number], {}, {path: text})
            counts[number] += len(found)
            if shown := found[: MAX_PLACES - len(places[number])]:
                lines = mask(text).split("\n")  # Only the whole file shows that a line is part of a secret.
                places[number] += [f"{path}:{each.line}: {shorten(lines[each.line - 1], 120)}" for each in shown]
    return [
        FailingCheck(check.note, check.banned, count, tuple(where))
        for check, count, where in zip(checks, counts, places, strict=True)
        if count
    ]
