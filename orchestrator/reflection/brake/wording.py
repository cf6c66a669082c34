"""Split prose into what it puts forward and what it turns down, in English, Russian, Ukrainian and Chinese."""

import re
from typing import NamedTuple

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？]|\n+")
_CLAUSE_END = re.compile(
    r"[;:，；：()（）]|,(?!\s*\w+(?:,| or | nor | или | або ))| [-–—] |\b(?:but|so|because|since|но|але|потому|бо)\b",
    re.I,
)
_NEGATION = re.compile(
    r"(?<!why )(?<!почему )(?<!чому )\b(?:not|never|no|cannot|\w+n['’]t|without|instead of|rather than|avoid\w*"
    r"|не|ни|ні|никогда|ніколи|нельзя|без|вместо|замість)\b|(?<!为什么)不|禁止|避免|而非",
    re.I,
)
_DISMISSAL = re.compile(
    r"\b(?:rul(?:es|ed) (?:\w+ )?out|reject(?:s|ed)|forbid(?:s|den)|banned|not (?:allowed|an option)"
    r"|отклон[её]н\w*|запрещ\w+|відхилен\w*|заборон\w+)\b|否决",
    re.I,
)


class Stance(NamedTuple):
    affirmed: list[str]
    denied: list[str]


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip(" \t-*#>"))]


def stance(text: str) -> Stance:
    """Each clause up to its first negation is affirmed, and the rest of it denied.

    In "I planned X, but that is ruled out, so Z", only what follows the dismissal counts.
    """
    found = Stance([], [])
    for sentence in sentences(text):
        clauses = _CLAUSE_END.split(sentence)
        dismissals = [place for place, clause in enumerate(clauses) if _DISMISSAL.search(clause)]
        for clause in clauses[max(dismissals, default=-1) + 1 :]:
            affirmed, *denied = _NEGATION.split(clause)
            found.affirmed.append(affirmed.strip())
            found.denied.extend(part.strip() for part in denied)
    return Stance(*([part for part in parts if part] for parts in found))
