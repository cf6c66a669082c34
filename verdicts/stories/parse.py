"""Read a story as people write one. A line that could be a step is never dropped in silence."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from msgspec.structs import replace

from groundwire.base.errors import UsageError
from groundwire.base.header import require_format, split_header
from groundwire.base.textfile import decode
from groundwire.verdicts.stories.outline import LABEL, Heading, Item, outline
from groundwire.verdicts.stories.phrases import in_prose, spelled_out
from groundwire.verdicts.stories.story import Scenario, Step, Story

FORMAT = 1
MAX_BYTES = 64_000
"""Bytes in a story."""
MAX_STEPS = 100
"""Steps in a path."""
MAX_SCENARIOS = 20
"""Paths in a story."""

_Section = Literal["preconditions", "steps", "results", "negative paths", "negative path", "other"]

_NUMBERING = r"(?i)^(?:step )?\d+[.):]? "
_NEGATIVE = r"(?:negative|error|unhappy|sad|failure|exception|alternat(?:e|ive)|edge) (?:path|case|scenario|test|flow)"
_SECTIONS: dict[_Section, str] = {
    "preconditions": r"pre-?conditions?|prerequisites?|set-?up|background|given",
    "steps": r"(?:test )?steps?|(?:main|happy) (?:path|flow|scenario)|scenario|when",
    "results": (
        r"expected(?: (?:results?|outcomes?|behaviou?r))?|results?|outcomes?|acceptance criteria|then"
        r"|expectations?|assertions?|verification|post-?conditions?"
    ),
    "negative paths": rf"{_NEGATIVE}s",
    "negative path": rf"{_NEGATIVE}(?: \d+)?",
}


@dataclass
class _Path:
    name: str
    line: int
    steps: list[Step] = field(default_factory=list)
    sections: set[_Section] = field(default_factory=set)


def parse_story(content: bytes, path: str) -> Story:
    """Raises `UsageError`, with the file and line, for a story that cannot be walked or that could not fail."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes. Split it into several stories.")
    header, body, body_line, _ = split_header(decode(content, path).text, path)
    require_format(str(header.get("format", "")), FORMAT, "story", path)
    reader = _Reader(path)
    for part in outline("\n" * (body_line - 1) + body, path):
        if isinstance(part, Heading):
            reader.heading(part)
        else:
            reader.item(part)
    return reader.story()


def _label(text: str) -> tuple[_Section, str]:
    """The section that a text such as "Negative path: no name" opens, and the rest of it."""
    name, *rest = re.split(r":(?:\*\*|__)?(?:\s+|$)|\s+[-–—]\s+", text, maxsplit=1)
    name = re.sub(r"^\d+[.)]? ", "", " ".join(name.strip("*_ ").lower().split()))
    for section, pattern in _SECTIONS.items():
        if re.fullmatch(pattern, name):
            return section, "".join(rest).strip()
    return "other", ""


