"""Find words in a page's text, and tell a real quotation from one that shows nothing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_plus

from groundwire.verdicts.stories.story import Action

MIN_QUOTE = 5  # letters and digits; a sign of Chinese, Japanese or Korean counts for three

_MIN_TYPED = 3  # shorter input turns up by chance inside the page's own words
_FIRST_UNSPACED = "\u2e80"  # from here on come the scripts that put no space between words
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]\d|(?<=\d[.,])\d|(?<=-)(?<![^\s(:=$€£¥]-)[$€£¥]?\d")
_PLAIN = str.maketrans("‘’“”–—−", "''\"\"---", "\u00ad\u200b\u200e\u200f\ufeff")


def normal(text: str) -> str:
    """Without differences of spacing, case or typography, which a style sheet or an editor may bring."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())


def shows(page: str, words: str) -> bool:
    """Whole words and numbers only: "11 items" does not show "1 item", nor do "10.50" and "-10" show "10"."""
    return bool(_places(normal(page), normal(words)))


def typed_in(actions: Iterable[Action]) -> list[str]:
    """Every text that these actions gave the app, and that it could echo."""
    texts = []
    for action in actions:
        if action.verb == "fill":
            texts.append(action.value)
        elif action.verb == "go":
            texts += map(unquote_plus, re.split(r"[/?&=#]", action.target))
    return [text for text in map(normal, texts) if len(text) >= _MIN_TYPED]


def is_echo(page: str, words: str, typed: Sequence[str]) -> bool:
    """Whether the page shows `words` only as part of what was typed."""
    return bool(typed) and shows(page, words) and not _own_weight(normal(page), normal(words), typed)


def quote_problem(page: str, quote: str, typed: Sequence[str]) -> str:
    """Why `quote` does not back a claimed match, or nothing."""
    page, quote = normal(page), normal(quote)
    needed = max(min(MIN_QUOTE, _weight(page)), 1)
    if _weight(quote) < needed:
        return f"the quote is too short to show anything: it needs {MIN_QUOTE} letters or digits"
    if not _places(page, quote):
        return "the quote is not in the page's text"
    if _own_weight(page, quote, typed) < needed:
        return "the quote is text that the model typed itself"
    return ""


def _places(page: str, words: str) -> list[tuple[int, int]]:
    if not words:
        return []
    return [
        (start, end)
        for start, end in (found.span(1) for found in re.finditer(f"(?=({re.escape(words)}))", page))
        if not any(_inside_word(page, edge) or _INSIDE_NUMBER.match(page, edge) for edge in (start, end))
    ]


def _inside_word(page: str, position: int) -> bool:
    pair = page[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isalnum() and max(pair) < _FIRST_UNSPACED


def _own_weight(page: str, words: str, typed: Sequence[str]) -> int:
    """How much of `words` is the page's own, at the place where most is. A page may also shorten what it echoes."""
    if any(words in text for text in typed):
        return 0
    own = list(page)
    for text in typed:
        for found in re.finditer(re.escape(text), page):
            own[found.start() : found.end()] = " " * len(text)
    return max((_weight("".join(own[start:end])) for start, end in _places(page, words)), default=0)


def _weight(text: str) -> int:
    return sum(3 if sign >= _FIRST_UNSPACED else 1 for sign in text if sign.isalnum())
