"""Search and browse the memory, show one note with the runs that were shown it, and show the memory's health."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, get_args

from groundwire.base.errors import UsageError
from groundwire.memory.notes.dates import today
from groundwire.memory.notes.note import NoteType, Status
from groundwire.memory.rewritten import rewritten
from groundwire.memory.search.library import Hit, Library
from groundwire.memory.upkeep.audit import Stats, review_of, stats
from groundwire.memory.upkeep.findings import Finding
from groundwire.memory.usage import Use, uses
from groundwire.memory.writing.admission import clean_tags
from groundwire.orchestrator.gating.check_audit import audit_with_checks
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.summary import StageSummary
from groundwire.panel.note_display import neighbourhood, render_body
from groundwire.panel.replies import PageRequest, Paging, View, note_at, reference_to
from groundwire.panel.run_folders import RunCard, checkouts, find_folder, read_card

MAX_RESULTS = 100
"""Matches of a search in the panel."""

TYPES = tuple(name for name in get_args(NoteType) if name != "task")  # Tasks have a page of their own.

MAX_RUNS = 15
"""Runs that a note's page lists."""


def browse(project: Project, request: PageRequest) -> View:
    library = project.library
    library.refresh()
    error = ""
    try:
        hits, paging = _find(library, request.query)
    except UsageError as refusal:
        hits, paging, error = [], Paging.of("", 0), str(refusal)
    values = {
        "hits": hits,
        "paging": paging,
        "error": error,
        "max_results": MAX_RESULTS,
        "total": library.count(types=TYPES),
        "problems": len({problem.path for problem in library.problems}),
        "types": TYPES,
        "statuses": get_args(Status),
        "today": today(),
    }
    return View("memory.html", values, 422 if error else 200)


def show(project: Project, request: PageRequest) -> View:
    library = project.library
    note = note_at(library, request.route["note"])
    relations = library.relations(reference_to(library, note))
    values = {
        "note": note,
        "body": render_body(note, library.get),
        "links": [link for link in relations if link.outgoing],
        "backlinks": [link for link in relations if not link.outgoing],
        "broken_links": [link for link in note.links if not library.get(link.target)],
        "graph": neighbourhood(note, relations),
        "inferred": library.inferred_anchors(note),
        "rewritten": rewritten(project.root, [note]).get(note.path),
        "influence": influence(project, note.id),
        "review": review_of(note, library.get),
        "problems": [problem for problem in library.problems if problem.path == note.path],
        "today": today(),
    }
    return View("note.html", values)


def _find(library: Library, query: Mapping[str, str]) -> tuple[Sequence[Hit], Paging]:
    def given(name: str) -> tuple[str, ...]:
        return (value,) if (value := query.get(name, "").strip()) else ()

    types, statuses, tags, page = (
        given("type") or TYPES,
        given("status"),
        clean_tags(given("tag")),
        query.get("page", ""),
    )
    if given("q") or given("anchor"):
        hits = library.search(
            query.get("q", ""),
            anchors=given("anchor"),
            limit=MAX_RESULTS,
            include_all=True,
            types=types,
            tags=tags,
            statuses=statuses,
        )
        paging = Paging.of(page, len(hits))
        return paging.cut(hits), paging
    paging = Paging.of(page, library.count(types=types, tags=tags, statuses=statuses))
    notes = library.browse(paging.offset, paging.size, types=types, tags=tags, statuses=statuses, newest=True)
    return [Hit(note, 0, ()) for note in notes], paging


class RunUse(NamedTuple):
    """`card` is None for a run whose folder is gone, and for a conversation in another agent."""

    use: Use
    card: RunCard | None
    stages: list[StageSummary]


class Influence(NamedTuple):
    """`runs` holds the latest, those that the note held first. `total` counts them all."""

    runs: list[RunUse]
    total: int
    corrections: list[Use]


def influence(project: Project, id: str) -> Influence:
    roots = list(checkouts(project))
    history = sorted((use for root in roots for use in uses(root, id)), key=lambda use: use.at, reverse=True)
    by_run: dict[str, Use] = {}
    for use in (use for event in ("held", "shown") for use in history if use.event == event):
        by_run.setdefault(use.run, use)
    runs = [_run_use(project, roots, use) for use in list(by_run.values())[:MAX_RUNS]]
    return Influence(runs, len(by_run), [use for use in history if use.event == "corrected"])


def _run_use(project: Project, roots: list[Path], use: Use) -> RunUse:
    card = read_card(project, folder) if (folder := find_folder(roots, use.run)) else None
    return RunUse(use, card, [stage for stage in card.summary.stages if use.note in stage.note_answers] if card else [])


def health(project: Project, request: PageRequest) -> View:
    key = request.query.get("audit") or f"{time.time_ns():x}"
    findings, numbers, audited_at = _audited(project.library, key)
    chosen = [finding for finding in findings if request.query.get("kind", "") in ("", finding.kind)]
    paging = Paging.of(request.query.get("page", ""), len(chosen))
    values = {
        "stats": numbers,
        "findings": paging.cut(chosen),
        "paging": paging,
        "counts": Counter(finding.kind for finding in findings),
        "errors": sum(finding.severity == "error" for finding in findings),
        "audit": key,
        "audited_at": audited_at,
    }
    return View("health.html", values)


@lru_cache(maxsize=1)
def _audited(library: Library, _key: str) -> tuple[list[Finding], Stats, float]:
    """A large memory takes seconds to audit, so the links that narrow or page the findings carry their audit's key."""
    library.refresh()
    findings = audit_with_checks(library)
    return findings, stats(library, findings), time.time()
