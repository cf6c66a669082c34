"""The text that code adds to a conversation. Each piece is framed in a tag, which sets it apart from the person's."""

import re
from collections.abc import Callable, Iterator, Sequence

from groundwire.base.errors import Refusal
from groundwire.modes.mode import Mode
from groundwire.skills.places import BUILTIN_FOLDER
from groundwire.skills.subagent import Subagent
from groundwire.skills.workspace.files import Files

MAX_FILES = 8
"""Files that are attached to a line of the chat."""
_MENTION = re.compile(r'(?<![^\s(（，。：])@(?:"([^"\n]+)"|([^\s,;，。；？！)）]+))')
_LINES = re.compile(r"(.+):(\d{1,7})(?:-(\d{1,7}))?")


def system_prompt(rules: str) -> str:
    """It names no mode, so that a switch leaves the start of every request as it was."""
    instructions = BUILTIN_FOLDER.with_name("conversation.md").read_text(encoding="utf-8").strip()
    return "\n\n".join(filter(None, [instructions, rules]))


def notice(text: str) -> str:
    return f"<notice>\n{text.strip()}\n</notice>"


def mode_notice(mode: Mode, skill: Subagent | None) -> str:
    standing = mode.instructions.strip() or f"You are in {mode.name} mode. {mode.description}"
    if skill is None:
        return notice(standing if mode.writable else f"{standing} No skill is running, so no file can be written.")
    return notice(f"{standing}\n\nThe person called /{skill.name}. Follow it:\n\n{skill.instructions}")


def memory(excerpts: Sequence[str], still_binding: Sequence[str]) -> str:
    """`still_binding` are ids of notes that the context holds already. Empty if there is nothing to say."""
    parts = ["Project memory that bears on this:", *excerpts] if excerpts else []
    if still_binding:
        parts.append(f"Shown earlier, and it bears on this: {cite(still_binding)}.")
    return "<memory>\n" + "\n\n".join(parts) + "\n</memory>" if parts else ""


def cite(ids: Sequence[str]) -> str:
    return ", ".join(f"[[{id}]]" for id in ids)


def spoken(line: str) -> str:
    """A person's line that starts with a bracket must not be taken for framed text, which compaction drops."""
    return f" {line}" if line.startswith("<") else line


def attachments(line: str, files: Files, warn: Callable[[str], None]) -> Iterator[str]:
    """The framed text of each file. `@path:10-20` takes those lines. A bare word that names no file is left alone."""
    names = list(dict.fromkeys(quoted or bare.rstrip(".:!?") for quoted, bare in _MENTION.findall(line)))
    if len(names) > MAX_FILES:
        warn(f"Only the first {MAX_FILES} files are attached.")
    for name in filter(None, names[:MAX_FILES]):
        part = _LINES.fullmatch(name)
        path, start, end = (part[1], int(part[2]), int(part[3] or 0) or None) if part else (name, None, None)
        try:
            yield f'<file path="{path}">\n{files.read(path, start, end)}\n</file>'
        except Refusal as refusal:
            if re.search(r"[./]", path):
                warn(f"Not attached: {refusal}")
