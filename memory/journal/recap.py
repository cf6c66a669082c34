"""Build a handoff from a session's events, with no model."""

import re
from collections.abc import Callable, Iterable, Sequence

from groundwire.memory.journal.event import Event
from groundwire.memory.journal.handoff import Handoff, Outcome

_WRITING_TOOL = re.compile(r"write|edit|patch", re.IGNORECASE)
_ONLY_LOOKS = re.compile(r"(ls|cat|head|tail|pwd|echo|grep|rg|find|wc|which|sed -n|git (status|diff|log|show))\b")
_NAMED_FILES = 5


def build_handoff(events: Sequence[Event], left: Sequence[str] = ()) -> Handoff | None:
    """Only verdicts and exit codes count as evidence, never what a model said. The latest outcomes come first.

    `events` are oldest first, and `left` is what the caller knows to be open, such as a plan's stages. The result is
    None for a session in which nothing was asked or done, so that it does not replace a useful handoff.
    """
    verdicts = [event for event in events if event.kind == "verdict"]
    last_green = max((event.id for event in verdicts if _is_green(event)), default=0)
    gates = _latest(verdicts, lambda event: event.text)
    commands = _latest(filter(_ran_a_command, events), _command)
    worked = [_gate_outcome(event) for event in gates if _is_green(event)]
    worked += [_command_outcome(event) for event in commands if event.details["ok"]]
    failed = [_gate_outcome(event) for event in gates if event.id > last_green]
    failed += [_command_outcome(event) for event in commands if not event.details["ok"] and event.id > last_green]
    ungated = _ungated_edits(event for event in events if event.id > last_green)
    requests = [event.text for event in events if event.kind == "prompt" and not re.fullmatch(r"/\S*\s*", event.text)]
    if not (worked or failed or ungated or requests):
        return None
    return Handoff(
        session=events[-1].session,
        at=events[-1].at,
        goal=next((text for text in requests if len(text.encode()) > 20), requests[0] if requests else ""),
        worked=tuple(worked),
        failed=tuple(failed),
        left=(*ungated, *left),
    )


def _latest(events: Iterable[Event], subject: Callable[[Event], str]) -> list[Event]:
    last = {subject(event): event for event in events}
    return sorted(last.values(), key=lambda event: -event.id)


def _is_green(event: Event) -> bool:
    return event.details.get("verdict") == "green"


def _command(event: Event) -> str:
    return str(event.details.get("command") or "").strip()


def _ran_a_command(event: Event) -> bool:
    if event.kind != "tool" or not isinstance(event.details.get("ok"), bool) or _writes(event):
        return False
    return bool(_command(event)) and not _ONLY_LOOKS.match(_command(event))


def _writes(event: Event) -> bool:
    return event.kind == "tool" and bool(_WRITING_TOOL.search(str(event.details.get("tool"))))


def _gate_outcome(event: Event) -> Outcome:
    findings = event.details.get("findings") or []
    first = findings[0] if isinstance(findings, list) and findings else findings
    cause = first.get("message") if isinstance(first, dict) else first
    facts = [f"verdict {event.details.get('verdict')}", cause, event.details.get("report") or f"event {event.id}"]
    return Outcome(event.text or "The gate", "; ".join(str(fact) for fact in facts if fact))


def _command_outcome(event: Event) -> Outcome:
    return Outcome(f"`{_command(event)}`", f"event {event.id}")


def _ungated_edits(events: Iterable[Event]) -> list[str]:
    edits = (event.details for event in events if _writes(event) and event.details.get("ok", True))
    paths = list(dict.fromkeys(str(edit["path"]) for edit in edits if edit.get("path")))
    more = f" and {len(paths) - _NAMED_FILES} more" if len(paths) > _NAMED_FILES else ""
    return [f"Edited with no green verdict since: {', '.join(paths[:_NAMED_FILES])}{more}"] if paths else []
