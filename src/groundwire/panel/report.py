"""A run as one HTML file that needs nothing beside it and runs no script."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from markupsafe import Markup

from groundwire.base.errors import UsageError
from groundwire.base.textfile import write_atomically
from groundwire.memory.notes.layout import is_personal
from groundwire.memory.writing.compose import without_prompts
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.run import Run
from groundwire.orchestrator.runs.summary import RunSummary
from groundwire.panel.run_details import GATE, GateDetail, RunDetail, read_detail, read_gate
from groundwire.panel.run_folders import RunFolder, card_of
from groundwire.panel.templating import STATIC, render

MAX_PICTURE_BYTES = 30_000_000
"""Bytes of screenshots in the HTML report."""
MAX_NOTES = 100
"""Notes in the HTML report."""
MAX_NOTE_CHARACTERS = 20_000
"""Characters of each note in the HTML report."""

_STYLES = ("base.css", "runs.css")


def write_html_report(project: Project, run: Run, path: Path | None = None) -> Path:
    """Write the file, by default beside the run's Markdown report, and return its absolute path."""
    path = (path or run.report_path.with_suffix(".html")).absolute()
    content = html_report(project, run)
    try:
        write_atomically(path, content)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Name another file.") from None
    return path


def html_report(project: Project, run: Run) -> bytes:
    detail = read_detail(project, card_of(run))
    gates = _gates(project, detail)
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in _STYLES)
    values = {
        "project_name": project.root.name,
        "run": detail,
        "gates": gates,
        "notes": _notes(project if run.root == project.root else project.at(run.root), detail.card.summary),
        "pictures": _pictures(detail.card.folder, list(gates.values())),
        "style": Markup(style),
        "style_hash": b64encode(sha256(style.encode()).digest()).decode(),
    }
    return render("report.html", values)


def _gates(project: Project, detail: RunDetail) -> dict[int, GateDetail]:
    """By the number of their step."""
    steps = (step.number for chapter in detail.chapters for step in chapter.steps if step.skill == GATE)
    gates = {number: read_gate(project, detail.card.folder, detail.files[number].report) for number in steps}
    return {number: gate for number, gate in gates.items() if gate}


def _notes(project: Project, run: RunSummary) -> dict[str, tuple[str, str]]:
    """The title and text of each note that the page names. A personal note stays out of a file that is passed on."""
    ids = [*run.decisions, *(id for stage in run.stages for id in stage.states), *(note.id for note in run.remembered)]
    ids += [id for stage in run.stages for id in stage.shown]
    project.library.refresh()
    notes = {}
    for id in list(dict.fromkeys(ids))[:MAX_NOTES]:
        if (note := project.library.get(id)) and not is_personal(note.path):
            text = project.mask(without_prompts(note.body).strip().removeprefix(f"# {note.title}\n").strip())
            notes[id] = project.mask(note.title), text[:MAX_NOTE_CHARACTERS] + "…" * (len(text) > MAX_NOTE_CHARACTERS)
    return notes


def _pictures(folder: RunFolder, gates: list[GateDetail]) -> dict[str, str]:
    """Screenshots as data addresses. Past the limit, the latest gates keep theirs."""
    pictures, room = {}, MAX_PICTURE_BYTES
    for name in (name for gate in reversed(gates) for name in gate.screenshots.values()):
        if (path := folder.file(name)) and (size := path.stat().st_size) <= room:
            pictures[name] = f"data:image/png;base64,{b64encode(path.read_bytes()).decode()}"
            room -= size
    return pictures
