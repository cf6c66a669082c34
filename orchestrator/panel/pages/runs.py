"""The list of runs, one run, one of its gates, and its raw files."""

from groundwire.orchestrator.panel.paging import Paging
from groundwire.orchestrator.panel.replies import File, NotFound, View, Visit
from groundwire.orchestrator.panel.runs.artifacts import media_type, run_file
from groundwire.orchestrator.panel.runs.detail import read_detail
from groundwire.orchestrator.panel.runs.gates import read_gate
from groundwire.orchestrator.panel.runs.listing import RunCard, read_card, run_ids
from groundwire.orchestrator.project import Project


def browse(project: Project, visit: Visit) -> View:
    ids = run_ids(project.root)
    paging = Paging.of(visit.query.get("page", ""), len(ids))
    cards = [card for id in paging.cut(ids) if (card := read_card(project, id))]
    return View("runs.html", {"cards": cards, "paging": paging})


def show(project: Project, visit: Visit) -> View:
    return View("run.html", {"run": read_detail(project.root, _card(project, visit))})


def gate(project: Project, visit: Visit) -> View:
    card = _card(project, visit)
    if not (detail := read_gate(project, card.id, visit.route["file"])):
        raise NotFound(f"The run has no gate report `{visit.route['file']}`.")
    return View("gate.html", {"card": card, "gate": detail})


def artifact(project: Project, visit: Visit) -> File:
    name = visit.route["file"]
    path, kind = run_file(project.root, visit.route["run"], name), media_type(name)
    if not path or not kind:
        raise NotFound(f"The run has no text file or screenshot `{name}`.")
    return File(path, kind)


def _card(project: Project, visit: Visit) -> RunCard:
    if not (card := read_card(project, visit.route["run"])):
        raise NotFound(f"There is no run `{visit.route['run']}`. Its folder may have been deleted.")
    return card
