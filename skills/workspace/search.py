"""Search the project's text with git, and show the hits as the model would read them.

The `search` tool skips UTF-16 files, and finds only ASCII text in other legacy encodings.
"""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from groundwire.base.errors import Refusal
from groundwire.base.git import Git
from groundwire.base.secrets import PLACEHOLDER
from groundwire.skills.workspace.file_kinds import is_cache
from groundwire.skills.workspace.reading import load

MAX_HITS = 100
MAX_CONTEXT = 10
MAX_LINES_WITH_CONTEXT = 300
MAX_PATTERN_CHARACTERS = 1000

_MAX_HITS_IN_ONE_OF_MANY = 20
_MAX_LINE_CHARACTERS = 240
_MAX_NAMED_FILES = 20
_MAX_COUNTED_FILES = 1000
_FILES_AT_ONCE = 10
_SECONDS = 20
# A person's own git settings must not change what is found or how it is printed.
_GREP = ("-c", "grep.column=false", "-c", "submodule.recurse=false", "grep", "--no-color", "-I", "-z")


class Search:
    def __init__(self, root: Path, mask: Callable[[str], str]) -> None:
        self._root = root
        self._git = Git(root, {"LC_ALL": "C.UTF-8"})
        self._mask = mask

    def run(self, pattern: str, under: str, wanted: Callable[[str], bool], context: int = 0) -> str:
        """Hits as `path:line: text`, in the `wanted` files. Ignored files count only if `under` is itself ignored."""
        if not pattern or len(pattern) > MAX_PATTERN_CHARACTERS or re.search(r"[\0\n\ud800-\udfff]", pattern):
            raise Refusal(f"The pattern must be one line of 1 to {MAX_PATTERN_CHARACTERS} characters.")
        files = list(islice(filter(wanted, self._matching_files(pattern, under)), _MAX_COUNTED_FILES))
        at_least = "At least " if len(files) == _MAX_COUNTED_FILES else ""
        context = min(max(context, 0), MAX_CONTEXT)
        room = MAX_LINES_WITH_CONTEXT if context else MAX_HITS
        each = min(MAX_HITS if len(files) == 1 else _MAX_HITS_IN_ONE_OF_MANY, room // (2 * context + 1))
        shown: list[str] = []
        while files and len(shown) < room:
            numbers = self._line_numbers(pattern, files[:_FILES_AT_ONCE])
            for _ in range(min(len(files), _FILES_AT_ONCE)):
                if len(shown) < room:
                    path = files.pop(0)
                    shown += self._hits(pattern, path, numbers.get(path, []), each, context)
        if files:
            names = ", ".join(files[:_MAX_NAMED_FILES]) + (", ..." if len(files) > _MAX_NAMED_FILES else "")
            shown.append(f"[{at_least}{len(files)} more files match. Narrow the pattern or the path: {names}]")
        return "\n".join(shown).encode(errors="replace").decode() or "No matches."

    def files(self, under: str) -> list[str]:
        """The files in a folder, in order. Ignored ones count only if the folder is itself ignored."""
        scope = [] if self._is_ignored(under) else ["--exclude-standard"]
        listed = Git(self._root / under).attempt("ls-files", "-z", "--cached", "--others", *scope).stdout
        found: set[str] = set()
        for name in filter(None, os.fsdecode(listed).split("\0")):
            path = os.path.normpath(f"{under}/{name}")
            is_repository = os.path.lexists(f"{self._root}/{path}/.git") and not (self._root / path).is_symlink()
            found.update(self.files(path) if is_repository and path != under else [path])
        return sorted(p for p in found if os.path.lexists(self._root / p) and (not is_cache(p) or is_cache(under)))

    def _is_ignored(self, folder: str) -> bool:
        git = self._git.with_env(GIT_LITERAL_PATHSPECS="0")
        return folder != "." and git.succeeds("check-ignore", "--quiet", "--no-index", "--", f"./{folder}")

    def _matching_files(self, pattern: str, under: str) -> Iterator[str]:
        scope = "--no-exclude-standard" if self._is_ignored(under) else "--exclude-standard"
        found = {os.fsdecode(name) for name in self._grep(pattern, ["-l", scope], [under]).split(b"\0") if name}
        return (path for path in sorted(found) if not is_cache(path) or is_cache(under))

    def _line_numbers(self, pattern: str, files: list[str]) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        output = self._grep(pattern, ["-n", "--no-exclude-standard"], files)
        for hit in re.finditer(rb"([^\0]+)\0(\d+)\0[^\n]*\n", output):
            numbers.setdefault(os.fsdecode(hit[1]), []).append(int(hit[2]))
        return numbers

    def _hits(self, pattern: str, path: str, numbers: list[int], limit: int, context: int) -> list[str]:
        """The text comes from the whole file, decoded and masked, since one line of a private key looks harmless."""
        try:
            lines = self._mask(load(self._root / path, path)[1].raw).split("\n")
        except Refusal as refusal:
            return [f"[{refusal} It matches.]"]
        found = (n for n in numbers if n <= len(lines) and not _matches_only_a_secret(pattern, lines[n - 1]))
        first = list(islice(found, limit))
        if context:
            hits = list(_in_context(path, lines[:-1] if not lines[-1] else lines, first, context, pattern))
        else:
            hits = [f"{path}:{number}: {_shortened(lines[number - 1].strip(), pattern)}" for number in first]
        more = sum(1 for _ in found)
        return hits + ([f"[{more} more in {path}]"] if more else [])

    def _grep(self, pattern: str, options: list[str], paths: list[str]) -> bytes:
        # Without this, `$` would not match before a carriage return.
        expression = f"(*ANYCRLF){pattern}" if "$" in pattern and self._dialect == "-P" else pattern
        words = [*_GREP, "--no-index", self._dialect, *options, "-e", expression, "--", *paths]
        try:
            done = self._git.attempt(*words, seconds=_SECONDS)
        except subprocess.TimeoutExpired:
            raise Refusal(f"The search took over {_SECONDS} seconds. Simplify the pattern or give a path.") from None
        if done.returncode not in (0, 1):
            cause = done.stderr.decode(errors="replace").strip().rpartition("': ")[2].removeprefix("fatal: ")
            escaped = re.sub(r"([^\w\s])", r"\\\1", pattern)
            raise Refusal(f"The pattern fails as a regular expression: {cause}. For the plain text, use: {escaped}")
        return done.stdout

    @cached_property
    def _dialect(self) -> str:
        """Perl's expressions, unless git was built without them."""
        probe = self._git.attempt("grep", "--no-index", "-P", "-e", r"\d", "--", "no such file")
        return "-P" if probe.returncode in (0, 1) else "-E"


def _in_context(path: str, lines: list[str], hits: list[int], context: int, pattern: str) -> Iterator[str]:
    """As grep prints them. The indentation stays, so that the lines can be quoted in an edit."""
    near = {n for hit in hits for n in range(max(hit - context, 1), min(hit + context, len(lines)) + 1)}
    for number in sorted(near):
        sign = ":" if number in hits else "-"
        yield f"{path}{sign}{number}{sign} {_shortened(lines[number - 1].rstrip(), pattern)}"
        if number + 1 not in near:
            yield "--"


def _matches_only_a_secret(pattern: str, line: str) -> bool:
    """Such hits would let a model spell a secret out, one letter at a time."""
    return PLACEHOLDER in line and not _matches(pattern, line)


def _shortened(line: str, pattern: str) -> str:
    if len(line) <= _MAX_LINE_CHARACTERS:
        return line
    start = max(0, line.find(max(re.split(r"\\.|\W", pattern), key=len)) - _MAX_LINE_CHARACTERS // 3)
    return f"{'...' if start else ''}{line[start : start + _MAX_LINE_CHARACTERS]}..."


def _matches(pattern: str, line: str) -> bool:
    try:
        return bool(re.search(pattern, line.rstrip("\r")[:_MAX_LINE_CHARACTERS]))
    except re.error:
        return False
