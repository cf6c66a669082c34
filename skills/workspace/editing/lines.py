"""Lines as git and editors count them: only a line feed or a carriage return ends one."""

import re
from collections import defaultdict, deque


def split_lines(text: str) -> list[str]:
    """The lines with their ends."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def keep_line_ends(old: str, new: str, usual: str) -> str:
    """`new`, where a line that `old` has too keeps its end, and any other gets the `usual` one."""
    ends: defaultdict[str, deque[str]] = defaultdict(deque)
    for line in split_lines(old):
        body = line.rstrip("\r\n")
        ends[body].append(line[len(body) :] or usual)
    *whole, last = with_line_feeds(new).split("\n")
    return "".join(body + (ends[body].popleft() if ends[body] else usual) for body in whole) + last


def numbered(lines: list[str], first: int, max_characters: int = 2000) -> list[str]:
    shown = []
    for number, line in enumerate(lines, first):
        body = line.rstrip("\r\n")
        rest = f" [{len(body) - max_characters:,} more characters]" if len(body) > max_characters else ""
        shown.append(f"{number}\t{body[:max_characters]}{rest}")
    return shown
