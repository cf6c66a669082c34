"""What each conversation leaves for a later one: its file, the choice among them, and how it is built with no model."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from groundwire.base.display import in_short, shorten
from groundwire.base.errors import NewerFormat, UsageError
from groundwire.base.state import Damaged, set_aside
from groundwire.base.textfile import write_atomically
from groundwire.memory.journal import Event, Mask, journal_file, locked, trim_text

VERSION = 1
MAX_ENTRIES = 8
MAX_KEPT = 50
"""Handoffs that are kept."""

_FOLDER = "handoffs"
# The first release kept one handoff for the whole project.
_SHARED_FILE = "handoff.json"
_OTHERS_NAMED = 3
_LINE_LIMIT = 240

_WRITING_TOOL = re.compile(r"write|edit|patch", re.IGNORECASE)
_ONLY_LOOKS = re.compile(r"(ls|cat|head|tail|pwd|echo|grep|rg|find|wc|which|sed -n|git (status|diff|log|show))\b")
_NAMED_FILES = 5
_ASKS_NOTHING = re.compile(r"/\S*\s*|/prime\s.*", re.IGNORECASE | re.DOTALL)


class Outcome(Struct, frozen=True):
    """`evidence` says how it is known: a report's path, a finding, an event."""

    what: str
    evidence: str = ""


class Handoff(Struct, frozen=True, kw_only=True):
    session: str
    at: datetime
    goal: str = ""
    worked: tuple[Outcome, ...] = ()
    failed: tuple[Outcome, ...] = ()
    left: tuple[str, ...] = ()
    version: int = VERSION

    @property
    def id(self) -> str:
        """A host's name for a session can be any text, so it is no file name."""
        return sha256(self.session.encode(errors="replace")).hexdigest()[:10]


class _Versioned(Struct):
    version: int


def save_handoff(root: Path, handoff: Handoff, mask: Mask) -> Handoff:
    """Replace this conversation's handoff, and return it as stored: masked, in short lines, a few to a list."""

    def line(text: str) -> str:
        return " ".join(trim_text(text, mask, _LINE_LIMIT).split())

    def outcomes(found: Sequence[Outcome]) -> tuple[Outcome, ...]:
        return tuple(Outcome(line(outcome.what), line(outcome.evidence)) for outcome in found[:MAX_ENTRIES])

    left = [line(entry) for entry in handoff.left[:MAX_ENTRIES]]
    if len(handoff.left) > MAX_ENTRIES:
        left[-1] = f"and {len(handoff.left) - MAX_ENTRIES + 1} more"
    worked, failed = outcomes(handoff.worked), outcomes(handoff.failed)
    stored = replace(handoff, goal=line(handoff.goal), worked=worked, failed=failed, left=tuple(left))
    folder = journal_file(root, _FOLDER)
    with locked(root):
        file = folder / f"{stored.id}.json"
        _read(file)  # a newer version's file must not be overwritten
        write_atomically(file, msgspec.json.encode(stored))
        others = sorted(set(folder.glob("*.json")) - {file}, key=lambda other: -other.stat().st_mtime_ns)
        for old in others[MAX_KEPT - 1 :]:
            old.unlink()
    return stored


def list_handoffs(root: Path) -> list[Handoff]:
    """The newest first. A damaged file is set aside, and one from a newer version raises `UsageError`."""
    shared, folder = journal_file(root, _SHARED_FILE), journal_file(root, _FOLDER)
    if not (shared.exists() or folder.exists()):
        return []
    with locked(root):
        found = {each.session: each for each in map(_read, [shared, *sorted(folder.glob("*.json"))]) if each}
    return sorted(found.values(), key=lambda each: -each.at.timestamp())


def choose_handoff(handoffs: Sequence[Handoff], which: str) -> Handoff:
    """The one that `which` names: by its place in the list, its id, its session, or words of its goal."""
    which = which.strip()
    words = which.casefold().split()
    if which.isdecimal() and len(which) <= len(str(MAX_KEPT)):
        found = [each for place, each in enumerate(handoffs, 1) if place == int(which)]
    else:
        found = [each for each in handoffs if which in (each.id, each.session)]
        found = found or [each for each in handoffs if all(word in each.goal.casefold() for word in words)]
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(
            f"Several handoffs fit `{shorten(which, 60)}`. Give an id:\n" + "\n".join(map(headline, found))
        )
    raise UsageError(f"There is no handoff `{shorten(which, 60)}`. `groundwire handoff` lists them.")


def opening_handoff(handoffs: Sequence[Handoff], session: str) -> str:
    """For a context that nobody can be asked about: its own handoff, or else the newest and where the others are."""
    if own := next((each for each in handoffs if each.session == session), None):
        return describe_handoff(own)
    if not handoffs:
        return ""
    others = [f"- {headline(each)}" for each in handoffs[1 : 1 + _OTHERS_NAMED]]
    choice = "If the work at hand continues one of these instead, read it with `groundwire handoff ID`:"
    # The list comes first, since a context that is short of room loses the end.
    newest = describe_handoff(handoffs[0])
    return "\n".join([f"The newest handoff is below. {choice}", *others, "", newest]) if others else newest


def headline(handoff: Handoff) -> str:
    return f"{handoff.id}  {handoff.at.astimezone():%Y-%m-%d %H:%M}  {shorten(handoff.goal, 70) or '(no goal)'}"


def numbered(handoffs: Sequence[Handoff]) -> list[str]:
    return [f"{place}. {headline(each)}" for place, each in enumerate(handoffs, 1)]


def _read(file: Path) -> Handoff | None:
    try:
        content = file.read_bytes()
        if (version := msgspec.json.decode(content, type=_Versioned).version) > VERSION:
            raise NewerFormat(file, version)
        return msgspec.json.decode(content, type=Handoff)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        set_aside(Damaged(file, error))
        return None


def describe_handoff(handoff: Handoff) -> str:
    """Markdown for a person or a model. It is dated, since the tree may have moved on."""
    sections = {
        "What worked": [_described(outcome) for outcome in handoff.worked],
        "What failed": [_described(outcome) for outcome in handoff.failed],
        "What is left": list(handoff.left),
    }
    parts = [f"Handoff of {handoff.at:%Y-%m-%d %H:%M %Z}".strip(), handoff.goal and f"Goal: {handoff.goal}"]
    parts += ["\n- ".join([f"{title}:", *entries]) for title, entries in sections.items() if entries]
    return "\n\n".join(filter(None, parts))


def _described(outcome: Outcome) -> str:
    return f"{outcome.what} ({outcome.evidence})" if outcome.evidence else outcome.what


def build_handoff(events: Sequence[Event], left: Sequence[str] = ()) -> Handoff | None:
    """Only verdicts and exit codes count as evidence, never what a model said. The latest outcomes come first.

    `events` are oldest first, and `left` is what the caller knows to be open, such as a plan's stages. The result is
    None for a session in which nothing was asked or done, so that it does not come before a useful handoff.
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
    requests = [event.text for event in events if event.kind == "prompt" and not _ASKS_NOTHING.fullmatch(event.text)]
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
    return [f"Edited with no green verdict since: {in_short(paths, _NAMED_FILES)}"] if paths else []
