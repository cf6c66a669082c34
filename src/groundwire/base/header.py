"""Split a Markdown file into its YAML header and its body. Notes, plans, stories and skills all come through here.

On its own, python-frontmatter reads `00123` as 83 and `no` as false, expands aliases without bound, lets the last of
two equal keys win and trims the body. The handler below leaves it none of that.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from groundwire.base.errors import UsageError

if TYPE_CHECKING:
    from frontmatter.default_handlers import YAMLHandler

MAX_HEADER_CHARACTERS = 65_536
"""Characters in a file's header."""
MAX_DEPTH = 16
"""Levels in a file's header."""

_TOO_DEEP = f"the header nests deeper than {MAX_DEPTH} levels. Flatten it."
_ALIAS = "YAML aliases are not allowed. Write the value out, or quote it."
_OPENING = re.compile(r"\s*?^---[ \t]*\n", re.M)
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[ \t]*(?:\n|\Z)", re.M)
_KEY = re.compile(r"""^["']?(\w[\w .-]{0,80}?)["']?[ \t]*:""", re.M)


class Problem(Struct, frozen=True):
    """Something wrong with a file, at a line counted from 1. `field` names the header's key, if one is at fault."""

    path: str
    line: int
    message: str
    field: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class Split(NamedTuple):
    """Every scalar in `fields` is a string, and a null is an empty one. `body_line` counts from 1."""

    fields: dict[str, Any]
    body: str
    body_line: int
    problems: list[Problem]


class Span(NamedTuple):
    """Offsets in a file's text: the YAML lies between `start` and `end`, and the body begins at `body`."""

    start: int
    end: int
    body: int


class _Invalid(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


def header_span(text: str) -> Span | None:
    """Where the header is. Prose between two horizontal rules is not a header."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return None
    source = text[opening.end() : closing.start()]
    if source.strip() and not _KEY.search(source) and not re.match(r"\s*(\{|\w+:)", source):
        return None
    return Span(opening.end(), closing.start(), closing.end())


def split_header(text: str, name: str) -> Split:
    """Read `text`, whose lines end in line feeds.

    Invalid YAML is a problem, and the keys that can be read on their own are kept. Aliases, and a header past the
    limits of size and depth, raise `UsageError`.
    """
    span = header_span(text)
    if span is None:
        opening = _OPENING.match(text)
        if not opening or not _KEY.match(text, opening.end()):
            return Split({}, text, 1, [])
        message = "the header is never closed, so it was read as text. End it with a line of ---."
        return Split({}, text, 1, [Problem(name, opening[0].count("\n"), message)])
    source, first_line = text[span.start : span.end], text.count("\n", 0, span.start) + 1
    if len(source) > MAX_HEADER_CHARACTERS:
        raise UsageError(f"{name}: the header is over the limit of {MAX_HEADER_CHARACTERS:,} characters. Shorten it.")
    problems: list[Problem] = []
    try:
        fields = _load(source, name, first_line)
    except _Invalid as error:
        fields, problems = _salvage(source, name, first_line)
        problems = problems or [_problem(name, error, "")]
    return Split(fields, text[span.body :], text.count("\n", 0, span.body) + 1, problems)


def require_format(version: str, known: int, kind: str, name: str) -> None:
    """Refuse a file that a later version wrote."""
    if re.fullmatch(r"[0-9]{1,9}", version) and int(version) > known:
        raise UsageError(f"{name} is in {kind} format {version}, and this version reads {known}. Upgrade Groundwire.")


def key_blocks(source: str) -> Iterator[tuple[str, int, int]]:
    """Each top-level key of a header's YAML, with the offsets of its lines up to the next key."""
    keys = list(_KEY.finditer(source))
    ends = [key.start() for key in keys[1:]] + [len(source)]
    return ((key[1], key.start(), end) for key, end in zip(keys, ends, strict=False))


def _salvage(source: str, name: str, first_line: int) -> tuple[dict[str, Any], list[Problem]]:
    fields: dict[str, Any] = {}
    problems = []
    for key, start, end in key_blocks(source):
        block, line = source[start:end], first_line + source.count("\n", 0, start)
        if key in fields:
            problems.append(Problem(name, line, f"`{key}` is set twice, and the first was read. Remove one.", key))
            continue
        try:
            fields |= _load(re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), block), name, line)
        except _Invalid as error:
            problems.append(_problem(name, error, key))
            value = block.partition(":")[2].strip()
            if "\n" not in value and not value.startswith(("[", "{")):
                fields[key] = value
    return fields, problems


def _problem(name: str, error: _Invalid, key: str) -> Problem:
    subject = f"`{key}`" if key else "the header"
    advice = "Check the indentation, and quote a value that holds a colon or starts with a sign."
    return Problem(name, error.line, f"{subject} is not valid YAML ({error.cause}). {advice}", key)


def _load(source: str, name: str, first_line: int) -> dict[str, Any]:
    import frontmatter  # With PyYAML it takes about 20 ms, which a search on a fresh index never pays.
    import yaml

    try:
        return frontmatter.parse(f"---\n{source}---", handler=_handler())[0]
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "a control character"
        line = first_line + (min(mark.line, source.rstrip().count("\n")) if mark else 0)
        if cause == _ALIAS or "nesting depth" in cause:  # libyaml looks ahead, and can meet its own limit first.
            raise UsageError(f"{name}:{line}: {_ALIAS if cause == _ALIAS else _TOO_DEEP}") from None
        raise _Invalid(line, cause) from None


@cache
def _handler() -> "YAMLHandler":
    """It builds the fields from the parser's events, which show an alias or deep nesting before either costs much."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    def require(condition: object, cause: str, event: Any) -> None:
        if not condition:
            raise yaml.MarkedYAMLError(problem=cause, problem_mark=event.start_mark)

    def build(start: Any, next_event: Callable[[], Any], depth: int) -> Any:
        if type(start) is yaml.ScalarEvent:
            return "" if not start.style and start.value in ("null", "~") else start.value
        require(type(start) is not yaml.AliasEvent, _ALIAS, start)
        require(depth < MAX_DEPTH, "nesting depth", start)
        items = []
        while not isinstance(event := next_event(), yaml.CollectionEndEvent):
            items.append(build(event, next_event, depth + 1))
        if type(start) is yaml.SequenceStartEvent:
            return items
        require({str}.issuperset(map(type, items[::2])), "a key must be plain text", start)
        mapping = dict(zip(items[::2], items[1::2], strict=True))
        require(2 * len(mapping) == len(items), "a key is set twice", start)
        return mapping

    class Handler(YAMLHandler):
        def load(self, fm: str, **kwargs: object) -> Any:
            next_event = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(fm).get_event
            next_event()
            if type(next_event()) is yaml.StreamEndEvent:
                return None
            fields = build(start := next_event(), next_event, 0)
            require(not fields or isinstance(fields, dict), "expected `key: value` lines", start)
            next_event()
            require(type(end := next_event()) is yaml.StreamEndEvent, "a second document starts", end)
            return fields

    return Handler(fm_boundary=_CLOSING)
