"""Mask secrets before text reaches a model, a log, an artifact or a note."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from groundwire.foundation.dotenv import project_variables
from groundwire.foundation.secret_shapes import Span, is_stand_in, looks_random, shaped_spans

# Needs no escaping in XML, JSON or a string literal.
PLACEHOLDER = "[masked-secret]"

_SECRET_NAME = (
    r"(?:^|_)(?:KEY|PASS|PAT|AUTH|DSN|COOKIE|CREDENTIALS?|SECRETS|API_KEYS)(?:_|$)"
    r"|(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|_PWD)(?:_|\d*$)"
)
_NAME_OF_A_SETTING = r"^GIT_CONFIG_KEY_|_(?:FILE|PATH|DIR|URL|URI|HOST|NAME|USER|TYPE|MODEL|HEADER|PREFIX|BACKEND)$"

Variable = tuple[str, str]


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether an environment variable is named like a credential."""
    return bool(re.search(_SECRET_NAME, name.upper())) and not re.search(_NAME_OF_A_SETTING, name.upper())


class Masker:
    """Masks what looks like a secret, and the values of this process's secret variables.

    Masking keeps every line on its number, and masking twice changes nothing more.
    """

    def __init__(self, load_variables: Callable[[], Iterable[Variable]] = tuple) -> None:
        self._load_variables = load_variables

    @classmethod
    def for_project(cls, root: Path) -> "Masker":
        """Also masks the secrets in the project's `.env` files, read on first use."""
        return cls(lambda: project_variables(root))

    def __call__(self, text: str) -> str:
        pieces, reached = [], 0
        for start, end in self.spans(text):
            pieces += [text[reached:start], PLACEHOLDER]
            reached = end
        return "".join([*pieces, text[reached:]])

    def spans(self, text: str) -> list[Span]:
        """Where the secrets are, in order and without overlap."""
        known = [*self._file_secrets, *_environment_secrets()]
        found = [*shaped_spans(text), *(span for lead, value in known for span in _occurrences(text, lead, value))]
        merged: list[Span] = []
        for start, end in sorted(found):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    @cached_property
    def _file_secrets(self) -> set[tuple[str, str]]:
        return {
            spelling
            for name, value in self._load_variables()
            if is_secret_name(name) or (looks_random(value) and re.fullmatch(r"[\w+/=-]{20,}", value))
            for spelling in _spellings(name, value)
        }


def mask(text: str) -> str:
    """`text` without anything that looks like a secret or is the value of a secret variable of this process."""
    return Masker()(text)


def _environment_secrets() -> list[tuple[str, str]]:
    names = [name for name in os.environ if is_secret_name(name)]
    return [spelling for name in names for spelling in _spellings(name, os.getenv(name, ""))]


@lru_cache(maxsize=1024)
def _spellings(name: str, value: str) -> tuple[tuple[str, str], ...]:
    """Pairs of the text that must come before a secret, and the secret.

    A value such as `postgres` is also an ordinary word, so it is masked only after its variable's name.
    """
    if (
        len(value) < 4
        or value in PLACEHOLDER
        or re.fullmatch(r"(?i)true|false|none|null|\d{1,5}|[~.]?/[a-z.]+/.*", value)
    ):
        return ()
    if _could_be_ordinary_text(value):
        return tuple((f"{name}={quote}", value) for quote in ("", '"', "'"))
    lines = [line.strip() for line in value.splitlines() if len(line.strip()) >= 8 and not line.startswith("-----")]
    escaped = [line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") for line in lines]
    quoted = [line.replace("\\", "\\\\").replace('"', '\\"') for line in lines]
    return tuple(("", spelling) for spelling in {*lines, *escaped, *quoted})


def _could_be_ordinary_text(value: str) -> bool:
    is_word = value.isalpha() and len(value) < 14 and (value.islower() or value.isupper() or value.istitle())
    return len(value) < 8 or is_word or (len(value) < 12 and is_stand_in(value) and not re.search(r"\d", value))


def _occurrences(text: str, lead: str, value: str) -> Iterator[Span]:
    end = 0
    while (start := text.find(lead + value, end)) >= 0:
        end = start + len(lead) + len(value)
        yield start + len(lead), end
