"""Mask secrets before text reaches a model, a log, an artifact or a note.

A masked secret reads `[masked-secret]`. Masking covers keys of a known shape, passwords in URLs, random-looking values
of names such as `api_key`, the values of secret variables, and the values in a `.env` file that commands may read. The
secrets in other `.env` files are masked too, up to four folders deep.
"""

import binascii
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from groundwire.base.dotenv import env_files, opened_paths, read_variables
from groundwire.base.secret_shapes import (
    USUAL_PASSWORDS,
    Span,
    is_filler,
    is_stand_in,
    looks_random,
    shaped_spans,
)

__all__ = ["PLACEHOLDER", "Masker", "hold_secret", "is_secret_name", "mask", "secret_variables"]

# Needs no escaping in XML, JSON or a string literal.
PLACEHOLDER = "[masked-secret]"

_SECRET_NAME = (
    r"(?:^|_)(?:KEY|PASS|PAT|AUTH|DSN|COOKIE|CREDENTIALS?|SECRETS|API_KEYS)(?:_|$)"
    r"|(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|_PWD|_PW)(?:_|\d*$)"
)
_NAME_OF_A_SETTING = r"^GIT_CONFIG_KEY_|_(?:FILE|PATH|DIR|URL|URI|HOST|NAME|USER|TYPE|MODEL|HEADER|PREFIX|BACKEND)$"
_NAME_OF_A_CREDENTIAL = (
    r"(?:PASS(?:WORD|WD|PHRASE)|SECRET|TOKEN|_PWD?|(?:^|_)PASS|(?:API|SECRET|ACCESS|PRIVATE)_?KEY)\d*$"
)
_NAME_OF_SOMETHING_PUBLIC = r"PUBLIC|PUBLISHABLE|(?:^|_)(?:ID|SHA|HASH|COMMIT|VERSION|BUCKET|DOMAIN|SOCK|SITE_KEY)$"
_TRIVIAL = r"(?i)true|false|none|null|\d{1,5}"
_PATH = r"[~.]?/[a-z.]+/.*"
_EVERYDAY = (
    r"localhost|127\.0\.0\.1|0\.0\.0\.0|develop(?:ment)?|production|staging|test(?:s|ing)?|default|warning"
    r"|(?:en|dis)abled|console|postgres(?:ql)?|sqlite3?|python3?|pytest|public|static|memory|\d{1,3}(?:\.\d{1,3}){1,2}"
)
_WRAPPED_BASE64 = r"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,76}+\r?\n)++[A-Za-z0-9+/]*+=*+"
# Between a name and its value in a shell, a dict, JSON, YAML or a pair.
_GIVEN = r"""\\?["']?\]?[ \t]{0,8}[=:,][ \t]{0,8}\\?["']?"""

Variable = tuple[str, str]

_held: set[str] = set()


class Spelling(NamedTuple):
    """`text` counts wherever it stands, or only as the group of `context`, a pattern."""

    text: str
    context: str = ""


class Masker:
    """Masks what looks like a secret, and the values of this process's secret variables.

    Masking keeps every line on its number, and masking twice changes nothing more.
    """

    def __init__(self, load_spellings: Callable[[], Iterable[Spelling]] = tuple) -> None:
        self._load_spellings = load_spellings

    @classmethod
    def for_project(cls, root: Path, readable: Sequence[str] = ()) -> "Masker":
        """Also masks the secrets in the project's `.env` files, and every value of those at or under `readable`."""
        return cls(lambda: _project_spellings(root, readable))

    def __call__(self, text: str) -> str:
        return _without(text, self.spans(text))

    def for_batch(self) -> Callable[[str], str]:
        """The same for many short texts. It reads the process's variables only once, at the first text."""
        known = cache(self._known)
        return lru_cache(maxsize=256)(lambda text: _without(text, spans) if (spans := _spans(text, known())) else text)

    def spans(self, text: str) -> list[Span]:
        """Where the secrets are, in order and without overlap."""
        return _spans(text, self._known())

    def _known(self) -> set[Spelling]:
        return self._file_secrets.union(*(if_secret(*variable) for variable in secret_variables()))

    @cached_property
    def _file_secrets(self) -> set[Spelling]:
        return set(self._load_spellings())


