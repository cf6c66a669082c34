"""Read the JUnit XML of any runner, and find the file that each test lives in, which few runners say."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from msgspec.structs import replace

from groundwire.verdicts.evidence import Case, Outcome
from groundwire.verdicts.runners.registry import RUNNERS
from groundwire.verdicts.runners.runner import Runner

MAX_BYTES = 128_000_000
"""Bytes in a JUnit file."""
MAX_DEPTH = 100
"""Levels in a JUnit file."""
_SUITES = ("testsuites", "testsuite")
_RETRIES = ("flakyFailure", "flakyError")
_NOT_RUN = ("skipped", "notrun", "disabled", "pending")
# Some runners leave terminal colours in a failure's text, which XML forbids.
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Attributes that the gate writes itself.
_FOLDER, _SUITE, _ID, _WHOLE = (f"groundwire-{name}" for name in ("folder", "suite", "id", "whole-file"))
_DIALECTS = [runner.read_case for runner in RUNNERS if type(runner).read_case is not Runner.read_case]
_BEST_FIRST = {"passed": 0, "skipped": 1, "failed": 2}
_QUOTED = re.compile(r"""(["'`])(.+?)\1""")
_DEFINED = re.compile(r"\b(?:def|fn|func|fun|void)\s+(\w+)")


class BadResults(ValueError):
    """The message completes the sentence "The results file ..."."""


def parse(content: bytes) -> Element:
    if not content.strip():
        raise BadResults("is empty")
    if len(content) > MAX_BYTES:
        raise BadResults(f"is larger than {MAX_BYTES:,} bytes")
    if b"\0" not in content[:4]:  # UTF-16 is full of NUL bytes
        content = _COLOUR.sub(b"", content).translate(None, _CONTROLS).lstrip()
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_Builder()))
    except BadResults:
        raise
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadResults(f"is not well-formed XML ({error})") from None
    if root.tag not in _SUITES:
        raise BadResults(f"is not JUnit XML: it starts with <{root.tag}>")
    return root


class _Builder(ElementTree.TreeBuilder):
    """Drops namespaces, and refuses what could exhaust memory or the stack."""

    _depth = 0

    def doctype(self, *_: object) -> None:
        raise BadResults("declares a DOCTYPE, which JUnit XML never needs")

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise BadResults(f"nests deeper than {MAX_DEPTH} levels")
        return super().start(tag.rpartition("}")[2], attributes)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2])


def rewrite(root: Element, clean: Callable[[str], str]) -> None:
    """Pass every text through `clean`. Masking the file's bytes instead could break its markup."""
    for element in root.iter():
        if element.text and element.text.strip():
            element.text = clean(element.text)
        if element.tail and element.tail.strip():
            element.tail = clean(element.tail)
        element.attrib = {key: value if key == "time" else clean(value) for key, value in element.attrib.items()}


def rewrite_messages(root: Element, clean: Callable[[str], str]) -> None:
    """Pass what the tests said through `clean`. Their names stay, so that they compare between runs."""
    for element in root.iter():
        element.text = element.text and clean(element.text)
        element.attrib |= {key: clean(element.attrib[key]) for key in ("message", "value") if key in element.attrib}


def serialize(root: Element) -> bytes:
    return ElementTree.tostring(root, encoding="unicode").encode()


def withhold(root: Element, is_secret: Callable[[Case], bool]) -> None:
    """Keep only the name and outcome of each secret test, and none of the output that whole suites share."""
    for element, case in list(_cases(root)):
        if is_secret(case):
            for child in element:
                child.clear()
            element.attrib.pop("failure", None)
    for tag in ("system-out", "system-err"):
        for element in root.iter(tag):
            element.clear()


def cases_in(root: Element) -> list[Case]:
    """The tests of one file. Ids may repeat; `file` is whatever the runner said, if anything."""
    return [case for _, case in _cases(root)]


def document(cases: Iterable[Case]) -> Element:
    """JUnit that reads back as these cases, as far as JUnit can hold them."""
    root = Element("testsuite")
    for case in cases:
        said = {_ID: case.id, "name": case.name, "file": case.file, "time": f"{case.seconds:.3f}"}
        element = SubElement(root, "testcase", {key: printable(value) for key, value in said.items()})
        if case.whole_file:
            element.set(_WHOLE, "true")
        if case.outcome != "passed":
            SubElement(element, "failure" if case.outcome == "failed" else "skipped").text = printable(case.detail)
    return root


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def assign(root: Element, folder: str, number: int) -> None:
    """Say which suite the file came from, whatever it said of that itself."""
    for key, value in ((_FOLDER, folder), (_SUITE, number)):
        root.attrib.pop(key, None)
        if value:
            root.set(key, str(value))


