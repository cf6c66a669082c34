"""The anchors that tie a note to a file, a symbol, an entity or an environment."""

import re
from collections.abc import Mapping

ANCHOR_KINDS = ("file", "symbol", "entity", "env")


def parse_anchor(text: str) -> str:
    """The canonical `kind:value`. A bare path is taken as a file. Raises `ValueError` with the cause."""
    text = text.strip()
    kind, colon, value = text.partition(":")
    kind = kind.strip().lower()
    if kind not in ANCHOR_KINDS or not colon:
        if not re.fullmatch(r"[^:]*[/\\.*][^:]*(::.+)?", text):
            raise ValueError(f"`{text}` is not an anchor. Start it with file:, symbol:, entity: or env:")
        kind, value = "symbol" if "::" in text else "file", text
    value = value.strip()
    if kind in ("file", "symbol"):
        value = re.sub(r"^(?:\.?/)+", "", value.replace("\\", "/"))
        if ".." in value.split("/"):
            raise ValueError(f"`{text}` leaves the project. Give a path from the project's root")
    if not value or value.endswith("::") or not value.isprintable():
        raise ValueError(f"`{text}` names nothing. Write it on one line, as in file:src/app.py")
    return f"{kind}:{value}"


def renamed_anchor(anchor: str, renames: Mapping[str, str]) -> str:
    """`anchor` after the renames, whose keys are whole anchors, or paths of files and folders."""
    if anchor in renames:
        return renames[anchor]
    kind, _, value = anchor.partition(":")
    owner, _, member = anchor.rpartition(".")
    if "::" in owner and owner in renames:
        return f"{renames[owner]}.{member}"
    if kind not in ("file", "symbol"):
        return anchor
    path, separator, name = value.partition("::")
    return f"{kind}:{renamed_path(path, renames)}{separator}{name}"


def renamed_path(path: str, renames: Mapping[str, str]) -> str:
    """`path`, which may be a glob, after its file or one of its folders was renamed."""
    prefix = path
    while prefix:
        if prefix in renames:
            return renames[prefix] + path[len(prefix) :]
        prefix = prefix.rpartition("/")[0]
    return path
