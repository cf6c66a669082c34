"""Tell whether a person has said to start coding."""

import re

from groundwire.modes.shifts.lexicon import find, longest
from groundwire.modes.shifts.words import words

_LISTS = ("go-ahead", "assent", "courtesy")
_PLAIN = re.compile(r"[\w\s.,!:;'’ʼ)*…—–。，！、；：👍🚀✅🙏-]{1,200}")


def is_go_ahead(line: str, *, asked: bool = False) -> bool:
    """Whether the line says to start, and nothing else. If the person was just `asked` that, a plain yes will do.

    Every word must be on a list of consent. So a negation, a condition, a question or a further request never passes,
    however it is worded. An unusual yes does not pass either, which costs the person only a `/code`.
    """
    if not _PLAIN.fullmatch(line):
        return False
    row = [word for word in words(line) if word not in ",:"]
    said = longest(find(row, _LISTS), _LISTS)
    if sum(match.end - match.start for match in said) < len(row):
        return False
    return any(match.name == "go-ahead" or (asked and match.name == "assent") for match in said)
