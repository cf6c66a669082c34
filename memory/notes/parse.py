"""Read one Markdown file as a note: Groundwire's own, MADR, adr-tools, basic-memory or bare Markdown."""

import re
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

from msgspec.structs import replace

from groundwire.base.errors import UsageError
from groundwire.base.header import Problem, require_format, split_header
from groundwire.base.textfile import decode
from groundwire.memory.notes import fields as read
from groundwire.memory.notes.amendments import read_amendments
from groundwire.memory.notes.dates import parse_date
from groundwire.memory.notes.fields import Fields, word_key
from groundwire.memory.notes.layout import OVERLAYS, TYPE_FOLDERS
from groundwire.memory.notes.markdown import find_mentions, split_sections, without_blocks, without_colours
from groundwire.memory.notes.note import (
    FORMAT,
    Hook,
    Link,
    Note,
    NoteType,
    Origin,
    Section,
    Status,
    TaskFields,
    reference_keys,
)
from groundwire.memory.notes.roles import read_roles, role_of
from groundwire.memory.notes.status import PARTIAL, Standing, read_standing, retirement_in

MAX_NOTE_BYTES = 1_000_000
"""Bytes in a note's file."""

_TYPES: dict[str, NoteType] = {**{name: name for name in TYPE_FOLDERS}, "adr": "decision"}
_FOLDER_TYPES = {folder: name for name, folder in TYPE_FOLDERS.items()}
_TEMPLATE = re.compile(r"_?(?:(?:m?adr|decision|record|0+|n{3,}|x{3,})[-_ ])*template(?:[-_](?:bare|minimal))*")
_NUMBERING = re.compile(r"^(?:ADR[-_ ]?\d+\s*[:.–—-]?|\d{1,4}\.)\s+(?=\S)", re.I)
_RECORD_NUMBER = re.compile(r"(?!\d{4}-\d\d-\d\d)(?:ADR[-_ #]{0,2})?0*(\d{1,5})(?!\d)", re.I)
_REVIEW = re.compile(r"\b(?:review|critique|assessment|evaluation|debate log) ?(?:[:—–]|- |of\b|$)", re.I)
_FINDINGS = re.compile(r"\b(?:verdict|findings|recommendations?|executive summary|sign-off)\b", re.I)
_SECTION_NAME = re.compile(r"status|context(?: and problem statement)?|decision|статус|контекст|状态|背景", re.I)
_DATE_LINE = re.compile(r"\n[ *_|#-]*(?i:date|дата|日期)[*_ ]*[:：|\n][\s*_]*(.+)")
_RELATION = re.compile(r'^[ \t]*[-*+] "?(\w[\w -]{0,30}?)"?:{0,2} \[\[([^\]|#\n]+)', re.M)
_OBSERVATION = re.compile(r"^[ \t]*[-*+] \[\w{2,}\] (.*#.*)", re.M)