class _Reader:
    def __init__(self, file: str) -> None:
        self._file = file
        self._title = ""
        self._preconditions: list[str] = []
        self._opening: list[Step] = []
        self._paths = [_Path("Main path", 1)]
        self._path = self._paths[0]
        self._section: _Section = "other"
        self._level = LABEL  # of the heading that opened the section
        self._negative_level = 0  # of the heading that opened the negative paths, while inside them

    def heading(self, heading: Heading) -> None:
        section, rest = _label(heading.text)
        if section in ("negative paths", "negative path"):
            self._negative_level = min(self._negative_level or LABEL, heading.level)
            self._section = section
            if section == "negative path":
                self._begin_path(rest or f"Negative path {len(self._paths)}", heading.line)
        elif section != "other":
            self._enter(section, heading)
        elif self._negative_level and (heading.level > self._negative_level or heading.level == LABEL):
            self._begin_path(heading.text, heading.line)
        elif heading.level > self._level and self._section != "other":
            if self._spelled_out(Item(re.sub(_NUMBERING, "", heading.text), heading.line)):
                raise self._error(heading.line, "this step is written as a heading. Make it an item of the list")
            return  # it only groups the steps of its section
        else:
            self._title = self._title or (heading.text if heading.level == 1 else "")
            self._section, self._negative_level = "other", 0
        self._level = heading.level

    def item(self, item: Item) -> None:
        section, rest = _label(item.text)
        if section != "other" and ":" in item.text:
            self._labelled(item, section, rest)
        elif self._section == "other":
            is_introduction = not (item.listed or self._paths[0].steps)
            if not is_introduction and any(self._spelled_out(inner) for inner in (item, *item.children)):
                raise self._error(item.line, "this step is in no section. Put it under a heading `## Steps`")
        elif item.block:
            raise self._error(item.line, "a table or code block cannot be walked. Write it as a list")
        elif self._section == "negative paths":
            self._listed_path(item)
        elif self._section == "preconditions":
            for inner in (item, *item.children):
                self._precondition(inner)
        else:
            self._path.steps += self._steps(item, is_result=self._section == "results")

    def story(self) -> Story:
        if len(self._paths) > MAX_SCENARIOS:
            raise self._error(self._paths[MAX_SCENARIOS].line, f"a story has at most {MAX_SCENARIOS} paths. Split it")
        scenarios = tuple(self._scenario(path) for path in self._paths)
        return Story(self._file, self._title or PurePosixPath(self._file).stem, tuple(self._preconditions), scenarios)

    def _enter(self, section: _Section, heading: Heading) -> None:
        main = self._paths[0]
        if heading.level <= self._negative_level and section not in main.sections:
            self._path, self._negative_level = main, 0
        elif self._section == "negative paths":
            self._begin_path(f"Negative path {len(self._paths)}", heading.line)
        if section == "preconditions" and self._path is not main:
            section = "steps"  # the seed command knows the story's preconditions only
        if self._path is main and section == "steps" and not main.steps:
            main.line = heading.line
        self._path.sections.add(section)
        self._section = section

    def _labelled(self, item: Item, section: _Section, rest: str) -> None:
        """A label in a list, as in "Expected: ...", lasts for its own item. Elsewhere it is a heading."""
        before = self._section
        self.heading(Heading(item.text if section == "negative path" else item.text.split(":")[0], item.line, LABEL))
        own = [Item(rest, item.line)] if rest and section != "negative path" else []
        for inner in (*own, *item.children):
            self.item(inner)
        if before == "steps" and section == "results" and (own or item.children):
            self._section = before

    def _begin_path(self, name: str, line: int) -> None:
        self._path, self._section = _Path(name.strip("*_:. "), line), "steps"
        self._paths.append(self._path)

    def _listed_path(self, item: Item) -> None:
        """An item is a whole path: a name with its steps nested or after a colon, or one sentence."""
        if not item.listed:
            if self._spelled_out(item):
                raise self._error(item.line, "this step is in no path. Put a heading with the path's name above it")
            return
        name, colon, rest = item.text.partition(": ")
        inline = self._spelled_out(Item(rest, item.line)) if colon else []
        self._begin_path(name if inline else item.text, item.line)
        self._path.steps += inline or self._spelled_out(item)
        for child in item.children:
            self.item(child)
        self._path.steps = self._path.steps or [replace(in_prose(item.text, item.line), kind="prose action")]
        self._section = "negative paths"

    def _precondition(self, item: Item) -> None:
        if steps := self._spelled_out(item):
            self._opening += steps
        elif item.text.lower().strip(".") not in ("", "none", "n/a"):
            self._preconditions.append(item.text)

    def _steps(self, item: Item, *, is_result: bool) -> list[Step]:
        section, rest = _label(item.text)
        if section == "results" and rest:
            item, is_result = Item(rest, item.line, children=item.children), True
        nested = [step for child in item.children for step in self._steps(child, is_result=is_result)]
        if own := self._spelled_out(item, is_result=is_result):
            return own + nested
        if nested and item.text.endswith(":") and any(step.is_prose for step in nested):
            whole = f"{item.text} {'; '.join(child.text for child in item.children)}"
            return [in_prose(whole, item.line, is_result=is_result)]
        if not item.text or (nested and item.text.endswith(":")):
            return nested
        return [in_prose(item.text, item.line, is_result=is_result), *nested]

    def _spelled_out(self, item: Item, *, is_result: bool = False) -> list[Step]:
        try:
            return spelled_out(item.text, item.line, is_result=is_result)
        except ValueError as error:
            raise self._error(item.line, str(error)) from None

    def _scenario(self, path: _Path) -> Scenario:
        steps = (*self._opening, *path.steps)
        if not path.steps:
            raise self._error(path.line, f"`{path.name}` has no steps. List them under `## Steps`, or the path's name")
        if len(steps) > MAX_STEPS:
            raise self._error(steps[MAX_STEPS].line, f"a path has at most {MAX_STEPS} steps. Split the story")
        if all(step.kind == "action" for step in path.steps):
            remedy = 'Add a step such as `Expect text "Saved"`'
            raise self._error(path.line, f"`{path.name}` expects nothing, so it would prove nothing. {remedy}")
        return Scenario(path.name, steps, negative=path is not self._paths[0])

    def _error(self, line: int, cause: str) -> UsageError:
        return UsageError(f"{self._file}:{line}: {cause}.")
