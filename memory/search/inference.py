"""List the anchors that a note has without declaring them, for a person to see and adopt."""

from groundwire.memory.anchors.codebase import Codebase
from groundwire.memory.anchors.mentions import named_paths
from groundwire.memory.notes.note import Note
from groundwire.memory.search.anchored import files_in_history
from groundwire.memory.search.index.catalog import Catalog


def infer_anchors(catalog: Catalog, code: Codebase, note: Note) -> dict[str, str]:
    """Each `file:` anchor that exists in the project, with its strongest source: text, comment or history."""
    keys = [card.key for card in catalog.named(note.path) if card.path == note.path]
    named = [place for path in named_paths(f"{note.title}\n{note.body}") if (place := code.locate(path))]
    commented = [
        path
        for path, references in code.citing_files.items()
        if any(card.key in keys for reference in references for card in catalog.named(reference)[:1])
    ]
    changed = [path for key in keys for path in files_in_history(catalog, key) if code.locate(path) == path]
    found: dict[str, str] = {}
    for source, paths in (("text", named), ("comment", commented), ("history", changed)):
        for path in paths:
            found.setdefault(f"file:{path}", source)
    return {anchor: source for anchor, source in found.items() if anchor not in note.anchors}