_RELATIONS = ("links", "superseded_by", "amends", "amended_by", "mentions", "contradicts")
_ADDED = ("tags", "aliases", "anchors", "checks", "sections", *_RELATIONS)
# A record may lie outside the project, but its overlay must not.
_STAND_INS = {"..": "_parent_", "": "_root_"}
_TEXTS = ("body", "decision", "rejected", "invariants", "pitfalls")


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def parse_note(content: bytes, path: str, origin: Origin) -> tuple[Note, list[Problem]]:
    """The note, and what is wrong with it. Raises `UsageError` only past a limit, for non-text or a newer format."""
    if len(content) > MAX_NOTE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_NOTE_BYTES:,} bytes for a note. Split it.")
    text = without_colours(decode(content, path).text)
    raw, body, body_line, problems = split_header(text, path)
    fields = Fields(raw)
    if origin == "vault":
        require_format(fields.text("format"), FORMAT, "note", path)
        fields.find_misspellings()
    prose = without_blocks(body)
    sections = split_sections(body, prose, body_line)
    stem = path.rpartition("/")[2].rpartition(".")[0]
    title = _title(fields, sections, origin) or stem
    kind = _type(fields, path, stem, origin, is_review=origin == "adopted" and _is_review(title, sections))
    is_task_state = kind == "task" and word_key(fields.text("status")) in read.TASK_STATES
    standing = read_standing("active" if is_task_state else fields.text("status"), sections, path)
    amendments = read_amendments(fields, list(raw), sections, prose, path)
    named = _targets(fields, "superseded_by", path) + standing.superseded_by
    is_in_part = origin != "vault" and standing.status == "active" and PARTIAL.search(fields.text("status"))
    successors = _without(named, named if is_in_part and not amendments.in_part else amendments.in_part)
    links = _links(fields, prose, standing, path)
    replaced = _without([link.target for link in links if link.type == "supersedes"], amendments.in_part)
    status = _status(fields, standing, successors)
    created = fields.date("created_at", "created", "date") or _date_in(prose)
    note = Note(
        id=fields.text("id") or stem,
        path=path,
        title=title,
        digest=digest_of(content),
        origin=origin,
        type=kind,
        status=_record_status(status, stem, title, successors) if origin == "adopted" else status,
        stated_status=standing.stated,
        verification=fields.one("verification", read.as_choice(read.VERIFICATIONS), "single-source"),
        created_at=created,
        updated_at=fields.date("updated_at", "updated", "modified") or created,
        expires=fields.date("expires"),
        tags=_tags(fields, prose),
        aliases=tuple(name for key in ("aliases", "alias", "permalink") for name in fields.many(key, read.as_text)),
        anchors=fields.many("anchors", read.as_anchor) + fields.many("anchor", read.as_anchor),
        links=tuple(link for link in links if link.type != "supersedes" or link.target in replaced),
        superseded_by=successors,
        amends=_without(amendments.amends, replaced),
        amended_by=_without(amendments.amended_by + named, successors),
        mentions=find_mentions(prose, path, body_line),
        merge_into=fields.one("merge_into", read.as_target, ""),
        contradicts=fields.many("contradicts", read.as_target),
        demoted=fields.text("demoted"),
        task=_task(fields, standing) if kind == "task" else None,
        provenance=fields.one("provenance", read.as_provenance, {}),
        hook=fields.one("hook", read.as_hook, Hook()),
        checks=fields.many("checks", read.as_check) + fields.many("check", read.as_check),
        body=body.strip("\n"),
        sections=sections,
        **read_roles(title, sections)._asdict(),
    )
    if (conflict := f"\n{prose}".find("\n<<<<<<< ")) >= 0:
        line = body_line + prose.count("\n", 0, conflict)
        problems.append(Problem(path, line, "It holds a merge conflict, so both sides are read. Resolve it."))
    header = text[: len(text) - len(body)]
    problems += [Problem(path, line, cause, "checks") for line, cause in read.stray_checks(header, prose, body_line)]
    # Other tools use the same keys in their own way, so outside the vault only a broken guard is worth a warning.
    faults = [(key, cause) for key, cause in fields.faults if origin == "vault" or key in (*read.GUARDS, "check")]
    return note, problems + [Problem(path, _line_of(key, text), f"`{key}`: {cause}.", key) for key, cause in faults]


