"""The emergency brake: set proposals against the memory, the specs and the rules. It changes nothing."""

import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from groundwire.base.display import one_line
from groundwire.base.errors import GroundwireError, UsageError
from groundwire.memory.notes.note import Note
from groundwire.memory.search.excerpts import excerpt
from groundwire.memory.search.library import Library
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.reflection.clashes import forbidden_text, rejected_options
from groundwire.orchestrator.reflection.findings import (
    Claim,
    Exploration,
    Verdict,
    describe_exploration,
    failing_checks,
    flags_for,
)
from groundwire.orchestrator.reflection.reader import reading, text_of, visible_files, why_no_model
from groundwire.orchestrator.reflection.sweep import sweep
from groundwire.orchestrator.runs.run import Listener
from groundwire.skills.brief import Brief
from groundwire.skills.builtin.mem_explore import Point, Review
from groundwire.skills.rules import read_rules

SKILL = "mem-explore"
MAX_CHARACTERS = 100_000
"""Characters in a proposal for `mem-explore`."""
MAX_NOTES = 12
MAX_RETIRED = 5
MAX_WARNINGS = 5

_EXCERPT_TOKENS = 300
_PART_OF_EXCERPT = re.compile(r"\n(Invariants:|Checks:|Pitfalls:|Decision:|Rejected:) ?(?=([-*] )?)")


def explore(
    project: Project,
    proposals: Sequence[str],
    *,
    raised: Sequence[str] = (),
    models: Models | None = None,
    listeners: Sequence[Listener] = (),
) -> Exploration:
    """`proposals` are oldest first, and `raised` names notes that are in play whatever they say.

    A model can only add to what code finds, and its failure is only a warning.
    """
    proposals = _checked(proposals, project)
    found = _survey(project, proposals, raised)
    models = models or Models(project.require_consent().models)
    if missing := why_no_model(models, SKILL):
        return replace(found, warnings=(*found.warnings, missing)) if models.spec(SKILL) else found
    try:
        review = _ask(project, proposals, found, models, listeners)
    except (GroundwireError, OSError) as error:
        warning = f"The model gave no review, so this is what code alone found. {error}"
        return replace(found, warnings=(*found.warnings, project.mask(warning)))
    return _with_review(found, review, project)


def _checked(proposals: Sequence[str], project: Project) -> list[str]:
    if sum(map(len, proposals)) > MAX_CHARACTERS:
        raise UsageError(f"The proposal is longer than {MAX_CHARACTERS:,} characters. Check it a part at a time.")
    texts = [project.mask(text.encode(errors="replace").decode()).strip() for text in proposals]
    if not any(texts):
        raise UsageError('There is no proposal to check. Give one, as in `mem-explore "Cache prices in Redis"`.')
    return list(filter(None, texts))


def _survey(project: Project, proposals: Sequence[str], raised: Sequence[str]) -> Exploration:
    library, paths = project.library, visible_files(project)
    library.refresh()
    swept, critical = sweep(library, proposals, paths), library.critical()
    clashes = [(note, claim) for note in swept.notes for claim in rejected_options(note, proposals)]
    clashes += [(note, claim) for note in critical for claim in forbidden_text(note, proposals, swept.files)]
    pinned = [note for note in swept.notes if note.path in swept.pinned] + list(filter(None, map(library.get, raised)))
    current = [note for note in swept.notes if not note.retired]
    shown = {note.id: note for note in (*(note for note, _ in clashes), *pinned, *current[:MAX_NOTES])}
    binding = [note for note in shown.values() if not note.retired]
    retired = [note for note in swept.notes if note.retired][:MAX_RETIRED]
    rules, warnings = _rules(project)
    verdict: Verdict = "contradicted" if clashes else "unjudged" if binding else "silent"
    invariant = tuple(note.id for note in binding if note.critical and note.status == "active")
    return Exploration(
        verdict=verdict,
        critical=invariant,
        notes=tuple(note.id for note in binding),
        contradictions=tuple(claim for _, claim in clashes),
        confirmed=(),
        uncovered=tuple(swept.uncovered),
        flags=tuple(flags_for(project.library, [*binding, *retired])),
        course=_course(verdict, [claim for _, claim in clashes], invariant),
        failing_checks=tuple(failing_checks(critical, paths, partial(text_of, project.root), project.mask)),
        excerpts={note.id: project.mask(_excerpt(note)) for note in binding},
        verification={note.id: note.verification for note in binding if note.origin != "spec"},
        rules=project.mask(rules),
        warnings=(*warnings, *map(str, library.problems[:MAX_WARNINGS])),
    )


