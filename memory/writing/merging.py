"""Add what is new in one text to another, each part under the heading where it belongs."""

from collections.abc import Sequence

from groundwire.memory.notes.markdown import split_blocks, split_sections, with_blocks_closed, without_blocks
from groundwire.memory.notes.note import Section
from groundwire.memory.notes.references import name_key
from groundwire.memory.notes.roles import role_of
from groundwire.memory.writing.statements import Statement, all_known, block_statements, statements_of

_BULLETS = ("- ", "* ", "+ ")


def merge_text(body: str, addition: str, *, also_known: str = "") -> str:
    """`body` with the paragraphs and list items of `addition` that state something new. No old line changes."""
    known = statements_of(body) + statements_of(also_known)
    for index, section in enumerate(split_sections(addition, without_blocks(addition))):
        heading = "" if index == 0 and section.level == 1 and not role_of(section.heading) else section.heading
        if text := _new_text(section, known):
            body = _insert(body, heading, with_blocks_closed(text))
    return body


def _new_text(section: Section, known: list[Statement]) -> str:
    text, previous = "", ""
    for block in split_blocks(section.text):
        statements = block_statements(block, section.heading)
        if not all_known(statements, known):
            known += statements
            text, previous = text + _gap(previous, block) + block, block
    return text.lstrip("\n")


def _gap(before: str, after: str) -> str:
    return "\n" if before.startswith(_BULLETS) and after.startswith(_BULLETS) else "\n\n"


def _insert(body: str, heading: str, text: str) -> str:
    lines = body.split("\n")
    sections = split_sections(body, without_blocks(body))
    place = _place(sections, heading)
    if place is None:
        end, text = len(lines), f"## {heading}\n\n{text}"
    else:
        end = sections[place + 1].line - 1 if place + 1 < len(sections) else len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    text = _continuation(lines[end - 1], text) if end else text
    gap = _gap(lines[end - 1], text)[1:] if end else ""
    rest = lines[end:] or [""]
    return "\n".join([*lines[:end], gap + text, *([""] if rest[0].strip() else []), *rest])


def _continuation(last_line: str, text: str) -> str:
    """`text` without its opening sentences, if they only repeat the line that it will follow."""
    rest = text.removeprefix(last_line)
    ends_sentence = last_line.endswith(("。", "！", "？")) or (last_line.endswith((".", "!", "?")) and rest[:1] == " ")
    return rest.lstrip() if ends_sentence and rest.strip() and not last_line.startswith(_BULLETS) else text


def _place(sections: Sequence[Section], heading: str) -> int | None:
    """The section to add to: -1 is the top of the text, and None a new section.

    Text with no heading joins the decision or the opening, so it never becomes an invariant by accident.
    """
    role = role_of(heading) if heading else "decision"
    for index, section in enumerate(sections):
        if (role and role_of(section.heading) == role) or (heading and name_key(section.heading) == name_key(heading)):
            return index
    if heading:
        return None
    plain = [index for index, section in enumerate(sections[:2]) if not role_of(section.heading)]
    filled = [index for index in plain if sections[index].text]
    return (filled or plain or [-1])[0]
