"""Read a record's status and supersession from wherever it keeps them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from groundwire.memory.notes.fields import NOTHING
from groundwire.memory.notes.markdown import find_mentions, without_blocks
from groundwire.memory.notes.note import Link, Section, Status

_SUPERSEDED = r"super[sc]eded|replaced|obsoleted|замен[её]н\w*|замінен\w*|已?被.{0,120}?(?:取代|替代)|已取代|已替代"
_FORWARD = r"super[sc]edes|replaces|заменяет|замінює"
_WORDS: dict[Status, str] = {
    "superseded": _SUPERSEDED,
    "deprecated": r"deprecated|obsolete|outdated|устарел\w*|застаріл\w*|已?弃用|已?废弃",
    "archived": r"archived|rejected|withdrawn|abandoned|declined|retired|cancell?ed|reverted|not accepted|inactive"
    r"|отвергнут\w*|не ?принят\w*|не ?прийнят\w*"
    r"|отклон\w+|отмен\w+|(?:в )?архив\w*|відхил\w+|скасов\w+|(?:в )?архів\w*|已?拒绝|已?否决|已?归档|已?撤回",
    "draft": r"draft|propos\w+|pending|(?:under|in) (?:review|discussion)|undecided|deferred|postponed|wip|rfc"
    r"|not (?:yet )?(?:accepted|approved|adopted|decided)|на рассмотрении|на розгляді"
    r"|черновик|предлож\w+|чернетка|запропон\w+|草稿|草案|已?提议|提案",
    "active": r"active|accepted|approved|adopted|implemented|decided|final|done|current|amended"
    r"|принят\w*|актив\w+|действу\w+|прийнят\w*|ухвален\w*|чинн\w+|已?接受|已?采纳|已?通过|生效",
}
_STATUS = re.compile(
    "|".join(rf"(?P<{status}>(?<![a-z])(?:{words})(?![a-z]))" for status, words in _WORDS.items()), re.I
)
PARTIAL = re.compile(
    r"partial|partly|in[-_ ]?parts?(?![a-z])|\bparts? of\b|\bpart[-_ ](?=super)|provisionally|mostly|largely"
    r"|частичн|частков|部分",
    re.I,
)
_LABEL = r"(?:(?:decision |adr |current )?status|статус|состояние|стан|状态)"
_STATUS_HEADING = re.compile(rf"[\W\d]*{_LABEL}(?:\W+{_LABEL})?\W*?(?:[:：]\s*(.*))?", re.I)
# The label opens a line, or follows another field on it.
_STATUS_LINE = re.compile(
    rf"(?:^(?:[^\w\n]|_)*+|[|·•][ *_]*+(?={_LABEL}[*_]*[:：])){_LABEL}[*_ \t]*+(?:[:：|=–—][*_ \t]*+\n*|\n+)"
    r"((?:.* by\n)?.+)",
    re.I | re.M,
)
_FACTS_HEADING = re.compile(r"[\W\d]*(?:meta(?:data)?|document (?:info\w*|control)|метаданные|метадані|元数据)", re.I)
_TABLE_HEAD = re.compile(r"\|.*\n[-|: ]+\n")
# Struck words, emoji codes and the addresses of links.
_DECORATION = re.compile(r"~~[^~]*~~|:[a-z_]+:|(?<=\])\([^()]*\)")
_STATUS_COLUMN = re.compile(rf"^(\|(?:[^|\n]*\|)*?)[ *]*{_LABEL}[ *]*\|.*\n[-|: ]+\n(\|.*)", re.I | re.M)
_RELATION_LINE = re.compile(r"^[ \t>*_|+-]*(?:super[sc]ede[sd]|replace[sd])[ *_-]*(?:by)?[ *_]*[:|\[].*", re.I | re.M)
_BARE_NAME = r"(?:[\w.-]{1,80}/){0,8}(?:adr[-_]?)?\d[\w.-]{0,200}\.md\b|0\d{2,4}\b(?:-[a-z][\w-]*)?"
REFERENCE = rf"(?:\[\[[^\[\]]+\]\]|\[[^\[\]]+\]\([^()]+\)|{_BARE_NAME}|\[?ADR[-_ #]{{0,2}}\d+\]?)"
_RELATION = re.compile(
    rf"(?:(?P<forward>{_FORWARD})|(?:{_SUPERSEDED}|被)(?:[ -]by| на)?)[\s:|*_]*"
    rf"(?P<targets>{REFERENCE}(?:(?:,|\s|and\b)+{REFERENCE})*)",
    re.I,
)
# The status is known by now, so a few other words may come first: "Superseded on 2024-03-01, see ADR-9".
_NEARBY = re.compile(rf"(?:{_SUPERSEDED})(?:(?!{_FORWARD})[^.;|\n]){{0,30}}?(?<![\w-])(?P<targets>{REFERENCE})", re.I)
_UNFILLED = re.compile(
    rf"(?:super[sc]eded|replaced)[ _-]by[ *_]*[:|][ *_`(]*+(?:(?:{NOTHING})(?! ?[\w\[])|\|?$)", re.I | re.M
)
# A notice about the whole record opens a line or a sentence: "> Note: this ADR has been superseded by ...".
_NOTICE = re.compile(
    r"(?:^|[.:\]–—][ *_])(?:[^\w\n]|_){0,24}+this (?:adr|decision|record|document|rfc|proposal)(?: record)?"
    r" (?:is|was|has been)(?: now| since)?[ *_]+((?:super[sc]eded|replaced by|deprecated)\b.*)"
    r"|(?:\A|\n[ >]*\n|\[!\w+\]\n)(?:[^\w\n]|_){0,24}+(super[sc]eded by\b.*)",
    re.I | re.M,
)
# "Proposed -> Accepted", or "Proposed 2024-01-05, accepted 2024-02-01".
_NEXT_STEP = re.compile(r"→|->|(?<=\d), (?=\w+ (?:on )?\d{4}-)")
_TITLE_MARK = re.compile(r"^\[(\w+)\]|\[(\w+)\]$|\(([A-Z]+)\)$")
# A successor may be called "Partial refunds".
_NAMES = re.compile(r"\[[^\]]*\d[^\]]*(?:\]|$)|\d{3}-[\w.-]+")
_UNTICKED = re.compile(r"^[ \t]*[-*+] \[ \].*", re.M)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NARROWED = re.compile(
    r"'s|[ ,(]*(?:§|(?:for(?![^.;\n]*\b(?:reasons?|sake|details)\b)|only|except|sections?|regarding|with respect)\b)",
    re.I,
)
# "Superseded (section 3 only) by ...".
_QUALIFIED = re.compile(r"[ *_]*\([^()]*(?:§|\b(?:only|sections?|except)\b)[^()]*\)", re.I)


class Standing(NamedTuple):
    """`status` is None when the record states none that is known."""

    status: Status | None
    stated: str
    links: tuple[Link, ...]
    superseded_by: tuple[str, ...]


@lru_cache(maxsize=256)
def status_of(words: str) -> Status | None:
    """The status that a phrase begins with. A record that is superseded only in part stays active."""
    words = _DECORATION.sub("", words)
    clause = re.split(rf"(?i)[.;(\n]|{_FORWARD}", _UNFILLED.sub("", words).strip("-*+ \n"), maxsplit=1)[0][:200]
    clause = next((step for step in reversed(_NEXT_STEP.split(clause)) if _STATUS.search(step)), "")
    match = _STATUS.search(clause)
    if not match:
        return None
    status = next(status for status in _WORDS if match[status])
    if status in ("superseded", "deprecated"):
        subject = re.sub(rf"(?i){_LABEL}|[\W\d_]", "", clause[: match.start()])  # as in "Section 2 is superseded"
        line = words.strip().partition("\n")[0]
        if subject or PARTIAL.search(_NAMES.sub("", line[: len(clause) + 16])) or _is_narrowed(line, match[status]):
            return "active"
    return status


def _is_narrowed(line: str, verb: str) -> bool:
    rest = line.partition(verb)[2]
    relation = _RELATION.match(verb + rest)
    return bool(_QUALIFIED.match(rest) or (relation and _NARROWED.match(verb + rest, relation.end())))


def retirement_in(title: str) -> Status | None:
    """What a mark such as `[DEPRECATED]` at either end of a title says."""
    mark = _TITLE_MARK.search(title)
    status = status_of("".join(mark.groups(""))) if mark else None
    return None if status in ("active", "draft") else status


def read_standing(header_status: str, sections: Sequence[Section], path: str) -> Standing:
    """The header's status wins, unless it says active and the text says that the whole record was replaced."""
    statements = [text for text in (header_status, *statements_in(sections), *_relation_sections(sections)) if text]
    if not statements:
        return Standing(None, "", (), ())
    stated = next((text for text in statements if status_of(text)), statements[0])
    status = status_of(stated)
    links, successors = [], []
    for text in statements:
        for relation in _RELATION.finditer(text):
            targets = targets_in(relation["targets"], path)
            if is_partial(text, relation):
                links += [Link("related_to", target) for target in targets]
            elif relation["forward"]:
                links += [Link("supersedes", target) for target in targets]
            elif status == "superseded" or _opens_line(text, relation.start()) or _ends_history(text, relation):
                successors += targets
    if status == "superseded" and not successors and (nearby := _NEARBY.search(stated)):
        successors = targets_in(nearby["targets"], path)
    if successors and status in (None, "active"):
        status = "superseded"
    return Standing(status, stated.partition("\n")[0][:200].strip(), tuple(links), tuple(dict.fromkeys(successors)))


