"""Choose the documents to draft notes from, and cut them into portions that fit a model's window."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc")
_NO_DECISIONS = re.compile(
    r"(?:^|/)(?:\.|(?:vendor|third_party|fixtures|testdata|tests?|examples?|plans|openspec|locales?|i18n)/)"
    r"|(?:^|/)(?:change(?:log|s)|history|news|releases?|licen[cs]e|notice|authors|contributors|code.of.conduct)\b"
    r"|^(?:agents|claude|qwen)\.md$",  # These reach every skill as they are.
    re.I,
)
_LIKELY = re.compile(r"architect|design|decision|convention|contribut|internals|hacking|develop|rfc|style|gotcha", re.I)


class Passage(NamedTuple):
    path: str
    text: str


def likely_documents(paths: Iterable[str]) -> list[str]:
    """Prose files, those whose names promise decisions first."""
    prose = [path for path in paths if _is_prose(path) and not _NO_DECISIONS.search(path)]
    return sorted(prose, key=lambda path: (not _LIKELY.search(path), path.count("/"), path))


def documents_under(name: str, paths: Iterable[str]) -> list[str]:
    """The file that is named, of any kind, or the prose in the folder that is."""
    return [path for path in paths if path == name or (PurePosixPath(path).is_relative_to(name) and _is_prose(path))]


def next_portion(passages: Sequence[Passage], room: int) -> tuple[list[Passage], list[Passage]]:
    """The leading passages that fit in `room` bytes, and the rest. One that is too long alone is cut at a paragraph."""
    for count, passage in enumerate(passages):
        size = len(passage.text.encode())
        if size > room and count:
            return list(passages[:count]), list(passages[count:])
        if size > room:
            head = _head(passage.text, room)
            return [Passage(passage.path, head)], [Passage(passage.path, passage.text[len(head) :]), *passages[1:]]
        room -= size + len(passage.path.encode())
    return list(passages), []


def _head(text: str, room: int) -> str:
    most = text.encode()[:room].decode(errors="ignore") or text[0]
    edges = (most.rfind(mark) for mark in ("\n#", "\n\n", "\n"))
    return most[: next((edge for edge in edges if edge > len(most) // 2), len(most))]


def _is_prose(path: str) -> bool:
    in_docs = path.lower().endswith(".txt") and bool(re.match(r"docs?/(?!.*requirements)|readme", path, re.I))
    return in_docs or path.lower().endswith(_SUFFIXES) or PurePosixPath(path).name == "README"
