"""Turn a failure that run after run repeats into a draft note."""

import re
from collections.abc import Iterable, Iterator

from groundwire.memory.journal.event import Event
from groundwire.memory.notes.note import Hook
from groundwire.memory.writing.draft import Author, NoteDraft

REPEATED_RUNS = 3
# One run for every command that drafts these, so that one cannot corroborate another.
ANTIPATTERN_AUTHOR = Author("agent", "repeated gate failures", "maintain")

_TITLE_CHARACTERS = 120
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|(?<![\w/-])\d+(?:\.\d+)?")


def antipattern_drafts(verdicts: Iterable[Event]) -> Iterator[NoteDraft]:
    """One draft for each finding that enough different runs met. Its text has no counts, so the gate knows it again."""
    runs: dict[str, dict[str, None]] = {}
    for event in verdicts:
        if event.details.get("verdict") == "defect":
            for finding in event.details.get("findings") or ():
                runs.setdefault(_signature(finding), {})[str(event.details.get("run") or event.session)] = None
    for failure, met_in in runs.items():
        if failure and len(met_in) >= REPEATED_RUNS:
            yield NoteDraft(
                "note",
                f"Repeated failure: {failure[:_TITLE_CHARACTERS]}",
                f"## Pitfalls\n\n- The gate keeps finding this: {failure}",
                tags=("antipattern",),
                hook=Hook(challenge=failure, kinds=("antipattern",)),
                evidence=tuple(f"run {run}" for run in list(met_in)[-5:]),
            )


def _signature(finding: object) -> str:
    """The finding's first line, without the counts, line numbers and hashes that differ from run to run."""
    message = finding.get("message", "") if isinstance(finding, dict) else finding
    return _VARYING.sub("N", str(message).strip().partition("\n")[0])[:400]