def under(folder: str, name: str) -> str:
    return name if not folder or name.startswith(f"{folder}/") else f"{folder}/{name}"


def number_duplicates(cases: Iterable[Case]) -> tuple[Case, ...]:
    """Give each test an id of its own. Passing twins come first, so that ids compare as counts do, in any order."""
    cases = tuple(cases)
    if len({case.id for case in cases}) == len(cases):
        return cases
    twins = defaultdict(list)
    for case in cases:
        twins[case.id].append(case)
    return tuple(
        replace(case, id=f"{case.id} #{number}") if number > 1 else case
        for group in twins.values()
        for number, case in enumerate(sorted(group, key=lambda case: _BEST_FIRST[case.outcome]), 1)
    )


def _cases(root: Element) -> Iterator[tuple[Element, Case]]:
    folder, number = root.get(_FOLDER, ""), int(root.get(_SUITE, "0")) if root.get(_SUITE, "0").isdecimal() else 0
    for element, case in _walk(root, ()):
        yield element, replace(case, id=under(folder, case.id), suite=number) if folder or number else case


def _walk(suite: Element, names: tuple[str, ...]) -> Iterator[tuple[Element, Case]]:
    if suite.tag == "testsuite":
        names = (*names, suite.get("name", ""))
    for child in suite:
        if child.tag in _SUITES:
            yield from _walk(child, names)
        elif child.tag == "testcase":
            yield child, _case(child, names, suite.get("file", ""))
        elif child.tag in ("failure", "error"):  # the suite itself failed, as in a hook that runs before all tests
            name = "::".join(names) or suite.tag
            yield suite, Case(name, name, "failed", detail=_detail(child), whole_file=True)


def _case(element: Element, suites: tuple[str, ...], suite_file: str) -> Case:
    name, group = element.get("name", ""), element.get("classname", "")
    outcome: Outcome = "skipped" if element.get("status") in _NOT_RUN else "passed"
    details, retried = [], False
    for child in element:
        if child.tag in ("failure", "error"):
            details.append(_detail(child))
        elif child.tag == "skipped":
            outcome = "skipped"
        retried |= child.tag in _RETRIES
    case = Case(
        id=f"{group}::{name}" if group else name,
        name=name,
        outcome="failed" if details else outcome,
        file=element.get("file", suite_file),
        detail="\n".join(details),
        seconds=_seconds(element.get("time", "")),
        retried=retried,
    )
    if own := element.get(_ID):
        return replace(case, id=own, whole_file=_WHOLE in element.attrib)
    for correct in _DIALECTS:
        case = correct(case, element, suites)
    return case


def _detail(fault: Element) -> str:
    return (fault.text or "").strip() or fault.get("message", "")


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return seconds if math.isfinite(seconds) else 0


class FileFinder:
    """`sources` yields the path and text of each test file. It is called only if a test's id gives no file."""

    def __init__(
        self, paths: Collection[str], sources: Callable[[], Iterable[tuple[str, str]]], folders: Sequence[str] = ("",)
    ) -> None:
        self._paths = paths
        self._folders = folders
        self._sources = sources

    def file_of(self, case: Case) -> str:
        """The test's file, or "" if it cannot be told."""
        folder, group = self._folders[case.suite], case.id.partition("::")[0]
        names = (case.file, group, case.name)
        named = next((path for path in (*(under(folder, n) for n in names), *names) if path in self._paths), "")
        return named or self._by_module(group.removeprefix(f"{folder}/")) or self._by_name(case)

    def _by_module(self, dotted: str) -> str:
        """`a.b.C` is in `a/b/C.java`, or in `a/b.py`, under any source folder."""
        parts = dotted.partition("$")[0].split(".")
        for length in range(len(parts), min(1, len(parts) - 1), -1):
            if len(files := self._modules.get(".".join(parts[:length]), [])) == 1:
                return files[0]
        return ""

    def _by_name(self, case: Case) -> str:
        """The one file that spells out the test's name. Names of enclosing suites break a tie."""
        files: set[str] = set()
        for name in (case.name, *reversed(re.split(r"::| > |/", case.id))):
            holders = self._names.get(name.strip(), set())
            files = (files & holders or files) if files else holders
            if len(files) == 1:
                return min(files)
        return ""

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        modules = defaultdict(list)
        for path in self._paths:
            stem, _, suffix = path.rpartition(".")
            if suffix in ("py", "java", "kt", "scala", "groovy", "rb", "php", "cs"):
                parts = stem.split("/")
                for start in range(len(parts)):
                    modules[".".join(parts[start:])].append(path)
        return modules

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        names = defaultdict(set)
        for path, text in self._sources():
            for name in (*(quoted[1] for quoted in _QUOTED.findall(text)), *_DEFINED.findall(text)):
                names[name].add(path)
        return names