def _spans(text: str, known: set[Spelling]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted([*shaped_spans(text), *occurrences(text, known)]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _without(text: str, spans: Iterable[Span]) -> str:
    pieces, reached = [], 0
    for start, end in spans:
        pieces += [text[reached:start], PLACEHOLDER]
        reached = end
    return "".join([*pieces, text[reached:]])


def mask(text: str) -> str:
    """`text` without anything that looks like a secret or is the value of a secret variable of this process."""
    return Masker()(text)


def hold_secret(value: str) -> None:
    """From now on, treat a key that is in no variable like the value of a secret one."""
    _held.add(value)


def secret_variables() -> list[Variable]:
    """Those of this process's variables that are named like a credential, and the keys that it holds."""
    named = [(name, os.getenv(name, "")) for name in list(os.environ) if is_secret_name(name)]
    return [*named, *(("MODEL_API_KEY", value) for value in list(_held))]


def _project_spellings(root: Path, readable: Sequence[str]) -> Iterator[Spelling]:
    opened = opened_paths(root, readable)
    for file in env_files(root, readable):
        is_open = any(file.resolve().is_relative_to(path.resolve()) for path in opened)
        for name, value in read_variables(file):
            yield from if_secret(name, value)
            if is_open:
                yield from whatever_it_is(name, value, public=not is_secret_name(name) and _names_a_part(root, value))


def _names_a_part(root: Path, value: str) -> bool:
    """Masking the name of the project or of one of its folders would spoil every path."""
    inside = (os.path.lexists(f"{folder}/{value}") for folder in (root, root / "src"))
    return value in root.parts or root.is_relative_to(value) or any(inside)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether an environment variable is named like a credential."""
    return bool(re.search(_SECRET_NAME, _plain(name))) and not re.search(_NAME_OF_A_SETTING, _plain(name))


@lru_cache(maxsize=1024)
def if_secret(name: str, value: str) -> tuple[Spelling, ...]:
    """What to mask of a variable that may be a secret. A word such as `postgres` counts only after its name."""
    if not (is_secret_name(name) or _is_generated(value)) or _is_trivial(value) or re.fullmatch(_PATH, value):
        return tuple(spelling for token in url_tokens(value) for spelling in _everywhere(token))
    return _after_name(name, value) if _could_be_ordinary_text(value) else _everywhere(value)


def whatever_it_is(name: str, value: str, *, public: bool) -> tuple[Spelling, ...]:
    """What to mask of a variable that commands can read. A value that would garble all output counts after its name."""
    if _is_trivial(value):
        return _after_name(name, value) if value.isdigit() and is_secret_name(name) else ()
    if public or re.fullmatch(_EVERYDAY, value.lower()) or value in USUAL_PASSWORDS:
        return _after_name(name, value)
    if len(value) < 6 and not is_secret_name(name):
        return _after_name(name, value)
    if _could_be_ordinary_text(value):
        word = Spelling(value, rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\dm))({re.escape(value)})(?![A-Za-z0-9])")
        return (word, *_in_base64(value))
    inner = (value[start:end] for start, end in shaped_spans(value))
    return (*_everywhere(value), *(spelling for part in inner for spelling in _everywhere(part)))


def if_certain(name: str, value: str) -> tuple[Spelling, ...]:
    """What no commit may hold. Nothing excuses these, so a default, a setting or a public id is not among them."""
    if not _is_certain(name, value):
        inner = {value[start:end] for start, end in shaped_spans(value)} - {value}  # such as the password in a URL
        if not re.search(_NAME_OF_SOMETHING_PUBLIC, _plain(name)):
            inner.update(url_tokens(value))
        return tuple(spelling for part in inner for spelling in if_certain("PASSWORD", part))
    if _could_be_ordinary_text(value):
        return (Spelling(value, rf"""(?:{re.escape(name)}{_GIVEN}|["':])({re.escape(value)})(?=["'@]|[ \t]*$)"""),)
    return _everywhere(value)


def url_tokens(text: str) -> list[str]:
    """The generated parts of URLs, hosts aside. A webhook or a private registry has its key there."""
    urls = re.findall(r"://([^\s/@]+@)?[^\s/?]*(\S*)", text)
    return [run for url in urls for run in re.findall(r"[\w-]{20,}", " ".join(url)) if looks_random(run)]


def occurrences(text: str, spellings: set[Spelling]) -> Iterator[Span]:
    """Spans may overlap, and never cross a line end."""
    for value, context in spellings:
        if value in text:
            pattern = context or f"({re.escape(value)})"
            yield from (match.span(1) for match in re.finditer(pattern, text, re.MULTILINE))
    for block in re.finditer(_WRAPPED_BASE64, text) if spellings and "\n" in text else ():
        joined = "".join(block[0].split())
        if any(value in joined for value, context in spellings if not context):
            yield from (line.span() for line in re.compile(r"\S+").finditer(text, *block.span()))


def _is_certain(name: str, value: str) -> bool:
    is_default = value.lower() in USUAL_PASSWORDS or (is_stand_in(value) and not re.search(r"\d|.{16}", value))
    if len(value) < 6 or is_default or is_filler(value) or re.fullmatch(f"{_PATH}|{_EVERYDAY}", value.lower()):
        return False
    if _is_trivial(value) or re.search(f"{_NAME_OF_SOMETHING_PUBLIC}|{_NAME_OF_A_SETTING}", _plain(name)):
        return False
    like_a_password = len(value) >= 8 and all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d[A-Za-z]"))
    return bool(
        re.search(_NAME_OF_A_CREDENTIAL, _plain(name))
        or _is_generated(value)
        or (like_a_password and not re.search(r"[\s./:_-]", value))
        or (is_secret_name(name) and re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^\s.:]{16,}", value))
    )


def _plain(name: str) -> str:
    return re.sub(r"[.-]", "_", name.upper())


def _is_trivial(value: str) -> bool:
    return len(value) < 4 or value in PLACEHOLDER or bool(re.fullmatch(_TRIVIAL, value))


def _is_generated(value: str) -> bool:
    return looks_random(value) and bool(re.fullmatch(r"[\w+/=-]{20,}", value))


def _could_be_ordinary_text(value: str) -> bool:
    is_word = value.isalpha() and len(value) < 14 and (value.islower() or value.isupper() or value.istitle())
    return len(value) < 8 or is_word or (len(value) < 12 and is_stand_in(value) and not re.search(r"\d", value))


def _after_name(name: str, value: str) -> tuple[Spelling, ...]:
    return (Spelling(value, rf"{re.escape(name)}{_GIVEN}({re.escape(value)})"),)


def _everywhere(value: str) -> tuple[Spelling, ...]:
    """Each line as it is, as XML, a string literal and a URL escape it, and in base64."""
    lines = [line.strip() for line in value.splitlines() if len(line.strip()) >= 8 and not line.startswith("-----")]
    forms = set(lines)
    for line in lines:
        doubled = line.replace("\\", "\\\\")
        forms |= {doubled, doubled.replace('"', '\\"'), doubled.replace("'", "\\'")}
        forms.add(line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
        forms.add(re.sub(r"[^\w.~-]", lambda sign: "%" + _bytes(sign[0]).hex("%").upper(), line, flags=re.ASCII))
    return (*map(Spelling, forms), *_in_base64(value))


def _in_base64(value: str) -> tuple[Spelling, ...]:
    """The letters that depend on the value alone, for each of the three places where it can start."""
    content, forms = _bytes(value), set()
    for shift in range(3):
        letters = binascii.b2a_base64(bytes(shift) + content).decode()
        core = letters[(shift * 8 + 5) // 6 : (shift + len(content)) * 8 // 6]
        forms |= {core, core.replace("+", "-").replace("/", "_")}
    return tuple(Spelling(form) for form in forms if len(form) >= 7)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
