"""Fill templates. Whatever a template prints is escaped, and its control characters are spelt out."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from groundwire.base.display import shorten, visible
from groundwire.memory.notes.markdown import without_blocks
from groundwire.memory.notes.note import Note
from groundwire.orchestrator.runs.budget import duration
from groundwire.panel.replies import address, note_address, with_query
from groundwire.panel.stops import cause_of

STATIC = Path(__file__).with_name("static")

_SPAN = re.compile(r"`([^`\n]+)`|\[\[([^\[\]\n]{1,300})\]\]")

_LENGTH = 200
_MARKUP = re.compile(r"^[ \t]*(?:#+ .*|[-*+>|] |\d+\. )|\*\*|`|\[\[|\]\]|!?\[(?=[^\[\]]*\]\()|\]\([^()]*\)", re.M)

MAX_LINES = 2_000
"""Lines of a diff that the panel shows."""

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_KINDS = {"+": "added", "-": "removed"}


def render(template: str, values: Mapping[str, object]) -> bytes:
    return _environment().get_template(template).render(values).encode(errors="replace")


def spans(text: str, linked: bool = True) -> Markup:
    """A message as text, with only its `code` set off and its [[notes]] linked."""
    text, parts, reached = visible(text), [], 0
    for found in _SPAN.finditer(text):
        code, note = found.groups()
        if note and linked:
            span = Markup('<a href="{}">{}</a>').format(note_address(note), note)
        else:
            span = Markup("<code>{}</code>").format(code or note)
        parts += [escape(text[reached : found.start()]), span]
        reached = found.end()
    return Markup().join([*parts, escape(text[reached:])])


def _counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC).astimezone():%Y-%m-%d %H:%M %Z}" if seconds else ""


def _printable(value: object) -> object:
    """A form's field must come back as it went out, so templates print it through `|e`, which this leaves alone."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(address=address, note_address=note_address, with_query=with_query)
    environment.filters.update(
        cause=cause_of,
        counted=_counted,
        diff_lines=diff_lines,
        duration=duration,
        gist=gist,
        moment=_moment,
        number="{:,}".format,
        shorten=shorten,
        spans=spans,
        words=lambda name: name.replace("_", " ").replace("-", " "),
    )
    return environment


def gist(note: Note) -> str:
    opening = (note.decision or note.body)[: _LENGTH * 8]
    return shorten(_MARKUP.sub("", without_blocks(opening)), _LENGTH)


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind: file, hunk, added, removed or context. Inside a hunk, `--- x` is a removed line."""
    lines = diff.replace("\r\n", "\n").removesuffix("\n").split("\n")
    left = 0
    for line in lines[:MAX_LINES]:
        if hunk := _HUNK.match(line):
            left = int(hunk[1] or 1) + int(hunk[2] or 1)
            yield "hunk", line
        elif left > 0 or line.startswith("\\"):
            left -= {"+": 1, "-": 1, "\\": 0}.get(line[:1], 2)
            yield _KINDS.get(line[:1], "context"), line
        elif not line.startswith("index "):
            yield "file", line
    if len(lines) > MAX_LINES:
        yield "hunk", f"… and {len(lines) - MAX_LINES:,} more lines"
