"""Audit the memory together with its checks of code, which only the gate's parsers can judge."""

import os
import re
from pathlib import Path

from groundwire.base.errors import UsageError
from groundwire.base.git import Git
from groundwire.base.textfile import decode
from groundwire.memory.notes.note import Note
from groundwire.memory.search.library import Library
from groundwire.memory.upkeep.audit import audit
from groundwire.memory.upkeep.findings import Finding, warning
from groundwire.memory.writing.lifecycle import ENFORCE
from groundwire.orchestrator.gating.invariants import as_invariant
from groundwire.verdicts.comparison.forbidden import why_unusable
from groundwire.verdicts.comparison.misspelt import why_misspelt

_QUOTATION = re.compile(r"^From `(.+)`:\n\n> (.+)", re.MULTILINE)


def audit_with_checks(library: Library) -> list[Finding]:
    """A check that would block the gate is an error, and comes first."""
    active = [note for note in library.critical() if note.status == "active"]
    found = [*audit(library), *filter(None, (_lost_rule(library.root, note) for note in active))]
    checks = [(note, check) for note in active for check in note.checks if not check.run]
    if not checks:
        return found
    listed = Git(library.root).attempt("ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    paths = list(filter(None, os.fsdecode(listed).split("\0")))
    misses = ((note, why_misspelt(as_invariant(note.id, note.path, check), paths)) for note, check in checks)
    found += (warning("invalid", note, cause) for note, cause in misses if cause)
    causes = ((note, why_unusable(as_invariant(note.id, note.path, check), paths)) for note, check in checks)
    return [*(Finding("invalid", note.path, cause, "error", note.id) for note, cause in causes if cause), *found]


def _lost_rule(root: Path, note: Note) -> Finding | None:
    """A rule's check lives in a note of its own, so it would outlast the rule unnoticed."""
    quoted = _QUOTATION.search(note.body) if note.provenance.get("source") == ENFORCE else None
    if not quoted or not (file := root / quoted[1]).is_file():  # A file that is gone is a stale anchor.
        return None
    try:
        text = decode(file.read_bytes(), quoted[1]).text
    except (OSError, UsageError):
        return None
    # In order but not in one piece, since the quotation joins a list's lead to one of its items.
    words = iter(re.findall(r"\w+", text))
    if all(word in words for word in re.findall(r"\w+", quoted[2])):
        return None
    return warning("lost-rule", note, f"{quoted[1]} no longer has the rule that it checks. Correct it, or demote it.")
