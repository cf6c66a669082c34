"""How a person may spell an anchor: a file, a symbol, an entity or an environment."""

import re

_KINDS = ("file", "symbol", "entity", "env")
_LINE_NUMBER = re.compile(r"(?::\d+(?:[:-]\d+)?|#L\d+(?:-L?\d+)?)$")
_FILE_ALONE = re.compile(r"[^:]*/[^:/]*\.[a-z]{1,5}")
_FILE_AND_NAME = re.compile(r"([^:#]+\.[a-z]{1,5})(?:::?|#)([^\W\d].*)")


def parse_anchor(text: str) -> str:
    """The canonical `kind:value`. A bare path is taken as a file. Raises `ValueError` with the cause."""
    text = text.strip()
    kind, colon, value = text.partition(":")
    kind = kind.strip().lower()
    if kind not in _KINDS or not colon:
        if not re.fullmatch(r"[^:]*[/\\.*][^:]*(::.+)?", text):
            raise ValueError(f"`{text}` is not an anchor. Start it with file:, symbol:, entity: or env:")
        kind, value = "symbol" if "::" in text else "file", text
    value = value.strip()
    if kind in ("file", "symbol"):
        value = re.sub(r"^(?:\.?/)+", "", value.replace("\\", "/"))
        value = _LINE_NUMBER.sub("", value)
        if parts := _FILE_AND_NAME.fullmatch(value):
            kind, value = "symbol", f"{parts[1]}::{parts[2]}"
        elif _FILE_ALONE.fullmatch(value):
            kind = "file"
        if ".." in value.split("/"):
            raise ValueError(f"`{text}` leaves the project. Give a path from the project's root")
    if not value or value.endswith("::") or not value.isprintable():
        raise ValueError(f"`{text}` names nothing. Write it on one line, as in file:src/app.py")
    return f"{kind}:{value}"
