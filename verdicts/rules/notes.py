"""What the gate can say of each note that bears on a change. It has no finding of its own."""

from groundwire.verdicts.evidence import Evidence
from groundwire.verdicts.report import Bearing, Decision, Flag, NoteState
from groundwire.verdicts.rules import checks


def decisions(evidence: Evidence) -> list[Decision]:
    return [Decision(note.id, _state(note, evidence)) for note in evidence.facts.notes]


def remarks(evidence: Evidence) -> list[str]:
    return [f"A check of [[{note.id}]] is misspelt: {note.mistake}" for note in evidence.facts.notes if note.mistake]


def flags(evidence: Evidence) -> list[Flag]:
    """Where a note's check already refuses a line, a flag would only repeat it."""
    refused = {(found.invariant.note_path, found.path, found.line) for found in evidence.facts.violations}
    notes = evidence.facts.notes
    return [flag for note in notes for flag in note.flags if (note.path, flag.path, flag.line) not in refused]


def _state(note: Bearing, evidence: Evidence) -> NoteState:
    """`checked` needs every one of its checks to have run and held."""
    facts = evidence.facts
    commands = [check for check in facts.checks if check.invariant and check.invariant.note_path == note.path]
    failures = [finding for check in commands if (finding := checks.failure(evidence, check))]
    is_violated = any(found.invariant.note_path == note.path for found in facts.violations)
    if is_violated or note.flags or any(not finding.blocks for finding in failures):
        return "broken"
    doubts = (
        failures,
        len(commands) < note.commands,
        any(check.note_path == note.path for check in facts.overdue),
        any(note.path in message for message in facts.unchecked),
    )
    return "checked" if note.has_check and not any(doubts) else "unchecked"
