"""Fit text into a host's cap on added context. A note goes in whole, or is only named."""

from collections.abc import Mapping

_NAMING_BYTES = 400


def size(text: str) -> int:
    return len(text.encode())


def fit_notes(heading: str, texts: Mapping[str, str], room: int) -> str:
    """`heading`, then each text by its note's id, in at most `room` bytes if those leave space for a pointer."""
    whole = "\n\n".join([heading, *texts.values()])
    if size(whole) <= room:
        return whole
    parts, left_out = [heading], []
    room -= size(heading) + _NAMING_BYTES
    for id, text in texts.items():
        if size(text) + 2 <= room:
            parts.append(text)
            room -= size(text) + 2
        else:
            left_out.append(f"[[{id}]]")
    opening = f"{len(left_out)} more did not fit here. `memory_get` and `groundwire mem show ID` give their text:"
    names = fit_lines("\n".join(left_out), _NAMING_BYTES - size(opening) - 3, "…")
    return "\n\n".join([*parts, f"{opening}\n{names}"])


def fit_lines(text: str, room: int, pointer: str) -> str:
    """`text`, or else as many of its first lines as fit in `room` bytes with `pointer` after them."""
    if size(text) <= room:
        return text
    start = text.encode()[: max(room - size(pointer), 0)].decode(errors="ignore")
    return start[: start.rfind("\n") + 1] + pointer
