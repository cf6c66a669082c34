"""One light stemmer for Russian and Ukrainian.

A short query rarely shows which of the two it is in, so separate stemmers would give one word two stems.
"""

import re

_SHORTEST_STEM = 3
_LETTERS = str.maketrans("ыіїйёэєґ", "ииииееег", "'ъь")
# Ukrainian softens a stem's last consonant before -і: черга, черзі; помилка, помилці.
_SOFTENED = re.compile(r"(?<=[бвджзлмнпрстчш])(зі|ці)$")
_HARDENED = {"зі": "г", "ці": "к"}
_ENDING = re.compile(r"(?:[аеиоуя]м|[аия]х|[ео]го|[еио]в|ся|[аеиуюя]т|[аеиоуюя])$")


def stem_cyrillic(word: str) -> str:
    """The same stem for the regular forms of a lower-case word. It need not be a real root."""
    word = _SOFTENED.sub(lambda match: _HARDENED[match[0]], word).translate(_LETTERS)
    # Endings come off until none is left, as a bare stem may itself look inflected: систем, система.
    while ending := _ENDING.search(word, _SHORTEST_STEM):
        word = word[: ending.start()]
    if len(word) > _SHORTEST_STEM + 1 and word.endswith(("ок", "ек")):  # a fleeting vowel: ошибок, ошибка
        word = word[:-2] + "к"
    return word.removesuffix("н") if word.endswith("нн") else word
