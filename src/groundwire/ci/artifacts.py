"""The files of a run or a gate that are fit to upload, and its verdicts as JUnit XML."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from groundwire.base.display import one_line, shorten, visible
from groundwire.base.errors import UsageError
from groundwire.base.textfile import write_atomically

MARKER = ".groundwire-artifacts"

FileName = Literal[
    # A case for each stage, or for each finding of `validate`. A defect is a failure, and blocked is an error.
    "junit.xml",
    # A run's final report.
    "report.md",
    # The same report, as a page that stands alone.
    "report.html",
    # The text for a pull request.
    "pull-request.md",
    # The work of a stage that stopped, without binary files and with secrets masked.
    "uncommitted.patch",
    # Proposed changes to the specs.
    "specs.patch",
]

_OPTIONAL = ("uncommitted.patch", "specs.patch")  # An earlier call's would pass for this one's.

_TAGS = {"defect": "failure", "blocked": "error"}


def check_destination(folder: Path) -> None:
    """It will ignore itself in git, so it must hold nothing of the user's."""
    if folder.exists() and not (folder / MARKER).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"--artifacts {folder} is not an empty folder. Name a new one.")


def claim(folder: Path) -> None:
    """Mark the folder as ours, so that git ignores it and the same command may fill it again."""
    write_atomically(folder / MARKER, b"")
    write_atomically(folder / ".gitignore", b"*\n")


def gather(folder: Path, files: Mapping[FileName, bytes], copies: Mapping[str, Path]) -> None:
    """Write `files`, and copy the folders in `copies` without what concerns held-out tests."""
    claim(folder)
    for name in _OPTIONAL:
        (folder / name).unlink(missing_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name, source in copies.items():
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("*holdout*"), dirs_exist_ok=True)


class Case(NamedTuple):
    name: str
    verdict: str
    detail: str = ""


def junit_xml(title: str, cases: Sequence[Case]) -> bytes:
    """A defect is a failure, and a blocked case an error."""
    counts = {f"{tag}s": str(sum(case.verdict == verdict for case in cases)) for verdict, tag in _TAGS.items()}
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", {"name": one_line(title), "tests": str(len(cases)), **counts})
    for case in cases:
        element = SubElement(suite, "testcase", classname=one_line(title), name=one_line(case.name))
        if tag := _TAGS.get(case.verdict):
            SubElement(element, tag, message=shorten(case.detail, 200)).text = visible(case.detail)
    indent(suites)
    content: bytes = tostring(suites, encoding="utf-8", xml_declaration=True)
    return content
