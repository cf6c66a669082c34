"""Find headings and references in Markdown, outside code and comments.

This scans with patterns because a full CommonMark parse takes several times the budget for indexing one note. A
pattern that runs over a whole note starts with a line feed in place of `^`, which lets the engine skip ahead.
"""

import posixpath
import re
from collections.abc import Callable
from itertools import pairwise
from urllib.parse import unquote

from groundwire.memory.notes.note import CITATION, Mention, Section

_BLOCK = re.compile(r"^[ \t>]*(?:[-*+] +)?(?:(`{3,})[^`\n]*$|(~{3,})|<!--)", re.M)
_BLOCK_BREAK = re.compile(r"\n[ \t]*\n(?=\S)|\n(?=(?:[-*+]|\d+[.)]) )")
_HEADING = re.compile(r"\n {0,3}(#{1,6})[ \t\xa0]+(\S.*)")
_UNDERLINE = re.compile(r"\n {0,3}(?:=+|-{2,})[ \t]*$", re.M)
_UNDERLINED = re.compile(r"(?:\A\n?|(?<=\n\n))([^\s#>|*+=-].*)\n {0,3}(=+|-{2,})[ \t]*$", re.M)
_INLINE = re.compile(
    r"(?=[`<\\\[\]Aa])(?:(`{1,3})[^`\n].{0,400}?\1|<!--.{0,400}?-->|\\\["
    r"|\[\[(?P<wikilink>[^\[\]\n]{1,300})\]\](?!\()"
    r"|\](?:\(|: )<?(?P<path>[^\s()<>#:]{1,300}\.md)\b"
    rf"|(?P<citation>{CITATION}))"
)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|pdf|canvas|mp[34])$", re.I)


def without_colours(text: str) -> str:
    """`text` without the escape codes that come along when it is pasted from a terminal."""
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text) if "\x1b" in text else text


def without_comments(text: str) -> str:
    """Templates leave their prompts in comments, which say nothing about the note."""
    return _COMMENT.sub("", text) if "<!--" in text else text


def with_blocks_closed(text: str) -> str:
    """`text` with its last fence or comment closed, so that it cannot swallow what is put after it."""
    fences = sorted({opening[1] or opening[2] or "-->" for opening in _BLOCK.finditer(text)}, key=len)
    endings = (text, *(f"{text}\n{fence}" for fence in fences))
    return next(ending for ending in endings if without_blocks(f"{ending}\nx").endswith("x"))


def without_blocks(body: str) -> str:
    """`body` with its fenced code and comment blocks blanked. Offsets and line numbers are unchanged."""
    return _hide_blocks(body, lambda block: "\n".join(" " * len(line) for line in block.split("\n")))


def _hide_blocks(body: str, hide: Callable[[str], str]) -> str:
    if "```" not in body and "~~~" not in body and "<!--" not in body:
        return body
    parts, position = [], 0
    while opening := _BLOCK.search(body, position):
        if fence := opening[1] or opening[2]:
            closing = re.compile(rf"\n[ \t>]*{fence}{fence[0]}*[ \t]*$", re.M).search(body, opening.end())
        else:
            closing = re.compile("-->").search(body, opening.end())
        end = closing.end() if closing else len(body)
        parts += [body[position : opening.start()], hide(body[opening.start() : end])]
        position = end
    return "".join(parts) + body[position:]


def split_sections(body: str, prose: str, first_line: int = 1) -> tuple[Section, ...]:
    """The sections of `body`. `prose` is `without_blocks(body)`."""
    headings = [(m.start(), m.end() - 1, len(m[1]), _without_closing(m[2])) for m in _HEADING.finditer(f"\n{prose}")]
    if _UNDERLINE.search(prose):
        headings += [(m.start(), m.end(), 1 + (m[2][0] == "-"), m[1].strip()) for m in _UNDERLINED.finditer(prose)]
        headings.sort()
    starts = [heading[0] for heading in headings] + [len(body)]
    lead = body[: starts[0]].strip()
    sections = [Section("", 0, first_line, lead)] if lead else []
    line, position = first_line, 0
    for (start, end, level, title), stop in zip(headings, starts[1:], strict=True):
        line, position = line + body.count("\n", position, start), start
        sections.append(Section(title, level, line, body[end:stop].strip("\n").rstrip()))
    return tuple(sections)


def split_blocks(text: str) -> list[str]:
    """Paragraphs, top-level list items and whole code fences."""
    # Hiding the inside of each fence keeps its blank lines and dashes from ending a block.
    shape = _hide_blocks(text, lambda block: "x" * len(block))
    starts = [0, *(match.end() for match in _BLOCK_BREAK.finditer(shape))]
    blocks = (text[start:end].strip("\n").rstrip() for start, end in pairwise([*starts, len(text)]))
    return [block for block in blocks if block]


def _without_closing(heading: str) -> str:
    heading = heading.rstrip()
    bare = heading.rstrip("#")
    return bare.rstrip() if bare.endswith(" ") else heading


def find_mentions(prose: str, path: str, first_line: int = 1) -> tuple[Mention, ...]:
    """Wikilinks, links to Markdown files (as paths from the project's root) and citations such as ADR-7, once each."""
    if not any(sign in prose for sign in ("[[", ".md", "ADR", "adr")):
        return ()
    found: dict[tuple[str, str, str], Mention] = {}
    line, position = first_line, 0
    for match in _INLINE.finditer(prose):
        line, position = line + prose.count("\n", position, match.start()), match.start()
        if mention := _mention(match, path, line):
            found.setdefault((mention.kind, mention.target, mention.heading), mention)
    return tuple(found.values())


def _mention(match: re.Match[str], path: str, line: int) -> Mention | None:
    if match["citation"]:
        return Mention(match["citation"], line, "citation")
    if match["path"]:
        target = posixpath.join(posixpath.dirname(path), unquote(match["path"]))
        return Mention(posixpath.normpath(target).lstrip("/"), line, "path")
    target, _, heading = (match["wikilink"] or "").partition("|")[0].rstrip("\\").partition("#")
    if not target.strip() or _ATTACHMENT.search(target):
        return None
    return Mention(target.strip(), line, "wikilink", heading.strip())
