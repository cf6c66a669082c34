"""Find the forbidden text, code and imports that a change brings in."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache

from groundwire.base.errors import Blocked
from groundwire.base.globs import Globs
from groundwire.verdicts.evidence import Invariant, Violation
from groundwire.verdicts.languages.imports import reads_imports
from groundwire.verdicts.languages.modules import LIBRARY, importing
from groundwire.verdicts.languages.patterns import matching_lines, parses, words_of
from groundwire.verdicts.languages.syntax import GRAMMARS, grammar_of, is_code
from groundwire.verdicts.rules.checks import overdue_message
from groundwire.verdicts.trees import Tree, as_text

SECONDS = 5.0
_SECONDS_FOR_A_CHARACTER = 1e-6
_PARSING_IS_SLOWER = 10
_PLACEHOLDER = re.compile(r"(?:^|/)(?:\.[^/]*|readme[^/]*)$", re.IGNORECASE)
_LIKE_AN_IMPORT = re.compile(r"\s*(?:#\s*include|import|use|using|open|alias|.*\brequire(?:_\w+)?\W+[\"'])")


class Overdue(Blocked):
    """A note's pattern used up its time."""


class Forbidden:
    """What a check bans, with one allowance of time for all the texts that it is given. It works in any thread.

    `files` are the project's paths, by which an import is resolved. `read` gives the text of a manifest among them.
    """

    def __init__(
        self, invariant: Invariant, files: Collection[str] = (), read: Callable[[str], str] = lambda _: ""
    ) -> None:
        self.invariant = invariant
        self._files = frozenset(files)
        self._read = cache(read)
        self._seconds = SECONDS

    def starts(self, text: str, path: str = "") -> list[int]:
        """Where the matches start. Raises `Overdue`."""
        self._seconds += len(text) * _SECONDS_FOR_A_CHARACTER * (1 if self.invariant.forbid else _PARSING_IS_SLOWER)
        began = time.thread_time()
        try:
            return self._in_text(text) if self.invariant.forbid else self._in_code(text, path)
        except (TimeoutError, MemoryError):
            raise Overdue(overdue_message(self.invariant)) from None
        finally:
            self._seconds -= time.thread_time() - began

    def _in_text(self, text: str) -> list[int]:
        import regex  # Unlike `re`, it can give up.

        matches = regex.finditer(self.invariant.forbid, text, regex.MULTILINE, timeout=max(self._seconds, 0.001))
        return [match.start() + _blank_lead(match[0]) for match in matches]

    def _in_code(self, text: str, path: str) -> list[int]:
        if self._seconds < 0:  # A parser cannot be interrupted, so time is up between two files.
            raise TimeoutError
        check = self.invariant
        if not can_read(check, path):
            lines = _suspect_lines(check, text) if is_code(path) else []
        elif check.pattern:
            lines = matching_lines(check.pattern, path, text)
        else:
            lines = [found.line for found in importing(check.never_import, path, text, self._files, self._read)]
        starts = [0, *(found.end() for found in re.finditer("\n", text))] if lines else []
        return [starts[line - 1] for line in lines]


def _blank_lead(match: str) -> int:
    """The length of the blank lines before a match's text, so that its first line with text is cited."""
    return match.rfind("\n", 0, len(match) - len(match.lstrip())) + 1 if match.strip() else 0


def can_read(check: Invariant, path: str) -> bool:
    """A match in code that the check cannot read is only a suspicion."""
    return bool(check.forbid or (grammar_of(path) if check.pattern else reads_imports(path)))


def _suspect_lines(check: Invariant, text: str) -> list[int]:
    words = set(words_of(check.banned.removeprefix(LIBRARY)))
    return [
        number
        for number, line in enumerate(text.split("\n"), 1)
        if words and words <= set(re.findall(r"\w+", line)) and (check.pattern or _LIKE_AN_IMPORT.match(line[:200]))
    ]


def why_unusable(check: Invariant, paths: Iterable[str]) -> str:
    """Why a check of code could match in none of its files. Empty if it could, or if they are yet to be written."""
    if not (check.pattern or check.never_import):
        return ""
    files = [path for path in covered(check, paths) if can_read(check, path) or not _PLACEHOLDER.search(path)]
    grammars = sorted({grammar_of(path) for path in files if can_read(check, path)})
    if files and not grammars:
        return f"`{check.banned}` is for files such as {files[0]}, whose language this kind of check cannot read."
    if check.pattern and not any(parses(check.pattern, grammar) for grammar in grammars or GRAMMARS):
        languages = " or ".join(grammars) or "any language"
        return f"the pattern `{check.pattern}` is not one whole expression or statement in {languages}."
    return ""


def covered(invariant: Invariant, paths: Iterable[str]) -> list[str]:
    """A check that names no files covers them all, except the notes, which have to spell the pattern out."""
    globs = Globs(invariant.paths or ("*", "!/.memory/"))
    return [path for path in globs.filter(paths) if path != invariant.note_path]


def brought_in(
    check: Invariant, base: Tree, tree: Tree, changed: Iterable[str], renames: Mapping[str, str]
) -> list[Violation]:
    """The new matches in the `changed` paths, and in the files that left the check's globs. Raises `Overdue`."""
    paths = covered(check, sorted(changed))
    paths = list(dict.fromkeys([*paths, *(renames[old] for old in paths if old in renames)]))
    before, after = ({path: as_text(content, path) for path, content in side.read_all(paths)} for side in (base, tree))

    def read(path: str) -> str:
        side = tree if path in tree.entries else base
        return "".join(as_text(content, path) for _, content in side.read_all([path]))

    return new_violations(Forbidden(check, base.entries.keys() | tree.entries.keys(), read), before, after)


def new_violations(pattern: Forbidden, before: Mapping[str, str], after: Mapping[str, str]) -> list[Violation]:
    """The matches in `after` that `before` lacks. Both map the changed files that it covers to their text.

    An old match stays old when its line moves, to another file too, or is edited in a file that gains no match.
    """
    old, new = list(_matches(pattern, before)), list(_matches(pattern, after))
    unclaimed = Counter(match.text for match in old)
    staying = Counter((match.path, match.text) for match in old)
    fresh = []
    for match in sorted(new, key=lambda match: (match.path, match.text) not in staying):
        if unclaimed[match.text]:
            unclaimed[match.text] -= 1
        else:
            fresh.append(match)
    edited = Counter(match.path for match in old if unclaimed[match.text] > 0)
    gained = Counter(match.path for match in fresh)
    return sorted((match for match in fresh if gained[match.path] > edited[match.path]), key=lambda m: (m.path, m.line))


def _matches(pattern: Forbidden, texts: Mapping[str, str]) -> Iterator[Violation]:
    for path, text in texts.items():
        line, position = 1, 0
        for found in pattern.starts(text, path):
            line, position = line + text.count("\n", position, found), found
            start = max(text.rfind("\n", max(position - 200, 0), position) + 1, position - 200)
            yield Violation(pattern.invariant, path, line, text[start : position + 200].partition("\n")[0].strip())
