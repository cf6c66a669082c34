"""The sentences, list items and table rows of a note that bind, in the note's own words."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from groundwire.memory.anchors import named_paths
from groundwire.memory.notes import bans
from groundwire.memory.notes.clause import Clause, Part, is_written
from groundwire.memory.notes.markdown import split_sections, without_blocks, without_comments
from groundwire.memory.notes.note import Note
from groundwire.memory.notes.roles import role_of

_WHOLE_ITEM = 280
_SHORTEST_SENTENCE = 24
_SHORT_LEAD = 40
_LONGEST_READ = 2_000  # Names are not looked for past this, in what is hardly a sentence.
_ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_WORDS = re.compile(r"[^\W\d](?:.*\w)?", re.S)
_SPAN = re.compile("`[^`]*`")
_NO_ABBREVIATION = "".join(rf"(?<!\b{each}\.)" for each in (r"e\.g", r"i\.e", "vs", "cf", r"т\.[едк]", r"т\.\s[едк]"))
_BEFORE_NEXT = r"[*_)\"”»]*\s+(?![a-zа-я])"
# Each choice starts with a plain character, which lets the engine skip ahead.
_SENTENCE_END = re.compile(
    rf"``.+?``|`[^`]+`|\.{_NO_ABBREVIATION}{_BEFORE_NEXT}|!{_BEFORE_NEXT}|\?{_BEFORE_NEXT}|。|！|？"
)
_RULES = re.compile(
    r"(?:[\w-]+ ){0,2}(?:rules?|constraints?|guardrails?|conventions?|non-negotiables?|musts?|правила|ограничения"
    r"|обмеження)|.{0,4}(?:规则|约束|规范)"
)
_BAN_LABEL = re.compile(
    r"(?:(?:what is |explicitly )?(?:banned|forbidden|prohibited|disallowed|not allowed)(?: \w+){0,2}"
    r"|never(?: use| do)?|do not(?: use)?|don['’]?ts?(?: use)?|must not|avoid|запрещено|нельзя|заборонено|禁止.{0,4})"
)
_ENDS_IN_BAN = re.compile(
    r"(?:\b(?:never|must not|shall not|may not|do not|banned|forbidden|prohibited|not allowed|нельзя|запрещ\w+"
    r"|заборон\w+)(?: (?:use|import|call|do|to|be used|in \S+))?(?: any of)?(?: the following| these)?"
    r"|禁止.{0,4})[:：]$",
    re.I,
)
# What is said under these tells of the past, or of what was not chosen.
_BACKGROUND = re.compile(
    r"\b(?:context|background|problem|motivation|status|references?|links|related|see also|history|change ?log|drivers"
    r"|pros|cons|options?|alternatives?|questions|prior art|evidence|abstract|discussions?|контекст|статус|ссылки"
    r"|посилання)\b|背景|状态|参考|上下文"
)
_COMMENTARY = re.compile(
    r"\b(?:consequences?|rationale|positive|negative|trade-?offs?|последствия|наслідки)\b|后果|影响"
)
_NON_GOALS = re.compile(r"non[- ]?goals?|what we (?:will not|won['’]t|are not) do(?:ing)?")
_PLACE = re.compile(r"(?:^[*_]*|\b(?:[Ii]n|[Uu]nder|[Ii]nside|[Ww]ithin|[Ff]rom|[ВвУу]) )(?:`([^`]+)`|(\S+/\S*))")
_ELSEWHERE = re.compile(r"\b(?:outside|except|other than|instead)\b", re.I)


class _Unit(NamedTuple):
    """`above` is the label or the lead-in of its list, or the head of its table."""

    text: str
    above: str = ""
    is_item: bool = False


def clauses_of(note: Note) -> tuple[Clause, ...]:
    """Invariants, then the decision and the rules in the note's order, then pitfalls, then what was rejected."""
    found = [*_read(note.invariants, "invariants")]
    passages = list(_passages(note))
    if not any(part == "decision" for part, _, _ in passages):
        found += _read(note.decision, "decision")
    rejected = list(_rejected(note.rejected))
    elsewhere = " ".join(f"{note.pitfalls} {note.rejected}".split())
    for part, heading, text in passages:
        found += (clause for clause in _read(text, part, heading) if clause.text not in elsewhere)
    found += _read(note.pitfalls, "pitfalls")
    if rejected:
        # An option may share a name with what was chosen: "Postgres with triggers" rejects no Postgres.
        asked = [Clause(note.title, "decision", bans.banned_names(note.title)), *found]
        found += (each._replace(names=tuple(n for n in each.names if not _asks_for(asked, n))) for each in rejected)
    unique: dict[str, Clause] = {}
    for clause in found:
        unique.setdefault(clause.quoted, clause)
    return tuple(unique.values())


