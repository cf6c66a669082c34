"""Correct a note. A refused edit comes back in the form, beside the newer version if there is one."""

from groundwire.foundation.errors import GroundwireError
from groundwire.memory.notes.note import Note
from groundwire.memory.writing.revision import editable_path
from groundwire.orchestrator.panel.addresses import note_address, way_back
from groundwire.orchestrator.panel.notes.form import change_from, differences, fields_of
from groundwire.orchestrator.panel.notes.lookup import note_at, reference_to
from groundwire.orchestrator.panel.notices import Notice
from groundwire.orchestrator.panel.pages.memory import TYPES
from groundwire.orchestrator.panel.pages.review import seen_digest
from groundwire.orchestrator.panel.replies import Done, View, Visit, status_of
from groundwire.orchestrator.project import Project


def form(project: Project, visit: Visit) -> View:
    return _form(note_at(project.library, visit.route["note"]), visit)


def save(project: Project, visit: Visit) -> View | Done:
    library = project.library
    note, digest = note_at(library, visit.route["note"]), seen_digest(visit.form)
    try:
        result = project.vault.update(reference_to(library, note), change_from(visit.form, note), digest)
    except GroundwireError as error:
        return _form(note_at(library, note.path), visit, error)
    return Done(way_back(visit.form.get("back", ""), note_address(note.path)), Notice.of(result, "Saved"))


def _form(note: Note, visit: Visit, error: GroundwireError | None = None) -> View:
    """The form carries the digest of `note`, so whenever that is not the one it was sent with, `note` is shown."""
    is_newer = visit.form.get("digest", note.digest) != note.digest
    values = {
        "note": note,
        "fields": fields_of(note) | visit.form,
        "types": dict.fromkeys((*TYPES, note.type)),
        "target": editable_path(note),
        "back": way_back((visit.form or visit.query).get("back", ""), ""),
        "error": str(error or ""),
        "is_newer": is_newer,
        "differences": differences(visit.form, note) if is_newer else {},
    }
    return View("edit.html", values, status_of(error) if error else 200)
