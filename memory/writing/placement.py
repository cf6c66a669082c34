"""Hints that text is on the wrong side of the line between specs (what) and memory (how and why)."""

import re

from groundwire.memory.notes.markdown import without_blocks

_ACTOR = (
    r"\b(?:users?|customers?|members?|buyers?|sellers?|guests?|subscribers?|visitors?|employees?|managers?|admins?"
    r"|пользовател\w+|покупател\w+|користувач\w*|покуп(?:ець|ці))\b(?!-)|用户|顾客|会员"
)
_DUTY = (
    r"\b(?:must|shall|may|can only|cannot|(?:is|are) (?:not )?(?:entitled|allowed|charged|eligible)"
    r"|gets?|receives?|pays?|долж\w+|мо(?:жет|гут|же|жуть)|получа[ею]т|повин\w+|отриму\w+)\b|必须|可以|不得|不能"
)
_RULE = re.compile(
    rf"(?:^|(?<=[.!?。]))[ *+-]{{0,8}}(?:\w{{1,20}} ){{0,2}}(?:{_ACTOR})[^.`\n]{{0,40}}?(?:{_DUTY})[^.。\n]{{0,200}}",
    re.I | re.M,
)
_CODE_SIGN = re.compile(r"`|\w\(\)|\w_\w|\w/\w")
_DETAIL = re.compile(
    r"^ *(?:```|~~~) *(?:python|py|js|javascript|jsx|ts|typescript|tsx|go|java|kotlin|rust|ruby|c|cpp|csharp|sql)\b"
    r"|\b[\w-]{1,40}/[\w/-]{1,120}\.(?:py|js|jsx|ts|tsx|go|java|kt|rs|rb|cs|cpp|sql)\b|`[\w.]{1,80}\(\)`"
    r"|\b(?:CREATE|ALTER) (?:TABLE|INDEX)\b"
    r"|\b(?i:implemented (?:with|using|in|as)|реализован\w* (?:на|через)|реалізован\w* (?:на|через))\b",
    re.M,
)


def business_rule(body: str) -> str:
    """A hint if a note says what a user may or must do, in words with no code in them."""
    rule = next((rule for rule in _RULE.findall(without_blocks(body)) if not _CODE_SIGN.search(rule)), None)
    return f'"{rule.strip(" *+-")}" reads like a business rule. Consider moving it to specs/.' if rule else ""


def implementation_detail(body: str) -> str:
    """A hint if a spec names source files, functions or schemas, or holds code."""
    detail = _DETAIL.search(body)
    return f'"{detail[0].strip()}" is implementation detail. Consider moving it to a note.' if detail else ""
