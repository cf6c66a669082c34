"""The commands that read the memory, and those that look after it. A search must start at once, so imports wait."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from msgspec.structs import asdict

from groundwire.base.errors import UsageError
from groundwire.base.header import Problem
from groundwire.cli.command import Answer, Command, warn, whole_number
from groundwire.memory.clusters import describe_summary, summary_for
from groundwire.memory.notes.note import Note, NoteType, Status, marks
from groundwire.memory.search.library import Hit, Library
from groundwire.orchestrator.project import Project

if TYPE_CHECKING:
    from groundwire.memory.upkeep.findings import Finding

_WARNINGS_SHOWN = 10
_LIMIT = whole_number(1, 1_000_000)


def warn_of(problems: Sequence[Problem]) -> None:
    for problem in problems[:_WARNINGS_SHOWN]:
        warn(str(problem))
    if len(problems) > _WARNINGS_SHOWN:
        warn(f"{len(problems) - _WARNINGS_SHOWN} more. `groundwire mem doctor` lists them all.")


def _open_library() -> Library:
    library = Project.find().library
    warn_of(library.problems)
    return library


def _summary(note: Note) -> dict[str, object]:
    return {name: getattr(note, name) for name in ("id", "title", "path", "status", "type", "verification")}


def _headline(note: Note) -> str:
    return f"[[{note.id}]] {note.title}" + "".join(f" ({mark})" for mark in marks(note))


def _search_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("query", nargs="*", metavar="QUERY", help="words to look for; punctuation has no special meaning")
    add("--anchor", action="append", default=[], metavar="URI", help="file:, symbol:, entity: or env:; may repeat")
    add("--limit", type=_LIMIT, default=5, metavar="N", help="at most this many notes (default 5)")
    add("--all", action="store_true", help="include drafts and retired notes")
    add("--type", action="append", default=[], choices=get_args(NoteType), help="only this type; may repeat")
    add("--status", action="append", default=[], choices=get_args(Status), help="only this status; may repeat")
    add("--tag", action="append", default=[], help="only notes with this tag; may repeat")
    add("--hook-kind", action="append", default=[], metavar="KIND", help="only this kind of hook; may repeat")


def _search(arguments: Namespace) -> Answer:
    library, query = _open_library(), " ".join(arguments.query)
    hits = library.search(
        query,
        anchors=arguments.anchor,
        limit=arguments.limit,
        include_all=arguments.all,
        types=arguments.type,
        tags=arguments.tag,
        statuses=arguments.status,
        hook_kinds=arguments.hook_kind,
    )
    nothing = "Nothing relevant was found." + (
        "" if arguments.all or arguments.status else " Add --all to include drafts and retired notes."
    )
    results = [_summary(hit.note) | {"score": round(hit.score, 4), "reasons": hit.reasons} for hit in hits]
    is_narrowed = arguments.type or arguments.status or arguments.hook_kind
    summary = None if is_narrowed else summary_for(library, query, [hit.note for hit in hits])
    parts = ["\n".join(map(_describe, hits)), describe_summary(summary) if summary else ""]
    return Answer("\n\n".join(filter(None, parts)) or nothing, {"results": results, "summary": summary})


def _describe(hit: Hit) -> str:
    return f"{_headline(hit.note)}\n  {hit.note.path} ({hit.note.verification})\n  why: {'; '.join(hit.reasons)}"


def _show_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an id, alias, title, path or record number")


def _show(arguments: Namespace) -> Answer:
    from groundwire.memory.rewritten import rewritten

    library = _open_library()
    note = library.get(arguments.id)
    if note is None:
        if problem := library.why_skipped(arguments.id):
            raise UsageError(str(problem))
        close = ", ".join(hit.note.id for hit in library.search(arguments.id, limit=3, include_all=True))
        raise UsageError(
            f"No note is named `{arguments.id}`. " + (f"Close: {close}." if close else "Try `mem search`.")
        )
    relations = library.relations(note.path)
    inferred = library.inferred_anchors(note)
    changed = rewritten(library.root, [note]).get(note.path)
    facts: dict[str, Sequence[str]] = {
        "path": [note.path],
        "standing": [note.type, note.status, note.verification],
        "updated": [note.updated_at] if note.updated_at else [],
        "caution": [str(changed)] if changed else [],
        "tags": note.tags,
        "provenance": [f"{key}: {value}" for key, value in note.provenance.items()],
        "anchors": note.anchors,
        "inferred": [f"{anchor} ({source})" for anchor, source in inferred.items()],
        "links": [f"{link.type} [[{link.note.id}]]" for link in relations if link.outgoing],
        "backlinks": [f"[[{link.note.id}]] {link.type}" for link in relations if not link.outgoing],
    }
    lines = [f"{name + ':':<12}{', '.join(values)}" for name, values in facts.items() if values]
    backlinks = [_summary(link.note) | {"link": link.type} for link in relations if not link.outgoing]
    fields = {name: value for name, value in asdict(note).items() if name != "sections"}
    text = "\n".join([_headline(note), *lines, "", note.body])
    more = {"inferred_anchors": inferred, "backlinks": backlinks, "code_changed": changed and changed._asdict()}
    return Answer(text, fields | more)


def _eval_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "queries",
        type=Path,
        metavar="QUERIES",
        help='lines of {"query": TEXT, "relevant": [ID]}, with optional "anchors"',
    )
    parser.add_argument("--limit", type=_LIMIT, default=5, metavar="K", help="the k of recall@k (default 5)")


def _eval(arguments: Namespace) -> Answer:
    from groundwire.memory.search.evaluation import evaluate, read_cases

    cases = read_cases(arguments.queries)
    result = evaluate(_open_library(), cases, arguments.limit)
    for name in result.unknown:
        warn(f"`{name}` names no note, so it counts as missed.")
    lines = [f"missed {', '.join(miss.missing)}: {' '.join(miss.query.split())[:80]}" for miss in result.misses]
    lines.append(f"recall@{result.k} {result.recall:.3f}, MRR {result.mrr:.3f}, on {result.queries} queries")
    return Answer("\n".join(lines), result)


SEARCH = Command(_search, _search_arguments)
SHOW = Command(_show, _show_arguments)
EVAL = Command(_eval, _eval_arguments)


def _doctor(_: Namespace) -> Answer:
    from groundwire.orchestrator.gating.check_audit import audit_with_checks

    findings = audit_with_checks(Project.find().library)
    errors = sum(finding.severity == "error" for finding in findings)
    total = f"Errors: {errors}. Warnings: {len(findings) - errors}." if findings else "The memory is sound."
    return Answer("\n".join([*map(_describe_finding, findings), total]), {"findings": findings}, 1 if errors else 0)


def _describe_finding(finding: "Finding") -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{place}: {finding.severity} ({finding.kind}): {finding.message}"


def _maintain_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="make the changes, which are otherwise only shown")


def _maintain(arguments: Namespace) -> Answer:
    from groundwire.memory.upkeep.maintenance import maintain

    project = Project.find()
    result = maintain(project.vault, project.journal.since(kinds=("verdict",)), apply=arguments.apply)
    steps = [f"{step.action if step.automatic else 'advice':<10}{step.path}: {step.reason}" for step in result.steps]
    if not any(step.automatic for step in result.steps):
        ending = "Nothing to change."
    else:
        ending = "Done." if result.applied else "This was a preview. Add --apply to make the changes."
    return Answer("\n\n".join(filter(None, (result.diff, "\n".join(steps), ending))), result)


def _stats(_: Namespace) -> Answer:
    from groundwire.memory.upkeep.audit import stats

    found = stats(Project.find().library)
    health = {"duplicates": found.duplicates, "orphans": found.orphans, "stale": found.stale}
    rows = {
        "Notes": str(found.notes),
        "Origin": _counts(found.by_origin),
        "Type": _counts(found.by_type),
        "Status": _counts(found.by_status),
        "Verification": _counts(found.by_verification),
        "Growth": _counts(found.growth),
        "Health": _counts(health | {"broken links": found.broken_links}),
        "Use": f"shown: {found.shown}, held: {found.held}, corrected: {found.corrections}",
        "Most held by": _counts(found.most_held),
    }
    return Answer("\n".join(f"{label:<14}{value}" for label, value in rows.items() if value), found)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in counts.items())


DOCTOR = Command(_doctor)
MAINTAIN = Command(_maintain, _maintain_arguments)
STATS = Command(_stats)
