"""A gate on its own, with no model or plan."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from groundwire.base.display import shorten
from groundwire.base.errors import Blocked
from groundwire.base.state import STATE_FOLDER, state_path
from groundwire.modes.channel import Channel
from groundwire.orchestrator.gating.base import merge_base
from groundwire.orchestrator.gating.gate import GateRequest, run_gate
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.pruning import remove_run
from groundwire.verdicts.report import Report
from groundwire.verdicts.reporting.page import summary
from groundwire.verdicts.reporting.record import read_report
from groundwire.verdicts.rules.wording import as_flags

MAX_KEPT = 50
MAX_DECISIONS = 20
_FOLDER = "reports"


def validate(
    project: Project,
    base: str = "HEAD",
    *,
    kind: str = "",
    tests_may_change: Sequence[str] = (),
    stories: Sequence[str] = (),
    person: Channel | None = None,
) -> tuple[Report, Path]:
    """Gate all that changed since HEAD parted from `base`, committed or not. Returns the report and its path."""
    project.require_commit()
    request = GateRequest(
        merge_base(project.git, base), kind=kind, tests_may_change=tuple(tests_may_change), stories=tuple(stories)
    )
    return run_and_keep(project, request, person)


def run_and_keep(project: Project, request: GateRequest, person: Channel | None = None) -> tuple[Report, Path]:
    """Run a gate that belongs to no run, and keep its report among the newest."""
    name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
    path = run_gate(project, request, project.root / STATE_FOLDER / _FOLDER / name, person=person)
    for old in sorted(state_path(project.root, _FOLDER).iterdir())[:-MAX_KEPT]:
        remove_run(project.root, old)
    report, _, problems = read_report(path)
    if problems or not report:
        raise Blocked(f"{path} was altered as soon as it was written. {' '.join(problems)}")
    return report, path


def describe(report: Report, path: Path) -> str:
    """A verdict in a few lines of plain text."""
    lines = [
        f"{report.verdict}. {summary(report)}",
        *(f"  {finding.kind}: {finding.message}" for finding in report.findings),
        *(f"  flag: {flag}" for flag in report.flags),
        *(f"  note: {remark}" for remark in report.remarks),
        *_decision_lines(report),
    ]
    if report.needs_approval:
        lines.append("Every finding is about an old test that changed. A person must decide whether that is intended.")
    if len({finding.permit for finding in report.findings if finding.permit}) > 1:
        lines.append(f"To permit all of these changes to tests, pass: {as_flags(report.permit)}")
    return "\n".join([*lines, f"Report: {path}"])


def _decision_lines(report: Report) -> list[str]:
    """Those that need a look come first."""
    titles, order = {note.id: note.title for note in report.notes}, ("broken", "unchecked", "reviewed", "checked")
    lines = [
        f"  decision: {each.state} [[{each.id}]] {shorten(titles.get(each.id, ''), 100)}".rstrip()
        for each in sorted(report.decisions, key=lambda each: order.index(each.state))
    ]
    more = len(lines) - MAX_DECISIONS
    return lines[:MAX_DECISIONS] + ([f"  decision: {more} more are in the report"] if more > 0 else [])


def validate_for(project: Project, session: str, base: str, kind: str = "") -> tuple[Report, Path]:
    """Gate for another agent, and journal the verdict. Only a person lets tests change, so it passes no permit."""
    report, path = validate(project, base, kind=kind)
    project.journal.record(
        "verdict",
        "The work tree",
        session=session,
        verdict=report.verdict,
        findings=[finding.message for finding in report.findings],
        report=path.relative_to(project.root).as_posix(),
    )
    return report, path
