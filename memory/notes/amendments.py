"""Read which records a note amends or supersedes in part, and which do so to it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from groundwire.memory.notes.fields import Fields, word_key
from groundwire.memory.notes.markdown import without_blocks
from groundwire.memory.notes.note import Section
from groundwire.memory.notes.status import PARTIAL, REFERENCE, is_partial, statements_in, targets_in

_CHANGES = "amend|refine|modifie|revise|update|clarifie|narrow|correct|override"
_REPLACES = "super[sc]ede|replace"
_VERB = re.compile(
    rf"(?<![a-z])(?:(?P<passive>(?:{_CHANGES}|{_REPLACES})e?d|overridden|измен[её]н\w*|дополнен\w*|замен[её]н\w*)"
    rf"|(?:{_CHANGES}|{_REPLACES})s|изменяет|дополняет|заменяет)(?![a-z])",
    re.I,
)
_REPLACING = re.compile(rf"{_REPLACES}|замен", re.I)
_TARGETS = re.compile(
    rf"(?<![\w-])(?P<targets>{REFERENCE}(?:(?: ?\([^()]{{0,80}}\))?(?:,|\s|and\b)+{REFERENCE})*)", re.I
)
_AGENT = re.compile(r"(?<![a-z])(?:by|per|in|see)(?![a-z])|[:(|][\s*_]*$|[а-я]", re.I)
_DENIAL = re.compile(r"\b(?:not?|never|neither|nor|none|nothing|would|may|might|will|n/a|null)\b", re.I)
_SENTENCE_END = re.compile(r"[.;][*_)]*\s(?![^\[\]\n]{0,200}\])|\n[ >]*\n|\n(?=[ >]*(?:[-*+|] |\*\*|\w[\w -]{0,20}:))")
_LABELLED_LIST = re.compile(r"(?<=:)[*_]*\n+(?:[-*+] .*\n?)+")
# Further down, only a line's opening words or "this record" speak of the record itself.
_IN_THE_BODY = re.compile(
    r"^[ \t>*_+|-]*(?:(?:note|update)\b[^:\n]{0,20}:[*_ ]*)?(?:(?:partially|partly) )?"
    r"(?:amend(?:s|ed)|super[sc]ede[sd]|refine[sd])\b.*(?:\n[^\n*|-].*)?"
    r"|\bthis (?:adr|decision|record)\b[^.\n]{0,30}?\b(?:amend|super[sc]ede).*(?:\n.+)?",
    re.I | re.M,
)
_KEY = re.compile(
    r"(?:amend|refine|modifie|update|clarifie|revise)(?:s|e?d_by)"
    r"|part(?:ial)?ly_(?:super[sc]ede|replace)(?:s|d_by)|(?:super[sc]ede|replace)(?:s_in_part|d_in_part(?:_by)?)"
)
_FARTHEST = 70


class Amendments(NamedTuple):
    """`in_part` are those of either list that the note says in so many words are superseded only in part."""

    amends: tuple[str, ...]
    amended_by: tuple[str, ...]
    in_part: tuple[str, ...]


def read_amendments(
    fields: Fields, keys: Sequence[str], sections: Sequence[Section], prose: str, path: str
) -> Amendments:
    """Any supersession is listed too, since the caller knows which of them are whole."""
    amends, amended_by, in_part = list[str](), list[str](), list[str]()
    for key in filter(_KEY.fullmatch, map(word_key, keys)):
        # Many tools keep an author under `updated_by`, which then names no note.
        names = [(targets_in(name, path) or [name])[0] for name in fields.targets(key)]
        (amended_by if key.endswith(("_by", "d_in_part")) else amends).extend(names)
        in_part += names if "part" in key else []
    for text in _statements(fields.text("status"), sections, prose):
        for verb, found, is_in_part in _relations(text):
            names = targets_in(found["targets"], path)
            (amended_by if verb["passive"] else amends).extend(names)
            in_part += names if is_in_part else []
    return Amendments(*(tuple(dict.fromkeys(names)) for names in (amends, amended_by, in_part)))


def _statements(header_status: str, sections: Sequence[Section], prose: str) -> Iterator[str]:
    yield header_status
    yield from statements_in(sections)
    lowered = prose.lower()
    if any(word in lowered for word in ("amend", "superse", "superce", "refine")):
        unlisted = _LABELLED_LIST.sub(lambda items: " " + ", ".join(re.findall(REFERENCE, items[0])) + "\n", prose)
        yield from _IN_THE_BODY.findall(unlisted)
        for section in sections:
            if re.fullmatch(r"(?i)amend(?:s|ed by)|partially super[sc]ede(?:s|d by)", section.heading):
                yield f"{section.heading}: {', '.join(re.findall(REFERENCE, without_blocks(section.text[:2000])))}"
            elif re.match(r"(?i)amendment\b", section.heading):
                yield f"Amended{section.heading[len('amendment') :]}"


def _relations(text: str) -> Iterator[tuple[re.Match[str], re.Match[str], bool]]:
    """Each verb with the records that it leads to, unless it is denied or its subject is another record."""
    for sentence in _SENTENCE_END.split(text[:10_000]) if _VERB.search(text) else ():
        for verb in _VERB.finditer(sentence):
            if not (found := _TARGETS.search(sentence, verb.end())):
                break
            before, between = sentence[: verb.start()], sentence[verb.end() : found.start()]
            is_about_another = _TARGETS.search(before) and not re.search(r"(?:[,|]|\band)[ *_]*(?:\w+ly )?$", before)
            if is_about_another or len(between) > _FARTHEST or _DENIAL.search(f"{before[-20:]} {between}"):
                continue
            if not _VERB.search(between) and (not verb["passive"] or _AGENT.search(between)):
                narrowed = PARTIAL.search(before[-30:] + between) or is_partial(sentence, found)
                yield verb, found, bool(narrowed and _REPLACING.match(verb[0]))