def _without(references: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    """`ADR-7`, `0007` and `adr/0007-queues.md` name one record."""

    def identity(reference: str) -> str:
        number = _RECORD_NUMBER.match(reference.rpartition("/")[2])
        return number[1] if number else "".join(reference_keys(reference)[-1:])

    if not references:
        return ()
    taken = set(map(identity, others))
    return tuple(reference for reference in dict.fromkeys(references) if identity(reference) not in taken)


def _title(fields: Fields, sections: Sequence[Section], origin: Origin) -> str:
    heading = next((section.heading for section in sections if section.heading), "")
    if origin == "adopted" and _SECTION_NAME.fullmatch(heading):  # The record has no title, only sections.
        heading = ""
    if origin == "adopted" and (named := next((s for s in sections[:3] if s.heading.lower() == "title"), None)):
        heading = without_blocks(named.text).strip().partition("\n")[0].strip("* ") or heading
    return _NUMBERING.sub("", fields.text("title") or " ".join(heading.split()))


def _is_review(title: str, sections: Sequence[Section]) -> bool:
    """Reviews are often filed beside the records. Like a table of contents, they can be searched and bind nobody."""
    if not _REVIEW.search(title) or any(role_of(each.heading) == "decision" for each in sections if each.level <= 2):
        return False
    return any(_FINDINGS.search(section.heading) for section in sections[1:])


def _type(fields: Fields, path: str, stem: str, origin: Origin, *, is_review: bool) -> NoteType:
    default: NoteType
    if origin == "vault":
        default = _FOLDER_TYPES.get(path.partition("/")[2].partition("/")[0], "note")
    elif origin == "spec":
        default = "context"
    elif stem.lower() in ("readme", "index", "_index", "toc") or _TEMPLATE.fullmatch(stem.lower()):
        return "index"
    elif is_review:
        default = "index"
    else:
        default = "note" if "permalink" in fields else "decision"
    return fields.one("type", read.as_choice(_TYPES), default)


def _status(fields: Fields, standing: Standing, successors: Sequence[str]) -> Status:
    """A status that is not understood leaves the note active, so that a typo never switches its checks off."""
    stated = fields.text("status")
    if stated and standing.status is None and word_key(stated) not in read.TASK_STATES:
        fields.faults.append(("status", f"`{stated}` is not active, draft, archived, deprecated or superseded"))
    return standing.status or ("superseded" if successors else "active")


def _record_status(stated: Status, stem: str, title: str, successors: Sequence[str]) -> Status:
    """People retire a record by marking its title or naming its successor, and leave its status as it was."""
    if _TEMPLATE.fullmatch(stem.lower()):
        return "archived"
    if stated != "active":
        return stated
    return "superseded" if successors else retirement_in(title) or stated


def _date_in(prose: str) -> str:
    if line := _DATE_LINE.search(f"\n{prose[:1500]}"):
        with suppress(ValueError):
            return parse_date(line[1][:40])
    return ""


def _tags(fields: Fields, prose: str) -> tuple[str, ...]:
    tags = [*fields.many("tags", read.as_text), *fields.many("topics", read.as_text)]
    if "] " in prose:
        tags += [tag for line in _OBSERVATION.findall(prose) for tag in re.findall(r"\s#([^\W\d][\w/-]*)", line)]
    return tuple(dict.fromkeys(tag.lstrip("#") for tag in tags))


def _links(fields: Fields, prose: str, standing: Standing, path: str) -> tuple[Link, ...]:
    links = [*fields.many("links", read.as_link, read.one_link_each), *standing.links]
    for key, kind in read.LINK_TYPES.items():
        if key in fields:
            links += [Link(kind, target) for target in _targets(fields, key, path)]
    if "[[" in prose:
        relations = ((read.LINK_TYPES.get(word_key(word)), target) for word, target in _RELATION.findall(prose))
        links += [Link(kind, target.strip()) for kind, target in relations if kind]
    return tuple(dict.fromkeys(links))


def _targets(fields: Fields, key: str, path: str) -> tuple[str, ...]:
    """A Markdown link or a relative path is read as it would be in the text."""
    targets = []
    for name in fields.targets(key):
        link = f"[]({name})" if name.startswith(("./", "../")) else name
        mentions = find_mentions(link, path) if "](" in link else ()
        targets.append(mentions[-1].target if mentions else name)
    return tuple(targets)


def _task(fields: Fields, standing: Standing) -> TaskFields:
    """A task that a person typed may keep its state under `status`, in the header or in the text."""
    state = read.TASK_STATES.get(word_key(fields.text("status") or standing.stated), "open")
    return TaskFields(
        fields.one("state", read.as_choice(read.TASK_STATES), state),
        fields.one("priority", read.as_choice(read.PRIORITIES), "normal"),
        fields.text("owner"),
        fields.text("next_action"),
    )


def _line_of(key: str, text: str) -> int:
    lines = enumerate(text.split("\n"), 1)
    return next((number for number, line in lines if word_key(line.partition(":")[0]) == key), 1)


# An overlay holds what a person adds to an adopted record, so that the record is never rewritten.
def overlay_path(record_path: str) -> str:
    """An overlay mirrors its record's path, so neither needs a lookup to find the other."""
    return "/".join([OVERLAYS, *(_STAND_INS.get(part, part) for part in record_path.split("/"))])


def record_path(path: str) -> str | None:
    """The record that the overlay at `path` belongs to, or None if `path` is not an overlay."""
    if not path.startswith(f"{OVERLAYS}/"):
        return None
    meant = {stand_in: part for part, stand_in in _STAND_INS.items()}
    return "/".join(meant.get(part, part) for part in path.removeprefix(f"{OVERLAYS}/").split("/"))


def lay_over(record: Note, overlay_content: bytes) -> tuple[Note, list[Problem]]:
    """The record with its overlay: lists and text are added, and a status, verification, hook or expiry replaces."""
    overlay, problems = parse_note(overlay_content, overlay_path(record.path), "vault")
    lists = {name: tuple(dict.fromkeys(getattr(record, name) + getattr(overlay, name))) for name in _ADDED}
    texts = {name: "\n\n".join(filter(None, (getattr(record, name), getattr(overlay, name)))) for name in _TEXTS}
    merged = replace(
        record,
        digest=digest_of((record.digest + overlay.digest).encode()),
        status=overlay.status if overlay.stated_status or overlay.retired else record.status,
        stated_status=overlay.stated_status or record.stated_status,
        verification=record.verification if overlay.verification == "single-source" else overlay.verification,
        updated_at=max(record.updated_at, overlay.updated_at),
        expires=overlay.expires or record.expires,
        hook=record.hook if overlay.hook == Hook() else overlay.hook,
        provenance=record.provenance | overlay.provenance,
        demoted=overlay.demoted or record.demoted,
        remarks=overlay.body,
        **lists,
        **texts,
    )
    return merged, problems