def statements_in(sections: Sequence[Section]) -> Iterator[str]:
    """Lines, bullets and tables count only above the first subheading; further down they describe other things."""
    for index, section in enumerate(sections):
        is_title = section.level == 1 and index == 0
        if heading := not is_title and _STATUS_HEADING.fullmatch(section.heading):
            if section.level <= 2 or index < 3:
                text = _current(f"{heading[1] or ''}\n{without_blocks(section.text[:10_000])}")
                yield from (text, *_notices(text))
                return
        elif index == 0 or (index == 1 and not sections[0].level) or _FACTS_HEADING.fullmatch(section.heading):
            yield from _opening_statements(section.text[:3000])


def _relation_sections(sections: Sequence[Section]) -> Iterator[str]:
    for section in sections:
        if section.heading.lower() in ("superseded by", "superceded by"):
            text = f"Superseded by: {without_blocks(section.text[:500]).strip().lstrip('-*+ ')}"
            if (relation := _RELATION.match(text)) and not is_partial(text, relation):
                yield text


def _current(section: str) -> str:
    """A Status section with its present entry first. It may be a list to tick, or a log with dates."""
    text = _UNTICKED.sub("", section).strip()
    if (head := _TABLE_HEAD.match(text)) and not status_of(head[0]):
        text = text[head.end() :]
    lines = text.split("\n")
    log = [(day[0], place) for place, line in enumerate(lines) if (day := _DAY.search(line)) and _is_entry(line)]
    if len(log) < 2 or log[0][1] != 0:
        return text
    latest = lines.pop(max(log)[1])
    return "\n".join([_DAY.sub("", latest).lstrip("-*+ :"), *lines])


