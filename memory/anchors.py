"""What ties a note to code: declared anchors, the paths and symbols that a text names, and citations in comments."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, cast

from groundwire.base.errors import UsageError
from groundwire.base.globs import Globs

_KINDS = ("file", "symbol", "entity", "env")
_LINE_NUMBER = re.compile(r"(?::\d+(?:[:-]\d+)?|#L\d+(?:-L?\d+)?)$")
_FILE_ALONE = re.compile(r"[^:]*/[^:/]*\.[a-z]{1,5}")
_FILE_AND_NAME = re.compile(r"([^:#]+\.[a-z]{1,5})(?:::?|#)([^\W\d].*)")

Kind = Literal["file", "symbol", "entity", "env"]

_WILDCARD = re.compile(r"[*?\[]")

LONGEST_PATH = 300

# Patterns that run over whole notes begin with a plain character, which lets the engine skip ahead.
_LINK_START = re.compile(r"\]\((?:\.\./)*")
_FROM_A_DOT = re.compile(r"\.\S*")
_PATH_LIKE = re.compile(r"(?:[\w.*/@+-]|\[[\w.]+\](?=[./]))+")
_ASCII_RUN = re.compile(r"[!-~]+")
_FILE_NAME = re.compile(r"[\w*\]-][\w*\]@+-]\.[A-Za-z][A-Za-z0-9]{0,9}$|^\w\.[a-z]{2,4}$|^\.[a-z][\w.-]{2,}$")
_BUILD_FILE = re.compile(r"(?:Make|Docker|Container|Jenkins|Just|Gem|Proc|Rake|Vagrant|Earth)file\b")
_CODE_SPAN = re.compile(r"`([A-Za-z_$][\w$.]{2,100})(\([^`\n]{0,200}\))?`")
_HUMPED = re.compile(r"[A-Z](?<!\w.)[a-z0-9]+(?:[A-Z][a-z0-9]+)+\b")
_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|\w\.\w")
_VARIABLE = re.compile(r"[A-Z](?<!\w.)[A-Z0-9]+(?:_[A-Z0-9]+)+\b")

_CITATION = re.compile(
    r"\[\[(?P<link>[^\W\d][^\[\]\n]{0,200})\]\]"
    r"|\b(?P<number>(?i:adr)[-_ #/]{0,2}\d{1,6})\b"
    r"|(?<![\w./-])(?P<file>[\w./-]{1,200}\.md)\b"
)
_COMMENT = re.compile(r'(?s:""".*?(?:"""|\Z)|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))|(?:#|//|--|;;).*')
# Only what is surely a comment: `#` and `//` also stand in colours, attributes and addresses.
_WHOLE_COMMENT = re.compile(r'(?s:""".*?""")|(?<!\S)(?:(?s:/\*\s.*?\*/|/\*\*\s.*?\*/)|#\s.*|//.*)')


class Anchor(NamedTuple):
    """`target` is a path or glob, `path::name` or a bare name for a symbol, or the name of an entity or variable."""

    kind: Kind
    target: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.target}"

    @property
    def path(self) -> str:
        """The file or glob that it names, if any."""
        if self.kind == "symbol":
            return self.target.partition("::")[0] if "::" in self.target else ""
        return self.target if self.kind == "file" else ""

    @property
    def name(self) -> str:
        """The symbol, entity or variable that it names, if any."""
        if self.kind == "file":
            return ""
        return self.target.partition("::")[2] if self.path else self.target

    @property
    def stem(self) -> str:
        """For a file, the folders before its first wildcard. Otherwise the last part of the name, in lower case."""
        if self.kind != "file":
            return (self.name.rpartition(".")[2] if self.kind == "symbol" else self.name).casefold()
        literal = _WILDCARD.split(self.target)[0]
        return (literal.rpartition("/")[0] if is_glob(self.target) else literal).removesuffix(".")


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


@lru_cache(maxsize=50_000)
def read_anchor(uri: str) -> Anchor:
    """The anchor that a URI or a bare path spells. Raises `UsageError` for anything else."""
    try:
        kind, _, target = parse_anchor(uri).partition(":")
    except ValueError as error:
        raise UsageError(f"{error}.") from None
    anchor = Anchor(cast(Kind, kind), target.removesuffix("()") if kind == "symbol" else target)
    return Anchor("file", clean_path(target)) if kind == "file" else anchor


def clean_path(path: str) -> str:
    """A path with forward slashes and no `.` parts or trailing slash."""
    return posixpath.normpath(path.encode(errors="replace").decode().replace("\\", "/"))


def is_glob(path: str) -> bool:
    return _WILDCARD.search(path) is not None


def folders_of(path: str) -> Iterator[str]:
    """The path itself, then each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def tails_of(path: str) -> Iterator[str]:
    """What is left of a path as its leading folders are taken off one by one."""
    while path := path.partition("/")[2]:
        yield path


def covers(pattern: str, path: str) -> bool:
    """Whether a file anchor takes in a path. A name with brackets, such as `[id].tsx`, also stands for itself."""
    if pattern in (".", path) or path.startswith(f"{pattern}/"):
        return True
    if not is_glob(pattern):
        return "/" not in pattern and pattern in path.split("/")
    try:
        return _compiled(pattern).matches(path)
    except UsageError:
        return False


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Globs:
    return Globs([pattern])


def named_paths(text: str) -> list[str]:
    """Whatever is spelt like a file, a folder or a glob. Nothing is checked against the disk."""
    found = dict.fromkeys(_BUILD_FILE.findall(text) if "file" in text else ())
    text, position = _LINK_START.sub(" ", text).replace("\\", "/").replace(". ", " "), 0
    for tail in _FROM_A_DOT.finditer(text.replace("/", ".")):
        chunk, position = text[position : tail.end()].rsplit(maxsplit=1)[-1], tail.end()
        if "://" not in chunk:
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
        *(Anchor("env", name) for name in dict.fromkeys(_VARIABLE.findall(text) if "_" in text else ())),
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


def citations(text: str) -> list[str]:
    """Each `[[id]]`, `ADR-7` and Markdown file that a text cites, once."""
    found = (match["link"] or match["file"] or match["number"].replace("/", "-") for match in _CITATION.finditer(text))
    return list(dict.fromkeys(re.sub(r"^(?:\.{0,2}/)+| ?#(?=\d+$)", "", reference) for reference in found))


def without_code_comments(code: str) -> str:
    return _WHOLE_COMMENT.sub("", code)


def citations_in_comments(code: str) -> list[str]:
    return citations("\n".join(_COMMENT.findall(code)))
