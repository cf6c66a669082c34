"""Match project-relative paths against patterns written as in `.gitignore`."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import product
from math import prod

from groundwire.base.errors import UsageError

MAX_WILDCARDS = 12
MAX_ALTERNATIVES = 64
VENDORED = r"(?:_?vendor(?:ed)?|third[-_]?party|node_modules|site-packages)"
"""A regular expression for the name of a folder that holds other people's code."""


def literal(path: str) -> str:
    """The pattern for exactly this path and whatever lies under it."""
    return "/" + re.sub(r"([\\*?\[\]{} ])", r"\\\1", path)


class Globs:
    """`*.py` matches at any depth, `src/*.py` from the root, and a folder's name all that is in it.

    The last pattern that matches decides, and `!` in front makes it an exception. A pattern with brackets also
    matches the path spelt that way, such as `app/[id]/page.tsx`. A malformed pattern raises `UsageError` on first use.
    """

    def __init__(self, patterns: Iterable[str], *, ignore_case: bool = False) -> None:
        self.patterns = tuple(patterns)
        self._ignore_case = ignore_case

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def matches(self, path: str) -> bool:
        """Whether the patterns cover `path`. End a folder's path with a slash."""
        if not self.patterns:
            return False
        if self._ignore_case:
            path = _fold(path)
        path = path.removeprefix("./")
        return next((included for search, included in self._rules if search(path)), False)

    def filter(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if self.matches(path)]

    def validate(self) -> None:
        """Raise `UsageError` now if a pattern is malformed."""
        self.matches("")

    @cached_property
    def _rules(self) -> list[tuple[Callable[[str], object], bool]]:
        patterns = [_fold(pattern) if self._ignore_case else pattern for pattern in reversed(self.patterns)]
        return [rule for pattern in patterns for rule in _compile(pattern)]


def _fold(text: str) -> str:
    """The spelling under which a case-insensitive file system compares names."""
    return unicodedata.normalize("NFC", text).casefold()


def _alternatives(pattern: str) -> list[str]:
    """`*.{ts,tsx}` as two patterns. Git would match nothing, and a check that matches nothing cannot fail."""
    parts = re.split(r"(?<!\\)\{([^{}]*,[^{}]*)\}", pattern)
    choices = [part.split(",") if index % 2 else [part] for index, part in enumerate(parts)]
    if prod(map(len, choices)) > MAX_ALTERNATIVES:
        raise UsageError(f"The glob {pattern!r} has more than {MAX_ALTERNATIVES} alternatives. Simplify it.")
    return ["".join(choice) for choice in product(*choices)]


@lru_cache(maxsize=2048)
def _compile(pattern: str) -> list[tuple[Callable[[str], object], bool]]:
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern  # Too slow to import for a hook with no globs.

    if len(re.findall(r"\*+", pattern)) > MAX_WILDCARDS:
        raise UsageError(f"The glob {pattern!r} has more than {MAX_WILDCARDS} wildcards. Simplify it.")
    rooted = re.sub(r"^(!?)\./(?=.)", r"\1/", "**" if pattern in (".", "./") else pattern)
    rooted = re.sub(r"/\*$", "/**", rooted)  # Git covers what is in a matched folder; the library would not.
    spellings = {rooted, re.sub(r"(?<!\\)([\[\]])", r"\\\1", rooted), *_alternatives(rooted)}
    compiled = []
    for spelling in spellings:
        try:
            compiled.append(GitIgnoreBasicPattern(spelling))
        except (ValueError, re.error):
            continue
    if not compiled:
        raise UsageError(f"The glob {pattern!r} is malformed. Write it as a line of .gitignore, with forward slashes.")
    return [(rule.regex.search, bool(rule.include)) for rule in compiled if rule.regex]
