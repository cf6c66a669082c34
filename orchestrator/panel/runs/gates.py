"""One gate of a run in full: its verdict derived again from the artifacts, the change, raw output and screenshots."""

from pathlib import Path
from typing import NamedTuple

from groundwire.foundation.errors import GroundwireError
from groundwire.foundation.snapshots import patch
from groundwire.orchestrator.panel.runs.artifacts import PNG, RunFolder, media_type, read_text
from groundwire.orchestrator.project import Project
from groundwire.verdicts.evidence import Facts
from groundwire.verdicts.report import Report
from groundwire.verdicts.reporting.page import summary
from groundwire.verdicts.reporting.record import read_report
from groundwire.verdicts.results.folder import OUTPUT

MAX_DIFF_CHARACTERS = 400_000


class Output(NamedTuple):
    """`name` is the file's path in the run's folder, and `run` the gate's name for the command that wrote it."""

    name: str
    run: str
    text: str


class Screenshot(NamedTuple):
    name: str
    caption: str
    page_text: str


class GateDetail(NamedTuple):
    """With `problems`, the artifacts are still shown, but `report` may be None and is not to be trusted."""

    report: Report | None
    facts: Facts | None
    summary: str
    problems: tuple[str, ...]
    diff: str
    outputs: list[Output]
    screenshots: list[Screenshot]
    files: list[str]


def read_gate(project: Project, folder: RunFolder, report_name: str) -> GateDetail | None:
    """None if the run has no such report."""
    if not (path := folder.file(report_name)):
        return None
    try:
        report, evidence, problems = read_report(path)
    except GroundwireError as error:
        report, evidence, problems = None, None, (str(error),)
    files = _files(folder, path.parent)
    return GateDetail(
        report=report,
        facts=evidence.facts if evidence else None,
        summary=summary(report) if report else "",
        problems=problems,
        diff=_diff(project, report) if report else "",
        outputs=_outputs(files),
        screenshots=_screenshots(files),
        files=list(files),
    )


def _files(folder: RunFolder, gate: Path) -> dict[str, Path]:
    names = (file.relative_to(folder.path).as_posix() for file in sorted(gate.rglob("*")))
    return {name: path for name in names if media_type(name) and (path := folder.file(name))}


def _diff(project: Project, report: Report) -> str:
    try:
        diff = patch(project.git, report.base, report.snapshot)
    except GroundwireError:  # git prunes a tree that was never committed.
        return ""
    if len(diff) > MAX_DIFF_CHARACTERS:
        diff = diff[:MAX_DIFF_CHARACTERS].rpartition("\n")[0] + "\n\\ The rest of the diff is left out."
    return project.mask(diff)


def _outputs(files: dict[str, Path]) -> list[Output]:
    outputs = [Output(name, path.parent.name, read_text(path)) for name, path in files.items() if path.name == OUTPUT]
    return sorted(outputs, key=lambda output: output.run != "change")


def _screenshots(files: dict[str, Path]) -> list[Screenshot]:
    def page_text(name: str) -> str:
        beside = f"{name.removesuffix('.png')}.txt"
        return read_text(files[beside]) if beside in files else ""

    return [Screenshot(name, path.stem, page_text(name)) for name, path in files.items() if media_type(name) == PNG]
