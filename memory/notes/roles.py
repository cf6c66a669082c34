"""Find the parts of a note that matter most: its decision, what it rejected, its invariants and its pitfalls."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from groundwire.memory.notes.markdown import without_blocks, without_comments
from groundwire.memory.notes.note import Section
from groundwire.memory.notes.options import not_chosen

_NAMES = {
    "rejected": r"(?:explicitly )?(?:rejected|discarded|ruled out|not chosen|why not)\b.*"
    r"|(?:options|alternatives|approaches|what we) (?:rejected|not chosen)"
    r"|(?:\w+ )?considered (?:and|but) rejected"
    r"|(?:отклон[её]н|отвергнут|відхилен|відкинут|почему не |чому не ).*|[已被]?(?:否决|拒绝|放弃).{0,6}",
    "alternatives": r"(?:considered |other )?alternatives?(?: (?:considered|approaches|options|solutions|designs)\b.*)?"
    r"|alternatives (?:evaluated|explored|(?:and|&) [\w -]+)|\w+ (?:and|&) alternatives"
    r"|other options(?: considered)?|(?:\w+ )?альтернатив\w*(?: \w+)?"
    r"|(?:考虑过?的)?(?:备选|替代|其他)方案(?:[与及和].{1,6})?",
    "options": r"(?:considered )?options(?: considered| evaluated)?|(?:\w+ )?(?:варианты|варіанти)"
    r"|(?:考虑过?的|候选|可选)(?:方案|选项)",
    "decision": r"(?:the |final )?decisions?(?: outcome| made)?|chosen (?:option|solution|approach)"
    r"|(?:принятое |ухвалене |прийняте )?(?:решение|рішення)|决策(?:结果)?|决定|结论",
    "invariants": r"(?:\w+ )?invariants?|инварианты?|інваріанти?|不变(?:量|式|条件)",
    "pitfalls": r"(?:known |common )?(?:pitfalls?|gotchas?|traps?|caveats?|anti-?patterns?)"
    r"|подводные камни|ловушки|грабли|пастки|підводні камені|陷阱|注意事项|坑",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{names})" for role, names in _NAMES.items()))
_LABELLED = re.compile(r"\n(?:[-*+] +)?(?:\[(\w{2,12})\] |\**(\w[\w ]{1,24}+)\**[:：]\**)[ \t]*(\S.*)")
# A label on a line of its own, as a heading would be, and the list or table under it.
_LABELLED_LIST = re.compile(r"\n\**(\w[\w ]{1,24}+)[*:：]{1,3}[ \t]*\n*((?:\n(?:[-*+|]|\d+[.)]) .+(?:\n[ |].+)*+)++)")
_OPTION_LISTS = ("alternatives", "options")


class Roles(NamedTuple):
    decision: str
    rejected: str
    invariants: str
    pitfalls: str


@lru_cache(maxsize=4096)
def role_of(heading: str) -> str:
    """The role that a heading or a label announces, or an empty string."""
    name = re.split(r"[:：(]", heading[:120].casefold().lstrip("0123456789.) "))[0]
    match = _ROLE.fullmatch(re.sub(r"^\W+|\W+$", "", name))
    return (match.lastgroup or "") if match else ""


def read_roles(title: str, sections: Sequence[Section]) -> Roles:
    """Each role's sections with their subsections, and lines such as `Rejected: ...` or `- [decision] ...`."""
    groups = _groups(title, sections)
    texts = {role: [_joined(group) for group in found] for role, found in groups.items()}
    owners = {section.line: role for role, found in groups.items() for group in found for section in group}
    for section in sections:
        for role, text in _labelled_lines(section.text):
            # An option's own "Rejected: ..." line is read with that option.
            if owners.get(section.line) in ("rejected" if role == "alternatives" else role, *_OPTION_LISTS):
                continue
            if role == "alternatives":
                groups[role].append([Section("", section.level, section.line, text)])
            else:
                texts[role].append(text)
    decision = "\n\n".join(texts["decision"]).strip()
    for role in _OPTION_LISTS:
        for group in groups[role]:
            texts["rejected"] += not_chosen(group, sections, title, decision, holds_choice=role == "options")
    return Roles(decision, *("\n".join(dict.fromkeys(texts[role])).strip() for role in Roles._fields[1:]))


def _labelled_lines(text: str) -> Iterator[tuple[str, str]]:
    prose = f"\n{without_blocks(text)}"
    lines = [(category or label, line) for category, label, line in _LABELLED.findall(prose) if line.strip("*")]
    for label, line in lines + [(label, items.strip()) for label, items in _LABELLED_LIST.findall(prose)]:
        role = role_of(label)
        if role and role != "options":
            yield role, line


def _groups(title: str, sections: Sequence[Section]) -> dict[str, list[list[Section]]]:
    """A subsection belongs to the nearest heading above it that has a role."""
    groups: dict[str, list[list[Section]]] = {role: [] for role in _NAMES}
    above: list[list[Section]] = []
    for section in sections:
        while above and above[-1][0].level >= section.level:
            above.pop()
        is_title = section.level == 1 and section.heading.endswith(title)
        if not is_title and (role := role_of(section.heading)):
            above.append([section])
            groups[role].append(above[-1])
        elif above:
            above[-1].append(section)
    return groups


def _joined(group: Sequence[Section]) -> str:
    first, *rest = group
    subject = first.heading if first.heading.lower().startswith("why not") else first.heading.partition(":")[2]
    parts = [subject.strip(), first.text, *(f"{section.heading}:\n{section.text}" for section in rest)]
    return without_comments("\n\n".join(filter(None, parts))).strip()
