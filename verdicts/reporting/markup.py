"""Put the words of a test, a story or a page into Markdown, where they stay text."""

import re


def code(text: str) -> str:
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def plain(text: str) -> str:
    """One line in which a test's name or output cannot become markup: no tag, link or image outside a code span."""
    parts = re.split(r"((?<![`\\])`[^`]+`(?!`))", " ".join(text.split()))
    return "".join(part if number % 2 else _escaped(part) for number, part in enumerate(parts))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`<*]|(?<=\])\(|(?<!\w)_|_(?!\w)", lambda match: f"\\{match[0]}", text)
