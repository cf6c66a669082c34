"""The headings, list items and boxes of a plan, with their exact places, and the remarks that name its lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from groundwire.base.display import in_short
from groundwire.base.errors import UsageError
from groundwire.base.markdown import BULLET, ITEM, Line, find_comments, read_lines

MAX_DEPTH = 12
"""Levels of lists in a plan."""
END_TICK = " [x]"
LEFT_OPEN = " (left open)"

_CODE_SPAN = r"`[^`]*+`"
_BOX = re.compile(r"\\?\[(?P<mark>\s{0,3}(?:[^\s\d\[\]\\]\ufe0f?\s{0,3})?)\\?\](?![(\[]\S)(?P<optional>\\?\*(?=\s))?")
_STRAY_BOX = re.compile(
    rf"^[\s>#]*+(?:{BULLET}\s*+)?[*_~]{{0,2}}(?:\[\s?[xX~-]?\s?\](?![(:])|[☐☑☒])|\|\s*+\[[ xX]\]"
    rf"|^{BULLET}\s*+\[(?i:xx|ok|wip|done|todo|skip\w*|blocked|in.progress|\d)\](?![(\[:])"
)
_HIDDEN_BOX = "a box inside a {} is not a task. Move it out if it should run."
_NEVER_CLOSED = "this {} is never closed, so it hides the boxes after it. Close it with {}."


class Remarks:
    def __init__(self, path: str) -> None:
        self.path = path
        self._lines_by_message: dict[str, list[int]] = {}

    def warn(self, line: int, message: str) -> None:
        self._lines_by_message.setdefault(message, []).append(line)

    def error(self, line: int, message: str) -> UsageError:
        return UsageError(f"{self.path}:{line}: {message}")

    @property
    def warnings(self) -> tuple[str, ...]:
        """In the order of the file. A warning that applies to several lines is given once."""
        found = sorted((sorted(set(lines)), message) for message, lines in self._lines_by_message.items())
        return tuple(f"{self.path}:{first}: {message}{_also(rest)}" for (first, *rest), message in found)


def _also(lines: list[int]) -> str:
    if not lines:
        return ""
    return f" Also on line{'s' * (len(lines) > 1)} {in_short(list(map(str, lines)), 5)}."


@dataclass(frozen=True)
class Box:
    """`mark` is what stands between the brackets, from `column` of the 1-based `line`.

    A stage with no box has one that is not `drawn`. Its mark is `END_TICK` or nothing.
    """

    line: int
    column: int
    mark: str
    optional: bool
    drawn: bool = True

    @property
    def done(self) -> bool:
        return self.mark.strip() in ("x", "X") or self.mark == END_TICK

    def mark_for(self, *, done: bool) -> str:
        return ("x" if done else " ") if self.drawn else END_TICK * done


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    text: str


@dataclass(eq=False)
class Item:
    """A list item, or a line of text inside one. It spans `line` to `last_line`; `code` is its fenced blocks.

    `left_open` is whether its line ends with `LEFT_OPEN`. `for_a_person` is set where its heading says so.
    """

    line: int
    last_line: int
    indent: int
    text: str
    headings: tuple[Heading, ...]
    box: Box | None = None
    children: list["Item"] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    left_open: bool = False
    for_a_person: bool = False

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class Outline:
    """`lines` are the file's, with the header and the comments blanked."""

    lines: list[str]
    headings: list[Heading] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)

    def tasks(self) -> list[Item]:
        """The items with a box that lie inside no other box."""
        return list(_outermost_boxes(self.items))


