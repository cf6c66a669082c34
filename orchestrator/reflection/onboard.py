"""Show what the memory found in a project, and draft notes from its other documents."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from groundwire.base.display import in_short, shorten
from groundwire.base.errors import Blocked, UsageError
from groundwire.base.globs import VENDORED
from groundwire.base.rule_files import is_rule_path
from groundwire.memory.notes.layout import origin_of
from groundwire.memory.writing.draft import Author, NoteDraft
from groundwire.orchestrator.models.models import Models
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.reflection.filing import Filed, Proposal, file_proposals, memory_diff, sole_writer
from groundwire.orchestrator.reflection.reader import reading, text_of, visible_files, why_no_model
from groundwire.orchestrator.reflection.survey import Survey, describe_survey, survey
from groundwire.orchestrator.runs.run import Listener
from groundwire.skills.brief import Brief
from groundwire.skills.builtin.mem_onboard import Extract, Extracts
from groundwire.skills.builtin.step_done import draft_of

_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc")
_NO_DECISIONS = re.compile(
    rf"(?:^|/)(?:\.|(?:{VENDORED}|fixtures|testdata|tests?|examples?|plans|openspec|locales?|i18n)/)"
    r"|(?:^|/)(?:change(?:log|s)|history|news|releases?|licen[cs]e|notice|authors|contributors|code.of.conduct)\b",
    re.I,
)
_LIKELY = re.compile(r"architect|design|decision|convention|contribut|internals|hacking|develop|rfc|style|gotcha", re.I)

SKILL = "mem-onboard"
MAX_CHARACTERS_UNASKED = 300_000
"""Characters of documents that `mem onboard` picks by itself."""

# Every onboarding counts as one run: reading a document again is no second source.
_RUN = "onboard"


class Passage(NamedTuple):
    path: str
    text: str


def likely_documents(paths: Iterable[str]) -> list[str]:
    """Prose files, those whose names promise decisions first. Rules already reach every skill as they are."""
    prose = [path for path in paths if _is_prose(path) and not (_NO_DECISIONS.search(path) or is_rule_path(path))]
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


class Onboarding(Struct, kw_only=True):
    """Of the documents, a model `read` some now, and some are still `unread`.

    `no_model` says why none was asked, and `stopped` why it did not get to the end.
    """

    found: Survey
    unread: list[str]
    read: list[str] = []
    notes: list[Filed] = []
    no_model: str = ""
    stopped: str = ""


def onboard(
    project: Project,
    paths: Sequence[Path] = (),
    *,
    drafts: bool = True,
    models: Models | None = None,
    listeners: Sequence[Listener] = (),
) -> Onboarding:
    """`paths` are the documents or folders to read. Without any, the likeliest that no note comes from yet are."""
    settings = project.require_consent() if drafts else project.settings
    models, files = models or Models(settings.models), visible_files(project)
    project.library.refresh()
    found = survey(project.library, files)
    documents = _named(project.root, paths, files) if paths else _new_documents(project, files, found.unlisted)
    result = Onboarding(found=found, unread=documents, no_model=why_no_model(models, SKILL) if drafts else "")
    passages = _passages(project, documents, bounded=not paths) if drafts and not result.no_model else []
    if passages:
        with sole_writer(project):
            try:
                _read(project, passages, result, models, listeners)
            except Blocked as error:
                result.stopped = str(error)
    return result


def _named(root: Path, paths: Sequence[Path], files: Sequence[str]) -> list[str]:
    documents = []
    for path in paths:
        under = documents_under(Path(os.path.relpath(path.resolve(), root)).as_posix(), files)
        if not (readable := [name for name in under if text_of(root, name).strip()]):
            raise UsageError(
                f"There is no document to read at {path}. Name a text file of the project, under 1 MB and neither "
                "ignored nor hidden, or a folder that holds Markdown."
            )
        documents += readable
    return list(dict.fromkeys(documents))


def _new_documents(project: Project, files: Sequence[str], unlisted: Sequence[str]) -> list[str]:
    """Records are adopted in place, listed yet or not, so they are never copied into notes."""
    sources = (*project.settings.memory.sources, *unlisted)
    used = {note.provenance.get("source") for note in project.library.notes()}
    new = (path for path in likely_documents(files) if path not in used and not origin_of(path, sources))
    return [path for path in new if text_of(project.root, path).strip()]


def _passages(project: Project, documents: Sequence[str], *, bounded: bool) -> list[Passage]:
    """Nobody who typed a bare command expects to pay for a whole documentation site."""
    passages, room = [], MAX_CHARACTERS_UNASKED
    for path in documents:
        text = text_of(project.root, path)
        if not bounded or len(text) <= room:
            passages.append(Passage(path, project.mask(text)))
            room -= len(text)
    return passages


def _read(
    project: Project, passages: Sequence[Passage], result: Onboarding, models: Models, listeners: Sequence[Listener]
) -> None:
    """Add each portion to `result` as soon as it is done."""

    with reading(project, SKILL, "Draft notes from the documents", models, listeners) as reader:
        while passages:
            portion, passages = next_portion(passages, reader.room)
            text = "\n\n".join(f'<document path="{path}">\n{text.strip()}\n</document>' for path, text in portion)
            extracts = reader.ask(Brief(title="What do these documents decide?", record=text), Extracts).notes
            proposals = [_proposal(draft_of(extract), extract, project.root) for extract in extracts]
            result.notes += file_proposals(project, proposals, listeners=[reader.emit])
            result.read += [path for path, _ in portion if not passages or path != passages[0].path]
            result.unread = [path for path in result.unread if path not in result.read]


def _proposal(draft: NoteDraft, extract: Extract, root: Path) -> Proposal:
    """`finish` has already checked that the source exists and holds the quote."""
    source = Path(os.path.relpath(root / extract.source, root)).as_posix()
    evidence = f'{source}: "{shorten(extract.quote, 300)}"'
    return Proposal(replace(draft, evidence=(evidence,)), Author("agent", source, _RUN))


def describe_onboarding(result: Onboarding) -> str:
    parts = [describe_survey(result.found)]
    if result.read:
        parts.append(f"Documents read: {_some(result.read)}")
    if result.unread:
        advice = result.no_model or "Name them to have a model read them: `groundwire mem onboard PATH...`."
        parts.append(f"Documents that notes could be drafted from: {_some(result.unread)}\n  {advice}")
    if result.stopped:
        parts.append(f"Stopped: {result.stopped}")
    if result.read or result.notes:
        parts.append(memory_diff(result.notes))
    return "\n\n".join(parts)


def _some(paths: Sequence[str]) -> str:
    return in_short(paths, 10)
