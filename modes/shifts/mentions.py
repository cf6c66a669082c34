"""The files, symbols and notes that a text names, by their shape alone."""

import re
from typing import NamedTuple

from groundwire.modes.shifts.lexicon import phrases

_ADDRESS = re.compile(r"\b(?:\w++://|www\.)[!-~]++|(?<![\w.+-])[\w.+-]++@[\w-]++\.[\w.]++", re.ASCII)
_NOTE = re.compile(r"\[\[([^\[\]|#\n]++)[^\[\]\n]*+\]\]")
_QUOTED = re.compile(r'`([^`\n]++)`|@"([^"\n]++)"')
# Chinese touches a name with no space between, so only a quoted name may hold it.
_NAME = re.compile(r"@?[\wÀ-ӿ./\\-]++(?:::[\w.]++)*+(?:\((?!e?s\)))?", re.ASCII)
_SYMBOL = re.compile(r"[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+", re.ASCII)
_SHAPED_LIKE_CODE = re.compile(
    r"[a-z]{2}[A-Z]|^[a-z][A-Z][a-z]+[A-Z]|[A-Z]{2}[a-z]{3}|[^\W_]_+[^\W_]|^__|\w\w\.[a-z_]\w\w"
)
_WEB_DOMAINS = (".com", ".org", ".net", ".dev", ".app", ".gov", ".edu")


class Mentions(NamedTuple):
    """Each as written, and once. `rest` is the text without them."""

    files: tuple[str, ...]
    symbols: tuple[str, ...]
    notes: tuple[str, ...]
    rest: str


def find_mentions(text: str) -> Mentions:
    """Files may be bare names or folders, and need not exist. Web addresses and product names are left out."""
    files: dict[str, None] = {}
    symbols: dict[str, None] = {}

    def take(found: re.Match[str]) -> str:
        quoted = found.re is _QUOTED
        file, symbol = _classify(_unquoted(found) if quoted else found[0], quoted=quoted)
        files[file] = symbols[symbol] = None
        return " " if file or symbol else found[0]

    notes = dict.fromkeys(note.strip() for note in _NOTE.findall(text))
    rest = _NAME.sub(take, _QUOTED.sub(take, _ADDRESS.sub(" ", _NOTE.sub(" ", text))))
    return Mentions(tuple(filter(None, files)), tuple(filter(None, symbols)), tuple(filter(None, notes)), rest)


def _unquoted(found: re.Match[str]) -> str:
    """The one name that the quotes hold. An expression or a command gives nothing, and is searched like prose."""
    if found[2]:
        return f"@{found[2]}"
    name = re.sub(r":[\d:-]+$", "", found[1].partition("(")[0])
    return name if " " not in name or "/" in name.partition(" ")[0].removeprefix("./") else ""


def _classify(written: str, *, quoted: bool) -> tuple[str, str]:
    """The file and the symbol in one name. Either may be empty."""
    if written.isalpha() and written.islower() and not quoted:
        return "", ""
    name = written.removeprefix("@").replace("\\", "/").rstrip("(.-").removeprefix("./")
    path, _, member = name.partition("::")
    if not path.strip("./") or name.lower() in phrases("en", "products") or name.endswith(_WEB_DOMAINS):
        return "", ""
    if _is_file(path) or written.startswith("@") or (quoted and "/" in path):
        return path, member.replace("::", ".")
    symbol = name.replace("::", ".")
    is_code = quoted or member or written.endswith("(") or _SHAPED_LIKE_CODE.search(symbol)
    return "", symbol if is_code and _SYMBOL.fullmatch(symbol) else ""


def _is_file(path: str) -> bool:
    folder, _, base = path.rpartition("/")
    stem, dot, extension = base.rpartition(".")
    if base in phrases("en", "file names") or (folder and not base):
        return True
    if folder:
        return bool(dot) and extension[:1].isalpha()
    return bool(stem) and extension.lower() in phrases("en", "extensions")
