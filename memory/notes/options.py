"""Tell the options that a record turned down from the one that it chose."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from groundwire.memory.notes.note import Section

_REASON_CHARACTERS = 240
_CHOSEN_MARK = re.compile(
    r"(?:[(\[*|]|[-–—:,] )\s*(?:chosen|selected|recommended|accepted|adopted|preferred|this (?:adr|decision|proposal)"
    r"|выбран\w*|обран\w*)\s*(?:[)\]*|,.:;]|$)|[(（](?:已选|选定|已?采用|已?采纳|推荐)[)）]",
    re.I,
)
_TICK = re.compile(r"[✅✔✓⭐]|\b(?:CHOSEN|SELECTED)\b(?<!NOT CHOSEN)(?<!NOT SELECTED)")
# An option's own verdict: in bold, or after a label.
_WON = re.compile(
    r"(?:\*\*|\b(?:decision|verdict|status|outcome|решение|рішення)\**:)[ *✅]{0,8}"
    r"(?:chosen|selected|accepted|adopted|выбрано?|принято?|обрано)(?:\*\*|[.!]|$| [-–—(])",
    re.I | re.M,
)
_LOST = re.compile(
    r"❌|(?:^|[-–—.;:,(|*] ?)(?:rejected|not chosen|discarded|отклон[её]н[оа]?|отвергнут[оа]?|відхилено)\b|否决",
    re.I | re.M,
)
# The corner of a table that has an option in each column.
_CRITERIA = re.compile(r"criteri(?:on|a)|aspect|factor|dimension|weight|критери[йи]|критерій|维度")
_DRAWBACKS = re.compile(r"\b(?:cons|drawbacks?|disadvantages?|why|reason|reject\w+|минусы|недостатки)\b|缺点", re.I)
_CONTRAST = re.compile(
    r"\b(?:not?|never|instead|rather|over|than|without|from|replac\w+|reject\w*|drop\w*|remov\w+|не|вместо|замість)\b"
    r"|n't|[不而替弃]",
    re.I,
)
_CHOICE = re.compile(
    r"(?:chosen(?: options?)?|we (?:chose|choose)|выбран\w*(?: вариант)?|обран\w*(?: варіант)?|选择|选定)"
    r"[\s:：*]*(.+?)(?:,? because|,? потому|,? бо |,? тому що|，|$)",
    re.I | re.M,
)
_LABEL = re.compile(r"\b(?i:option|alternative|вариант|варіант|方案) ?([A-Z]|\d\d?)\b")
_ITEM = re.compile(r"^(?:[-*+] |\d+[.)] |(?=\*\*(?:Option|Alternative) ))(.+(?:\n(?![-*+] |\d+[.)] ).+)*)", re.M)
_NUMBERED_CHOICE = re.compile(r"^\d\. \*\*([^*]+)\*\*", re.M)
_BOLD_NAME = re.compile(r"(?:\A|(?<=\n\n)|^(?=\*\*(?:Option|Alternative) ))\*\*([^*\n]+)\*\*", re.M)
_ASPECT = re.compile(
    r"pros|cons|(?:dis)?advantages|benefits|drawbacks|decision|verdict|rationale|reason|rejected(?: because)?|note"
    r"|why(?: \w+){0,2}|плюсы|минусы|решение|优点|缺点"
)
_BOLD_OPENING = re.compile(r"\*\*([^*]+)\*\*(.*)", re.S)
_AGAINST = re.compile(
    r"(?:bad, because|(?:rejected|why not\w*|cons|disadvantages?)\**:\**|rejected because)\s*"
    r"(.+(?:\n *[^\W\d][^:\n]*$)*)",  # A wrapped sentence goes on.
    re.I | re.M,
)


class _Option(NamedTuple):
    name: str
    detail: str


def not_chosen(
    group: Sequence[Section], sections: Sequence[Section], title: str, decision: str, *, holds_choice: bool
) -> list[str]:
    """One line for each option in `group` that lost, with the reason where the record gives one.

    When the list `holds_choice` and the choice cannot be told, only options that say they lost are returned: calling
    the chosen option rejected would be worse than silence.
    """
    options = _options(group)
    if not options:
        return [] if holds_choice else [group[0].text]
    chosen = _declared(options, decision) or (
        _closest(options, f"{title} {decision[:400]}") if holds_choice else _announced(options, decision)
    )
    if holds_choice and not chosen:
        # In the details, a cross marks a drawback, which the winner has too.
        options = [each for each in options if _LOST.search(f"{each.name}\n{each.detail.replace('❌', '')}")]
    discussed = {_plain(section.heading): section.text for section in sections if section.level > 2}
    losers = [option for index, option in enumerate(options) if index not in chosen]
    taken = tuple(f"{_plain(name)} " for name in _NUMBERED_CHOICE.findall(decision))
    return [_line(option, discussed) for option in losers if not f"{_plain(option.name)} ".startswith(taken)]


def _options(group: Sequence[Section]) -> list[_Option]:
    """A list, a table or subsections, in that order of preference."""
    text = group[0].text
    if rows := _table(text):
        return rows
    if paragraphs := _bold_paragraphs(text):
        return paragraphs
    if items := _ITEM.findall(text):
        return [_item(item) for item in items]
    options: list[_Option] = []
    for section in group[1:]:
        if section.level <= group[1].level:
            options.append(_Option(section.heading, section.text))
        else:
            options[-1] = _Option(options[-1].name, f"{options[-1].detail}\n{section.heading}: {section.text}")
    labelled = [option for option in options if _LABEL.search(option.name)]
    return labelled or options


def _bold_paragraphs(text: str) -> list[_Option]:
    """Options named in bold at the start of a paragraph. The points under each are its details, not more options."""
    starts = [match.start() for match in _BOLD_NAME.finditer(text) if not _ASPECT.fullmatch(_plain(match[1]))]
    if not starts or _ITEM.search(text, 0, starts[0]):
        return []
    options = [_item(text[start:end]) for start, end in pairwise([*starts, len(text)])]
    return [option for option in options if _LABEL.search(option.name)] or (options if len(options) > 1 else [])


def _item(text: str) -> _Option:
    """The name is the bold opening, else the text before the first nested point."""
    bold = _BOLD_OPENING.match(text)
    name, detail = bold.groups() if bold else [*re.split(r"\n\s*[-*+] ", text, maxsplit=1), ""][:2]
    return _Option(" ".join(name.split()).rstrip(".:"), detail.lstrip(" .:–—-"))


def _table(text: str) -> list[_Option]:
    rows = [[cell.strip() for cell in line.strip("| ").split("|")] for line in text.split("\n") if line.startswith("|")]
    if len(rows) < 3:
        return []
    head, body = rows[0], [row for row in rows[2:] if len(row) > 1]
    if _CRITERIA.fullmatch(_plain(head[0])):
        return [_Option(name, "") for name in head[1:] if name and not _CRITERIA.fullmatch(_plain(name))]
    first = int(len(head) > 2 and all(len(_plain(row[0])) < 2 or _LABEL.fullmatch(_plain(row[0])) for row in body))
    against = next((place for place, name in enumerate(head) if place > first and _DRAWBACKS.search(name)), None)
    verdict = "Rejected: " if re.match(r"\W*(?:why )?rejected", head[-1], re.I) else ""
    options = []
    for row in (row for row in body if row[0].strip("-: ")):
        detail = f"| {row[-1]}"
        if against is not None and against < len(row) - 1 and not _DRAWBACKS.search(head[-1]):
            detail += f"\nCons: {row[against]}"
        elif verdict and _plain(row[-1]):
            detail += f"\n{verdict}{row[-1]}"
        options.append(_Option(". ".join(row[: first + 1]), detail))
    return options


def _declared(options: Sequence[_Option], decision: str) -> set[int]:
    """The options that are marked as chosen, or that the decision names."""
    marked = {
        index
        for index, (name, detail) in enumerate(options)
        if _CHOSEN_MARK.search(name)
        or _TICK.search(name)
        or _CHOSEN_MARK.match(detail)
        or re.match(r"\W*(?:Chosen|Selected)\b", detail)
        or _WON.search(detail)
    }
    choice = _CHOICE.search(decision[:1500])
    phrase = choice[1] if choice else ""
    label = _LABEL.search(phrase) or re.match(r"\W*(\d)\b", phrase) or _LABEL.search(decision[:300])
    if label and not marked:
        labels = [own[1] if (own := _LABEL.search(name)) else str(n + 1) for n, (name, _) in enumerate(options)]
        marked = {index for index, own in enumerate(labels) if own == label[1]}
    if label and not phrase:  # A decision in prose may combine several options.
        named = set(_LABEL.findall(decision[:3000]))
        marked |= {index for index, (name, _) in enumerate(options) if named & set(_LABEL.findall(name))}
    if marked or not phrase:
        return marked
    exact = {index for index, option in enumerate(options) if _plain(option.name) == _plain(phrase)}
    return exact or _closest(options, phrase)


def _announced(options: Sequence[_Option], decision: str) -> set[int]:
    """The one alternative that the decision's first sentence names in full, and sets against nothing."""
    sentence = re.split(r"[.;](?:\s|$)|。|\n\n", decision[:400])[0]
    words = f" {_plain(sentence)} "
    named = {index for index, (name, _) in enumerate(options) if f" {_plain(_LABEL.sub('', name))} " in words}
    return named if len(named) == 1 < len(options) and sentence and not _CONTRAST.search(sentence) else set()


def _closest(options: Sequence[_Option], text: str) -> set[int]:
    """The options whose names `text` repeats best, if it repeats at least half of one."""
    words = set(_plain(text).split())
    names = [set(_plain(_LABEL.sub("", option.name)).split()[:12]) for option in options]
    shares = [len(name & words) / (len(name) or 1) for name in names]
    best = max(shares)
    return {index for index, share in enumerate(shares) if share == best} if best >= 0.5 else set()


def _line(option: _Option, discussed: dict[str, str]) -> str:
    detail = discussed.get(_plain(option.name)) or option.detail
    against = "; ".join(_AGAINST.findall(detail)[:2])
    reason = " ".join((against or detail[: 2 * _REASON_CHARACTERS]).split()).lstrip("|-* ")
    if len(reason) > _REASON_CHARACTERS:
        reason = reason[:_REASON_CHARACTERS].rpartition(" ")[0] + "…"
    name = option.name.replace("**", "").strip()
    return f"- {name}: {reason}" if reason else f"- {name}"


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r"\]\([^)]*\)", "", text[:500]).casefold()))