def _rules(project: Project) -> tuple[str, list[str]]:
    try:
        tagged = read_rules(project.root, hidden=project.hidden)
    except UsageError as error:
        return "", [f"The rules could not be read. {error}"]
    named = re.findall(r'<rules file="([^"]+)">\n(.*?)\n</rules>', tagged, re.DOTALL)
    return "\n\n".join(f"From {name}:\n\n" + re.sub(r"(?m)^", "> ", text) for name, text in named), []


def _excerpt(note: Note) -> str:
    """Markdown would run the excerpt's parts together, so each becomes a paragraph. The invariants keep every byte."""
    text = excerpt(note, _EXCERPT_TOKENS)
    parts = text.split(note.invariants, 1) if note.invariants else [text]
    spaced = (
        _PART_OF_EXCERPT.sub(lambda label: f"\n\n{label[1]}" + ("\n" if label[2] else " "), part) for part in parts
    )
    return note.invariants.join(spaced).replace("Invariants: \n", "Invariants:\n", 1)


def _course(verdict: Verdict, contradictions: Sequence[Claim], critical: Sequence[str] = ()) -> str:
    if verdict == "contradicted":
        cited = ", ".join(dict.fromkeys(f"[[{claim.note}]]" if claim.note else "the rules" for claim in contradictions))
        return f"Stop: the proposal seems to go against {cited}. Rework it, or have a person change the decision."
    if verdict == "holds":
        return "The proposal holds: neither code nor the model found a contradiction."
    if verdict == "silent":
        return "No recorded decision bears on this. That is silence, not approval: record what you decide."
    owed = ", ".join(f"[[{id}]]" for id in critical)
    step = f"say how the proposal keeps the invariants of {owed}" if owed else "set the proposal against these notes"
    return f"Word matching found no contradiction, and no model judged the meaning. Before going on, {step}."


def _ask(
    project: Project, proposals: Sequence[str], found: Exploration, models: Models, listeners: Sequence[Listener]
) -> Review:

    with reading(project, SKILL, "Set the proposals against the memory", models, listeners) as reader:
        numbered = "\n\n".join(f"<proposal>\n{text}\n</proposal>" for text in proposals).encode()
        latest = numbered[-reader.room // 2 :].decode(errors="ignore")
        # The rules are in the system prompt already.
        findings = describe_exploration(replace(found, rules="", course="", warnings=()))
        record = f"{latest}\n\n# What code found\n\n{findings}"
        return reader.ask(Brief(title="Review these proposals", record=record), Review)


def _with_review(found: Exploration, review: Review, project: Project) -> Exploration:
    """A note that anything contradicts confirms nothing, and a retired one binds nobody."""
    library = project.library
    contradictions = (*found.contradictions, *_claims(review.contradictions, library))
    against = {claim.note for claim in contradictions}
    confirmed = tuple(claim for claim in _claims(review.confirmed, library) if claim.note not in against)
    ids = dict.fromkeys(claim.note for claim in (*contradictions, *confirmed) if claim.note)
    added = [note for id in ids if id not in found.notes and (note := library.get(id)) and not note.retired]
    verdict: Verdict = "contradicted" if contradictions else "holds" if found.notes or confirmed else "silent"
    course = _course(verdict, contradictions)
    return replace(
        found,
        verdict=verdict,
        notes=(*found.notes, *(note.id for note in added)),
        contradictions=contradictions,
        confirmed=confirmed,
        uncovered=tuple(dict.fromkeys([*found.uncovered, *filter(None, map(one_line, review.uncovered))])),
        flags=(*found.flags, *flags_for(project.library, added)),
        course=f"{course}\n\nThe model's course: {review.summary.strip()}" if review.summary.strip() else course,
        excerpts=found.excerpts | {note.id: project.mask(_excerpt(note)) for note in added},
        verification=found.verification | {note.id: note.verification for note in added if note.origin != "spec"},
    )


def _claims(points: Sequence[Point], library: Library) -> list[Claim]:
    notes = [(library.get(point.note.strip("[] ")) if point.note else None, point) for point in points]
    return [
        Claim(note.id if note else "", one_line(point.reason), "model")
        for note, point in notes
        if not point.note or (note and not note.retired)
    ]
