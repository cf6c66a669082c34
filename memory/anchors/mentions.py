"""The paths, symbols and variables that a text names."""

import re

from groundwire.memory.anchors.anchor import Anchor, clean_path

LONGEST_PATH = 300

# Patterns that run over whole notes begin with a plain character, which lets the engine skip ahead.
_LINK_START = re.compile(r"\]\((?:\.\./)*")
_PATH_LIKE = re.compile(r"(?:[\w.*/@+-]|\[[\w.]+\](?=[./]))+")
_ASCII_RUN = re.compile(r"[!-~]+")
_FILE_NAME = re.compile(r"[\w*\]-][\w*\]@+-]\.[A-Za-z][A-Za-z0-9]{0,9}$|^\w\.[a-z]{2,4}$|^\.[a-z][\w.-]{2,}$")
_BUILD_FILE = re.compile(r"(?:Make|Docker|Container|Jenkins|Just|Gem|Proc|Rake|Vagrant|Earth)file\b")
_CODE_SPAN = re.compile(r"`([A-Za-z_$][\w$.]{2,100})(\([^`\n]{0,200}\))?`")
_HUMPED = re.compile(r"[A-Z](?<!\w.)[a-z0-9]+(?:[A-Z][a-z0-9]+)+\b")
_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|\w\.\w")
_VARIABLE = re.compile(r"[A-Z](?<!\w.)[A-Z0-9]+(?:_[A-Z0-9]+)+\b")


def named_paths(text: str) -> list[str]:
    """Whatever is spelt like a file, a folder or a glob. Nothing is checked against the disk."""
    found = dict.fromkeys(_BUILD_FILE.findall(text) if "file" in text else ())
    for chunk in _LINK_START.sub(" ", text).replace("\\", "/").replace(". ", " ").split():
        if ("/" in chunk or "." in chunk) and "://" not in chunk:
            # Chinese puts no space between a path and the words around it.
            runs = [chunk] if chunk.isascii() else [chunk, *_ASCII_RUN.findall(chunk)]
            words = (word for run in runs for word in _PATH_LIKE.findall(run))
            found |= dict.fromkeys(filter(None, map(_as_path, words)))
    return list(found)


def named_symbols(text: str) -> list[str]:
    """Identifiers too particular to be ordinary words: `RefundLedger`, `parse_rate`, `Cart.total`, `total()`."""
    quoted = (name.rstrip(".") for name, call in _CODE_SPAN.findall(text) if call or _COMPOUND.search(name))
    return list(dict.fromkeys([*quoted, *_HUMPED.findall(text)]))


def mentioned_anchors(text: str) -> list[Anchor]:
    return [
        *(Anchor("file", path) for path in named_paths(text)),
        *(Anchor("symbol", name) for name in named_symbols(text)),
        *(Anchor("env", name) for name in dict.fromkeys(_VARIABLE.findall(text))),
    ]


def _as_path(word: str) -> str:
    word = word.rstrip(".")
    for emphasis in ("**", "*"):
        if word.startswith(emphasis) and word.endswith(emphasis) and not word.startswith("**/"):
            word = word.removeprefix(emphasis).removesuffix(emphasis).rstrip(".")
    if len(word) > LONGEST_PATH or not ("/" in word.lstrip("/") or _FILE_NAME.search(word)):
        return ""
    path = clean_path(word).lstrip("/")
    # `*.py` and `**/*` speak of a kind of file, not of a place.
    return "" if path.startswith(("*", "../")) or not any(map(str.isalpha, path)) else path
