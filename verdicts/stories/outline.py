"""A story's Markdown as a flat list of headings and items."""

import re
from dataclasses import dataclass, field

from groundwire.base.errors import UsageError
from groundwire.base.markdown import Line, find_comments, read_lines

LABEL = 7  # the level of a line in bold, which serves as a heading below all others
MAX_ITEM_CHARACTERS = 2_000
"""Characters in a step."""

_QUOTED = r'"[^"]*"|`[^`]*`|“[^“”]*”'
_BOLD = re.compile(r"(\*\*|__)([^*_]+)\1:?")
_BOX = re.compile(r"^\[[ xX]\]\s+")


@dataclass
class Heading:
    text: str
    line: int
    level: int


@dataclass
class Item:
    """A list item or a paragraph. `children` are all the items nested in it. A `block` is a table or fenced code."""

    text: str
    line: int
    indent: int = 0
    listed: bool = False
    block: bool = False
    children: list["Item"] = field(default_factory=list)


def outline(text: str, path: str) -> list[Heading | Item]:
    """Raises `UsageError` for a comment or code block that is left open, since it would hide the steps below it."""
    reader = _Reader()
    for line in read_lines(_without_comments(text, path).expandtabs(4)):
        item = reader.read(line)
        if len(item.text if item else line.text) > MAX_ITEM_CHARACTERS:
            raise UsageError(f"{path}:{line.number}: this is over {MAX_ITEM_CHARACTERS:,} characters. Split it.")
    if reader.in_fence:
        raise UsageError(f"{path}:{reader.parts[-1].line}: this code block is never closed. Close it.")
    return reader.parts


def _without_comments(text: str, path: str) -> str:
    for start, end, is_closed in reversed(find_comments(text, _QUOTED)):
        if not is_closed:
            line = text.count("\n", 0, start) + 1
            raise UsageError(f"{path}:{line}: this comment is never closed. End it with `-->`.")
        text = text[:start] + "\n" * text.count("\n", start, end) + text[end:]
    return text


class _Reader:
    def __init__(self) -> None:
        self.parts: list[Heading | Item] = []
        self.in_fence = False
        self._open: Item | None = None  # the item that the next line may continue
        self._last_number = 0

    def read(self, line: Line) -> Item | None:
        """Take one line, and return the item that it belongs to."""
        previous = self._open if line.number == self._last_number + 1 else None
        self._open, self._last_number = None, line.number
        self.in_fence = line.kind in ("fence", "code")
        if line.kind in ("code", "fence end", "rule") or re.fullmatch(r"\s*={3,}\s*", line.source):
            return None
        if line.kind == "fence" or line.source.lstrip().startswith("|"):
            self.parts.append(Item("", line.number, block=True))
        elif line.kind == "heading":
            self.parts.append(Heading(line.text.rstrip("# ").strip("*_: "), line.number, line.level))
        elif bold := _BOLD.fullmatch(line.source.rstrip()):
            self.parts.append(Heading(bold[2].strip(": "), line.number, LABEL))
        elif previous and _continues(previous, line):
            previous.text += f" {line.text}"
            self._open = previous
        elif line.kind == "underlined" and not line.indent:
            self.parts.append(Heading(line.text, line.number, line.level))
        else:
            self._open = self._add_item(line)
        return self._open

    def _add_item(self, line: Line) -> Item:
        listed = line.kind == "item"
        item = Item(_BOX.sub("", line.text) if listed else line.text, line.number, line.indent, listed)
        parent = self.parts[-1] if self.parts else None
        if isinstance(parent, Item) and parent.listed and item.indent >= parent.indent + 2:
            parent.children.append(item)
        else:
            self.parts.append(item)
        return item


def _continues(item: Item, line: Line) -> bool:
    """People who write no bullets give each step a line, so a wrapped line must look like one."""
    return line.kind != "item" and (line.indent > item.indent or (line.text[0].islower() and item.listed))