def clauses_of_rules(text: str) -> list[Clause]:
    """Each sentence, item and row of a file of rules. Under a heading such as "Never" or "Conventions", all bind."""
    found: dict[str, Clause] = {}
    for section in split_sections(text, without_blocks(text)):
        label = _label(section.heading)
        part: Part = "rules" if _RULES.fullmatch(label) or _BAN_LABEL.fullmatch(label) else "decision"
        for clause in _read(section.text, part, section.heading if _BAN_LABEL.fullmatch(label) else ""):
            # A rule may hold only for what its heading names.
            is_placed = section.level < 2 or clause.lead == f"{section.heading}:"
            lead = clause.lead if is_placed else f"[{section.heading}] {clause.lead}".strip()
            found.setdefault(f"{lead} {clause.text}", clause._replace(lead=lead))
    return list(found.values())


def deciding_text(note: Note, clauses: Sequence[Clause]) -> str:
    """Where a note says what it is about. What it names anywhere else, it mentions in passing."""
    if not note.decision and note.origin == "vault":
        texts = [note.title, *(text for _, _, text in _passages(note)), note.invariants, note.pitfalls]
        return without_comments("\n".join(texts))
    binding = (clause.quoted for clause in clauses if clause.kind != "rejected")
    return "\n".join([note.title, without_comments(note.decision), *binding])


def places_of(clause: Clause) -> list[str]:
    """The files and folders to which a ban is confined, as in "Nothing in `core/` imports `django`"."""
    found = (match[1] or match[2] for match in _PLACE.finditer(clause.quoted))
    places = [path for span in found for path in named_paths(span) if span not in clause.names]
    return [] if clause.kind == "rejected" or _ELSEWHERE.search(clause.quoted) else places


def quotable(note: Note, clauses: Sequence[Clause]) -> tuple[Clause, ...]:
    """Its `clauses`, and as `text` the rest of a note that states no decision, such as a fact or a spec."""
    if note.decision and clauses:
        return tuple(clauses)
    known = " ".join([note.title, *(clause.quoted for clause in clauses)])
    units = (unit for section in note.sections for unit in _units(section.text, ""))
    rest = (text for text in dict.fromkeys(unit.text for unit in units) if text not in known)
    return (*clauses, *(Clause(text, "text") for text in rest))


def _asks_for(clauses: Sequence[Clause], name: str) -> bool:
    return any(
        is_written(name, clause.text) and not any(is_written(name, own) for own in clause.names)
        for clause in clauses
        if clause.part != "other" or clause.kind == "decision"
        if clause.kind != "never"
    )


def _passages(note: Note) -> Iterator[tuple[Part, str, str]]:
    """The part, heading and text of each section that may bind. A subsection is of its parent's part."""
    is_bare = not note.decision and note.type == "decision"
    above: list[tuple[int, Part | None]] = []
    for section in note.sections:
        while above and above[-1][0] >= section.level:
            above.pop()
        if not section.level or (section.level == 1 and section.heading.endswith(note.title)):
            yield "decision" if is_bare and note.origin == "vault" else "other", "", section.text
            continue
        part = _part(section.heading, above[-1][1] if above else "other")
        above.append((section.level, part))
        if part:
            yield part, section.heading, section.text


def _part(heading: str, parent: Part | None) -> Part | None:
    role, label = role_of(heading), _label(heading)
    if role:
        return "decision" if role == "decision" and parent else None
    if not parent or (_BACKGROUND.search(label) and (parent == "other" or len(label.split()) < 3)):
        return None
    if _RULES.fullmatch(label) or _BAN_LABEL.fullmatch(label):
        return "rules"
    return "other" if _COMMENTARY.search(label) else parent


@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    words = _WORDS.search(text[:200].partition("(")[0])
    return words[0].casefold() if words else ""


def _read(text: str, part: Part, heading: str = "") -> Iterator[Clause]:
    if part == "other" and _NON_GOALS.fullmatch(_label(heading)):
        # "No Redis" decides here, while the rest only says what the record is not about.
        yield from (clause for clause in _read(text, "decision") if clause.kind == "never" and clause.names)
    if part == "other" and not (bans.prohibits(text) or bans.requires(text) or ":" in text or "**" in text):
        return
    if part == "decision" and len(heading.split()) > 4 and not role_of(heading):
        yield from _clause(_Unit(heading), part)
    for unit in _units(text, heading if _BAN_LABEL.fullmatch(_label(heading)) else ""):
        yield from _clause(unit, part)


