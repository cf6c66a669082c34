"""Hand an ending to the CI system, the reviewer and whoever waits for it.

In GitHub Actions, `work`, `autopilot`, `tracks` and `validate` write a step summary, annotations and the step output
`outcome`. They do so only where its variables are set.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from groundwire.base.errors import GroundwireError
from groundwire.base.snapshots import changes, patch, snapshot
from groundwire.ci import artifacts
from groundwire.ci.annotations import of_gate, placed, show
from groundwire.ci.approval import request_name
from groundwire.ci.artifacts import Case, junit_xml
from groundwire.orchestrator.project import Project
from groundwire.verdicts.report import Report

if TYPE_CHECKING:
    from groundwire.orchestrator.runs.result import RunResult
    from groundwire.orchestrator.runs.run import Run
    from groundwire.orchestrator.runs.summary import RunSummary

MAX_TITLE = 256  # of a pull request on GitHub
MAX_SUMMARY_BYTES = 900_000  # GitHub drops a summary of over 1 MiB


def publish(project: Project, result: "RunResult", folder: Path | None = None) -> list[str]:
    """`folder` receives the artifacts. Returns warnings: nothing here changes the run's outcome."""
    # `validate` uses this module too, and needs none of these.
    from groundwire.ci.notify import notify
    from groundwire.orchestrator.runs.final_report import render_report
    from groundwire.orchestrator.runs.run import Run
    from groundwire.orchestrator.runs.summary import summarize

    run = Run(project.root, Path(result.report).parent, project.mask)
    summary = summarize(run.events())
    text = render_report(summary)
    steps: list[Callable[[], str | None]] = [partial(_tell_github, project, result, summary, text)]
    if folder:
        steps.append(partial(_gather_run, project, run, summary, folder))
    if (command := project.settings.runs.notify) and result.outcome != "green":
        steps.append(partial(notify, command, project, result))
    return [failure for step in steps if (failure := _failure_of(step))]


def publish_track(folder: Path | None, project: Project, result: "RunResult", name: str) -> list[str]:
    """One of several tracks, whose artifacts go under its name in `folder`."""
    if folder and (failure := _failure_of(partial(artifacts.claim, folder))):
        return [failure, *publish(project, result)]
    return publish(project, result, folder and folder / name)


def _failure_of(step: Callable[[], str | None]) -> str | None:
    try:
        return step()
    except (GroundwireError, OSError) as error:
        return f"The output for CI was not written: {error}"


def _tell_github(project: Project, result: "RunResult", summary: "RunSummary", text: str) -> None:
    add_summary(text)
    pin = partial(placed, project.git)
    notes = [] if result.outcome == "green" else [pin("error", f"Groundwire: {result.outcome}", result.reason)]
    notes += [pin("warning", "Groundwire: flag", flag) for stage in summary.stages for flag in stage.flags]
    notes += [pin("warning", "Deferred decision", f"{each.path}: {each.text}") for _, each in summary.ambiguities("B")]
    show(project.git, notes)
    set_outputs({"outcome": result.outcome, "branch": result.branch or "", "report": result.report})
    set_outputs({"title": summary.title[:MAX_TITLE]})


def publish_gate(
    project: Project, report: Report, path: Path, folder: Path | None = None, review: Path | None = None
) -> None:
    """The page of a `review` comes first, since its verdict is the last word."""
    add_summary("\n".join(page.read_text(encoding="utf-8") for page in (review, path) if page))
    show(project.git, of_gate(project.git, report))
    set_outputs({"outcome": report.verdict, "report": str(path), "needs-approval": str(report.needs_approval).lower()})
    if report.needs_approval:
        listed = (change for finding in report.findings for change in finding.changes)
        set_outputs({"request": request_name(report.permit, listed)})
    if folder:
        cases = [Case(found.kind, "blocked" if found.blocks else "defect", found.message) for found in report.findings]
        results = junit_xml("groundwire validate", cases or [Case(report.proof, report.verdict)])
        artifacts.gather(folder, {"junit.xml": results}, {"gate": path.parent})


def _gather_run(project: Project, run: "Run", summary: "RunSummary", folder: Path) -> None:
    from groundwire.orchestrator.runs.pull_request import pull_request_of, render_pull_request
    from groundwire.panel.report import html_report  # Its templates are slow to load.

    cases = [Case(stage.title, stage.verdict or "blocked", summary.reason) for stage in summary.stages]
    if all(case.verdict == "green" for case in cases) and summary.outcome != "green":
        cases.append(Case("The run", "blocked", summary.reason))
    files: dict[artifacts.FileName, bytes] = {
        "report.md": run.report_path.read_bytes(),
        "report.html": html_report(project, run),
        "junit.xml": junit_xml(summary.title, cases),
    }
    if run.info.kind in ("plan", "task"):
        files["pull-request.md"] = pull_request_of(project, run).encode()
    else:  # The merge of several tracks
        files["pull-request.md"] = render_pull_request(summary).encode()
    if summary.spec_patch:
        files["specs.patch"] = (project.root / summary.spec_patch).read_bytes()
    # A run that began no stage owns nothing in the tree, which may be the user's own.
    if summary.stages and changes(project.git, "HEAD", now := snapshot(project.git)):
        files["uncommitted.patch"] = project.mask(patch(project.git, "HEAD", now)).encode()
    gates = [(project.root / gate.report).parent for stage in summary.stages for gate in stage.gates]
    artifacts.gather(folder, files, {gate.name: gate for gate in gates})


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown.encode()[:MAX_SUMMARY_BYTES].decode(errors="ignore") + "\n")


def set_outputs(values: Mapping[str, str]) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={' '.join(value.splitlines())}\n" for name, value in values.items()))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
