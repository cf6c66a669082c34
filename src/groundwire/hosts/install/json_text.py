"""Edit JSON as text, so that comments, order and layout stay. Removing what was added gives the old text back.

The `json` module keeps none of that. Of the libraries that do, jsonc-edit needs Node, jsonc-document needs Python 3.12,
and json-five calls its editing API unstable.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

MAX_DEPTH = 64

Route = Sequence[str | int]

_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[-+.\w]+')
_CLOSERS = {"{": "}", "[": "]"}


class JsonError(ValueError):
    def __init__(self, text: str, position: int, cause: str) -> None:
        super().__init__(cause)
        self.line = text.count("\n", 0, position) + 1


@dataclass
class _Node:
    """`lead` is where its key begins, if it has one. `comma` is the place of the comma after it."""

    lead: int
    start: int
    end: int
    value: Any
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    comma: int | None = None


class JsonText:
    """Comments and trailing commas are read. Anything else that is not JSON raises `JsonError`."""

    def __init__(self, text: str) -> None:
        self._load(text)
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = indented[1] if indented else "  "

    @property
    def value(self) -> Any:
        return self._root.value

    def append(self, route: Route, value: Any, key: str | None = None) -> None:
        """Add a last member to the object at `route`, or with no `key` a last element to the array."""
        text, parent = self.text, self._find(route)
        last = next(reversed(parent.children.values()), None)
        place = len(text[: parent.end - 1].rstrip())
        label = "" if key is None else f"{json.dumps(key)}: "
        scope = parent if last or "\n" in text[parent.start : parent.end] else self._root
        if scope.children and "\n" not in text[scope.start : scope.end]:
            item = (" " if last else "") + label + json.dumps(value, ensure_ascii=False)
        else:
            outer = self._margin(parent.start)
            on_own_line = last and "\n" in text[parent.start : last.lead]
            margin = self._margin(last.lead) if last and on_own_line else outer + self._step
            item = f"\n{label}{json.dumps(value, indent=self._step, ensure_ascii=False)}".replace("\n", f"\n{margin}")
            item += "" if last or "\n" in text[place : parent.end] else f"\n{outer}"
        if last is None:
            self._load(text[:place] + item + text[place:])
        elif last.comma is None:
            self._load(f"{text[: last.end]},{text[last.end : place]}{item}{text[place:]}")
        else:
            self._load(f"{text[:place]}{item},{text[place:]}")

    def replace(self, route: Route, value: Any) -> None:
        node = self._find(route)
        if node.value != value:
            self._load(self.text[: node.start] + json.dumps(value, ensure_ascii=False) + self.text[node.end :])

    def remove(self, route: Route) -> None:
        text, parent, node = self.text, self._find(route[:-1]), self._find(route)
        start = len(text[: node.lead].rstrip())
        rest = text[node.end :] if node.comma is None else text[node.end : node.comma] + text[node.comma + 1 :]
        if "\n" in text[start : node.lead] and not re.match(r"[ \t]*\n", rest):
            start = node.lead  # What follows must not join a comment on the line above.
        before = text[:start]
        others = [child for child in parent.children.values() if child is not node]
        if others and node.comma is None and (comma := others[-1].comma) is not None:
            before = before[:comma] + before[comma + 1 :]
        if not others and not before[parent.start + 1 :].strip() and rest.lstrip()[0] in "]}":
            before, rest = before.rstrip(), rest.lstrip()
        self._load(before + rest)

    def prune(self, route: Route, keep: Collection[Route]) -> None:
        """Remove a value, and with it each container that it alone filled, up to the root or one in `keep`."""
        while len(route) > 1 and len(self._find(route[:-1]).children) == 1 and list(route[:-1]) not in keep:
            route = route[:-1]
        self.remove(route)

    def _find(self, route: Route) -> _Node:
        node = self._root
        for step in route:
            node = node.children[step]
        return node

    def _margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _load(self, text: str) -> None:
        self.text, self._root = text, _parse(text, _skip(text, 0), 0)
        if (end := _skip(text, self._root.end)) < len(text):
            raise JsonError(text, end, "there is more text after the value")


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _parse(text: str, start: int, depth: int) -> _Node:
    if depth > MAX_DEPTH:
        raise JsonError(text, start, f"values nest more than {MAX_DEPTH} deep")
    if text[start : start + 1] in _CLOSERS:
        return _parse_container(text, start, depth)
    found = _SCALAR.match(text, start)
    token = found[0] if found else ""
    try:
        return _Node(start, start, start + len(token), json.loads(token))
    except ValueError:
        raise JsonError(text, start, "a value was expected") from None


def _parse_container(text: str, start: int, depth: int) -> _Node:
    closer, position = _CLOSERS[text[start]], _skip(text, start + 1)
    children: dict[str | int, _Node] = {}
    while not text.startswith(closer, position):
        key, value_start = _parse_key(text, position) if closer == "}" else (len(children), position)
        if key in children:
            raise JsonError(text, position, f'the key "{key}" is there twice')
        child = children[key] = _parse(text, value_start, depth + 1)
        child.lead, position = position, _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        elif not text.startswith(closer, position):
            raise JsonError(text, position, f"a comma or {closer} was expected")
    values = {key: child.value for key, child in children.items()}
    return _Node(start, start, position + 1, values if closer == "}" else list(values.values()), children)


def _parse_key(text: str, start: int) -> tuple[str, int]:
    """The key, and where its value begins."""
    if not text.startswith('"', start):
        raise JsonError(text, start, "a key in double quotes was expected")
    key = _parse(text, start, 0)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise JsonError(text, colon, "a colon was expected")
    return key.value, _skip(text, colon + 1)