def _clause(unit: _Unit, part: Part) -> Iterator[Clause]:
    text, label = unit.text[:_LONGEST_READ], _label(unit.above)
    is_row = unit.above.startswith("|")
    if part in ("decision", "other") and not is_row and _RULES.fullmatch(label):
        part = "rules"
    columns = _banned_cells(unit) if is_row else []
    under_ban = not is_row and bool(_BAN_LABEL.fullmatch(label) or (unit.above and _opens_bans(unit.above)))
    if columns or under_ban:
        names = [name for cell in columns or [text] for name in bans.listed_names(cell)]
        lead = unit.above if is_row or unit.above.rstrip("*").endswith((":", "：", ".")) else f"{unit.above}:"
        yield Clause(unit.text, "never", tuple(dict.fromkeys(names)), "rules" if part == "other" else part, lead)
        return
    lead = unit.above if unit.is_item and not is_row and bans.requires(unit.above) else ""
    if bans.prohibits(text) or (part != "other" and bans.declines(text)):
        yield Clause(unit.text, "never", bans.banned_names(text), part, lead)
    elif lead or bans.requires(text) or part in ("invariants", "rules", "pitfalls"):
        yield Clause(unit.text, "must", bans.banned_names(text), part, lead)
    elif part == "decision":
        is_fragment = unit.is_item and not is_row and text[:1].islower() and len(unit.above) < _SHORT_LEAD
        yield Clause(unit.text, "decision", bans.banned_names(text), part, unit.above if is_fragment else "")


def _opens_bans(lead: str) -> bool:
    """Whether a sentence before a list ends in a ban, as "A handler must never:" and "These are banned:" do."""
    return bool(_ENDS_IN_BAN.search(lead[-80:].replace("*", "")))


def _banned_cells(row: _Unit) -> list[str]:
    heads, cells = (line.strip("| ").split("|") for line in (row.above, row.text))
    return [cell for head, cell in zip(heads, cells, strict=False) if _BAN_LABEL.fullmatch(_label(head))]


def _rejected(text: str) -> Iterator[Clause]:
    for block in _blocks(text):
        if block.text.startswith("|") and not block.above:
            continue
        first = block.text.strip("| ").replace(" |", ":", 1)[:_LONGEST_READ]
        names = bans.option_names(first) or (() if block.is_item else bans.banned_names(first))
        opening = block.text if len(block.text) <= 2 * _WHOLE_ITEM else _sentences(block.text)[0]
        yield Clause(opening, "rejected", names, "rejected")


def _units(text: str, label: str) -> Iterator[_Unit]:
    """Rows and short items whole, and the rest by sentence. A label says what the list after it is."""
    above = label
    for block in _blocks(text):
        if block.text.startswith("|"):
            if block.above:
                yield block
        elif block.is_item:
            parts = [block.text] if len(block.text) <= _WHOLE_ITEM else _sentences(block.text)
            yield _Unit(parts[0], block.above or above, is_item=True)
            yield from (_Unit(part, above if _RULES.fullmatch(_label(above)) else "") for part in parts[1:])
        else:
            *sentences, last = _sentences(block.text)
            name = _label(last)
            is_label = bool(_RULES.fullmatch(name) or _BAN_LABEL.fullmatch(name)) and not last.endswith("s.")
            leads = is_label or last.rstrip("*").endswith((":", "："))
            above = last if leads else label
            yield from map(_Unit, sentences if is_label or (leads and len(last) < _SHORT_LEAD) else [*sentences, last])


def _blocks(text: str) -> Iterator[_Unit]:
    """Paragraphs, items and rows, each on one line. A row comes with its table's head, an item with its lead-in."""
    lines: list[str] = []
    is_item, head, indent = False, "", 0
    parent = (0, "")
    for raw in [*without_comments(without_blocks(text)).split("\n"), ""]:
        line = raw.lstrip(" \t>").rstrip()
        marker = _ITEM.match(line)
        if lines and (not line or marker or line[0] == "|"):
            joined = " ".join(" ".join(lines).split())
            yield _Unit(joined, parent[1] if indent > parent[0] else "", is_item)
            if indent <= parent[0] or not parent[1]:
                parent = (indent, joined if is_item and joined.rstrip("*").endswith((":", "：")) else "")
            lines = []
        if not line.startswith("|"):
            head = ""
        if not line.strip("-*_=|: "):
            continue
        if line[0] == "|":
            row = " ".join(line.split())
            yield _Unit(row, head, is_item=True)
            head = head or row
            continue
        if not lines:
            is_item, indent = bool(marker), len(raw) - len(raw.lstrip())
        lines.append(line[marker.end() :] if marker else line)


def _sentences(text: str) -> list[str]:
    """A dot in a code span ends nothing, and a few words such as a bold label stay with the sentence after them."""
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        if end[0].startswith("`"):
            continue
        sentence = text[start : end.end()]
        is_in_bold = "**" in sentence and len(sentence) < _WHOLE_ITEM and _SPAN.sub("", sentence).count("**") % 2
        if len(sentence.encode()) > _SHORTEST_SENTENCE and not is_in_bold:
            found.append(sentence.rstrip())
            start = end.end()
    return [*found, text[start:]] if text[start:] or not found else found