def _outermost_boxes(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        yield from [item] if item.box else _outermost_boxes(item.children)


def read_outline(lines: Sequence[str], body_line: int, remarks: Remarks) -> Outline:
    """Outline the lines from `body_line` on. Whatever looks like a box and is not read as one gets a warning."""
    text = _without_comments("\n" * (body_line - 1) + "\n".join(lines[body_line - 1 :]), remarks)
    builder = _Builder(Outline([line.rstrip() for line in text.split("\n")]), remarks)
    for line in read_lines(text):
        builder.take(line)
    builder.finish()
    return builder.outline


def without_left_open(text: str) -> tuple[str, bool]:
    return text.removesuffix(LEFT_OPEN), text.endswith(LEFT_OPEN)


def starts_with_box(line: str) -> bool:
    return bool((bullet := ITEM.match(line)) and _BOX.match(line, bullet.end()))


def _without_comments(text: str, remarks: Remarks) -> str:
    """Comments become spaces, so that columns stay where they are."""
    pieces, position, number = [], 0, 1
    for start, end, is_closed in find_comments(text, _CODE_SPAN):
        number += text.count("\n", position, start)
        inside = text[start:end].split("\n")
        for offset, line in enumerate(inside):
            if starts_with_box(line.removeprefix("<!--")):
                if not is_closed:
                    raise remarks.error(number, _NEVER_CLOSED.format("comment", "-->"))
                remarks.warn(number + offset, _HIDDEN_BOX.format("comment"))
        pieces += [text[position:start], "\n".join(" " * len(line) for line in inside)]
        position, number = end, number + len(inside) - 1
    return "".join(pieces) + text[position:]


class _Builder:
    def __init__(self, outline: Outline, remarks: Remarks) -> None:
        self.outline = outline
        self._remarks = remarks
        self._open_items: list[Item] = []
        self._headings: tuple[Heading, ...] = ()
        self._fence: Line | None = None
        self._last_fenced_box = 0

    def take(self, line: Line) -> None:
        if line.kind in ("fence", "code", "fence end"):
            self._fenced(line)
            return
        box = None
        if line.kind == "heading" or (line.kind == "underlined" and self._is_title(line)):
            self._add_heading(Heading(line.number, line.level, line.text))
        elif line.kind == "rule":
            self._open_items.clear()
        elif line.kind == "item":
            box = self._add_item(line)
        else:
            self._add_text(line)
        if not box and _STRAY_BOX.search(line.source):
            self._remarks.warn(line.number, "this is not read as a task. If it is one, write it as `- [ ] Title`.")

    def finish(self) -> None:
        if self._fence and self._last_fenced_box > self._fence.number:
            raise self._remarks.error(self._fence.number, _NEVER_CLOSED.format("code fence", self._fence.text))

    def _fenced(self, line: Line) -> None:
        if line.kind == "fence":
            self._fence = line
            self._close_items(line.indent + 1)
        elif line.kind == "fence end":
            self._fence = None
        else:
            if starts_with_box(line.source):
                self._last_fenced_box = line.number
                self._remarks.warn(line.number, _HIDDEN_BOX.format("code fence"))
            if self._open_items:
                self._open_items[-1].code.append(line.source)
        self._extend_items(line.number)

    def _is_title(self, line: Line) -> bool:
        """A rule after a paragraph or a task makes no heading of its last line."""
        return self._starts_paragraph(line) and line.source[0].isalnum()

    def _starts_paragraph(self, line: Line) -> bool:
        return line.number == 1 or not self.outline.lines[line.number - 2]

    def _add_heading(self, heading: Heading) -> None:
        self._headings = (*(above for above in self._headings if above.level < heading.level), heading)
        self.outline.headings.append(heading)
        self._open_items.clear()

    def _add_item(self, line: Line) -> Box | None:
        box, text = None, line.text
        if found := _BOX.match(line.source, len(line.source.rstrip()) - len(text)):
            box = Box(line.number, found.start("mark"), found["mark"], bool(found["optional"]))
            text = line.source[found.end() :].strip()
        text, left_open = without_left_open(text)
        self._add(Item(line.number, line.number, line.indent, text, self._headings, box, left_open=left_open))
        return box

    def _add_text(self, line: Line) -> None:
        if self._open_items and line.indent > self._open_items[0].indent:
            self._add(Item(line.number, line.number, line.indent, line.text, self._headings), holds_items=False)
        elif self._starts_paragraph(line):
            self._open_items.clear()
        elif self._open_items:  # Markdown lets a wrapped line go on at the margin.
            self._open_items[-1].children.append(Item(line.number, line.number, 0, line.text, self._headings))
            self._extend_items(line.number)

    def _add(self, item: Item, *, holds_items: bool = True) -> None:
        self._close_items(item.indent)
        if len(self._open_items) >= MAX_DEPTH:
            raise self._remarks.error(item.line, f"lists are nested more than {MAX_DEPTH} deep. Flatten them.")
        (self._open_items[-1].children if self._open_items else self.outline.items).append(item)
        self._extend_items(item.line)
        if holds_items or item.text.rstrip("*_").endswith(":"):
            self._open_items.append(item)

    def _close_items(self, indent: int) -> None:
        """Two columns make a child. One stray space before a box does not."""
        while self._open_items and indent < self._open_items[-1].indent + 2:
            self._open_items.pop()

    def _extend_items(self, number: int) -> None:
        for item in self._open_items:
            item.last_line = number