def _is_entry(line: str) -> bool:
    return bool(_STATUS.match(re.sub(r"^[\W\d_]+", "", line)))


@lru_cache(maxsize=8)
def _opening_statements(text: str) -> tuple[str, ...]:
    """A note is asked twice: for its status, and for what it amends."""
    lowered = text.lower()
    if text.isascii() and not any(word in lowered for word in ("status", "super", "replace", "deprecated")):
        return ()
    return tuple(_labelled(without_blocks(text)))


def _labelled(text: str) -> Iterator[str]:
    column = _STATUS_COLUMN.search(text)
    cells = column[2].split("|") if column else []
    if column and len(cells) > (index := column[1].count("|")) and status_of(cells[index]):
        yield cells[index].strip()
    elif line := _STATUS_LINE.search(text):
        yield line[1].strip(' |*_"')
    yield from _RELATION_LINE.findall(text)
    yield from _notices(text)


def _notices(text: str) -> Iterator[str]:
    for match in _NOTICE.finditer(text):
        notice = match[1] or match[2]
        relation = _RELATION.match(notice)
        if not (is_partial(notice, relation) if relation else PARTIAL.search(notice)):
            yield notice


def is_partial(text: str, relation: re.Match[str]) -> bool:
    before = re.split(r"[.;\n]", text[max(relation.start() - 30, 0) : relation.start()])[-1]
    after = text[relation.end() : relation.end() + 24].partition("\n")[0].partition(".")[0]
    return bool(PARTIAL.search(before + after) or _NARROWED.match(text, relation.end()))


def _opens_line(text: str, offset: int) -> bool:
    """True when the words at `offset` are a statement of their own, not the rest of a wrapped sentence."""
    earlier, _, lead = text[:offset].rpartition("\n")
    previous = earlier.rpartition("\n")[2]
    return not lead.strip(" \t*_|+-") and (len(previous.split()) < 4 or bool(re.match(r"\s*[-*+] ", lead)))


def _ends_history(text: str, relation: re.Match[str]) -> bool:
    """True for "Accepted, later superseded by ADR-9" and nothing more."""
    rest = text[: min(relation.start(), 200)] + text[relation.end() : relation.end() + 200].partition("\n")[0]
    return not re.sub(rf"(?i){_WORDS['active']}|later|now|then|[\W\d_]", "", rest)


def targets_in(text: str, path: str) -> list[str]:
    """One target for each reference. A link's address is more exact than its label."""
    targets = []
    for reference in re.findall(REFERENCE, text, re.I):
        if re.fullmatch(_BARE_NAME, reference, re.I):
            targets.append(reference.rpartition("/")[2])
        else:
            targets += [mention.target for mention in find_mentions(reference, path)[-1:]]
    return targets
