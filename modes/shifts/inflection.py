"""Recognise one word in its different forms, with no dictionary."""

import re
from functools import cache

from groundwire.modes.shifts.lexicon import languages_of, phrases

_SHORTEST_STEM = 3
_LONGEST_ENDING = 5


def stems(word: str) -> frozenset[str]:
    """The word, and what is left of it without each ending that it may have. Two forms of a word share one."""
    endings = _endings(languages_of([word]))
    cuts = range(max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING), len(word))
    found = {word, *(word[:cut] for cut in cuts if word[cut:] in endings)}
    # Ukrainian changes the vowel of a last, closed syllable: платіж, платежу.
    if closed := re.fullmatch(r"(.{2,})і([^аеиіоуюяєї]+)", word):
        found |= {f"{closed[1]}{vowel}{closed[2]}" for vowel in "ео"}
    return frozenset(found)


@cache
def _endings(languages: tuple[str, ...]) -> frozenset[str]:
    return frozenset(ending for language in languages for ending in phrases(language, "endings"))
