"""Cut a turn into prose and code, sentences and words."""

import re
import unicodedata
from typing import NamedTuple

_FENCE = re.compile(r"\s*+(?:[-*>] )?(`{3,}+(?!.*`)|~{3,})\s*([\w+#-]*)")
_SENTENCE_END = re.compile(r"(?<=[.!?;])[*_)]*+\s+|(?<=[。！？；])|\n")
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*(?:\+\+|#)?|[,:?]")
_POSSESSIVE = re.compile(r"(?<!\blet)(?<!\bit)(?<!hat)(?<!here)(?<!\bhow)(?<!\bwho)'s\b")
_FOLDED = str.maketrans("’ʼ‘ё、—–", "'''е,,,")


class Block(NamedTuple):
    language: str
    lines: list[str]


def clipped(text: str, limit: int) -> str:
    """The start and the end of a very long turn, which is where a person writes around what they paste."""
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]}\n{text[-half:]}"


def split_code(text: str) -> tuple[str, list[Block]]:
    """The prose, and the fenced blocks. A fence that is never closed runs to the end."""
    prose: list[str] = []
    blocks: list[Block] = []
    fence = ""
    for line in text.splitlines():
        found = _FENCE.match(line)
        if not fence and found:
            fence = found[1]
            blocks.append(Block(found[2].lower(), []))
        elif found and found[1].startswith(fence) and not found[2]:
            fence = ""
        else:
            (blocks[-1].lines if fence else prose).append(line)
    return "\n".join(prose), blocks


def sentences(prose: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(prose) if sentence.strip()]


def is_chinese(word: str) -> bool:
    # A comparison, since compiling a class of twenty thousand characters costs milliseconds.
    return "\u3400" <= word[0] <= "\u9fff"


def words(text: str) -> list[str]:
    """Lower-case words and the marks `,` `:` `?`. Each Chinese character is a word of its own."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_FOLDED)
    if not text.isascii():
        text = "".join(f" {character} " if is_chinese(character) else character for character in text)
    return _WORD.findall(_POSSESSIVE.sub("", text))
