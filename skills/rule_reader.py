"""Read the files of rules that lie in one folder, with their imports, and never a file that a model may not see."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from groundwire.base.errors import UsageError
from groundwire.base.globs import Globs
from groundwire.base.rule_files import PLACES, Place, is_rule_path
from groundwire.base.textfile import read_document
from groundwire.skills.rule_syntax import Header, imports_in, matches, only_imports, read_header

MAX_BYTES = 100_000
"""Bytes in a rule file."""
MAX_IMPORT_DEPTH = 5
"""Levels of `@path` imports that are followed from a rule file."""
MAX_IMPORTS = 200
MAX_FILES_IN_A_FOLDER = 2000

_PRIVATE = re.compile(r"(?:^|/)\.(?:git|groundwire)/", re.I)
_PLAIN_MARKDOWN = re.compile(r"(?!.*(?:^|/)\.(?:env|ssh/|aws/|gnupg/)).*\.mdc?|\.cursorrules", re.I)


class RuleFile(NamedTuple):
    """Two files that say the same have one `digest`."""

    path: str
    text: str
    digest: str

    @property
    def named(self) -> str:
        """The mark of a context that was told of the file, but not given all of it."""
        return f"named {self.digest}"


class Rule(NamedTuple):
    """A file in one of the agents' places. It governs `folder`, as far as its header says."""

    path: str
    folder: str
    header: Header

    def covers(self, path: str) -> bool:
        """The globs of a nested rule may start at its folder or at the root: people write both."""
        prefix = f"{self.folder}/" if self.folder else ""
        if self.header.when == "manual" or not f"{path}/".startswith(prefix):
            return False
        spellings = {path, path.removeprefix(prefix)}
        return self.header.when != "by path" or any(matches(self.header.globs, each) for each in spellings)


class RuleReader:
    """A file that cannot be read is left out, and `problems` has the cause under its path.

    `reached` gathers the files that are rules only because an import or a symlink leads to them, present or not.
    """

    def __init__(self, root: Path, hidden: Sequence[str] = ()) -> None:
        self.problems: dict[str, str] = {}
        self.reached: set[str] = set()
        self._root = os.path.realpath(root)
        self._hidden = Globs(hidden, ignore_case=True)
        self._listings: dict[str, dict[str, str]] = {}
        self._texts: dict[str, str] = {}

    def rules_in(self, folder: str) -> list[Rule]:
        places = (place for place in PLACES if place.nested or not folder)
        found = ((path, place) for place in places for path in self._paths(folder, place) if is_rule_path(path))
        return [Rule(path, folder, read_header(self._text(path), place.default)) for path, place in found]

    def files_of(self, rule: Rule) -> list[RuleFile]:
        """The rule, then what it imports, each once. A file of nothing but imports is left out."""
        bodies, level = {rule.path: rule.header.body}, [rule.path]
        for _ in range(MAX_IMPORT_DEPTH):
            named = (self._target(path, name) for path in level for name in imports_in(bodies[path]))
            level = [path for path in dict.fromkeys(named) if path and path not in bodies]
            if len(bodies) + len(level) > MAX_IMPORTS + 1:
                self.problems[rule.path] = f"{rule.path} imports more than {MAX_IMPORTS} files. The rest are not read."
                level = level[: MAX_IMPORTS + 1 - len(bodies)]
            bodies |= {path: read_header(self._text(path)).body for path in level}
        return [RuleFile(path, body, digest_of(body)) for path, body in bodies.items() if not only_imports(body)]

    def find(self, name: str, folder: str = "") -> str:
        """The path of `name` under `folder`, in whatever case it was saved, or an empty string."""
        for part in name.split("/"):
            names = self._listing(folder)
            if not (saved := names.get(part) or names.get(part.lower())):
                return ""
            folder = posixpath.join(folder, saved)
        return folder

    def _listing(self, folder: str) -> dict[str, str]:
        if folder not in self._listings:
            names = []
            with suppress(OSError, ValueError):
                names = sorted(os.listdir(f"{self._root}/{folder}"))  # noqa: PTH208
            self._listings[folder] = {name.lower(): name for name in names} | {name: name for name in names}
        return self._listings[folder]

    def _paths(self, folder: str, place: Place) -> list[str]:
        if not (path := self.find(place.name, folder)):
            return []
        if not place.suffix:
            return [path] if Path(self._root, path).is_file() else []
        paths: list[str] = []
        for file in self._walk(path, set()):
            if len(paths) == MAX_FILES_IN_A_FOLDER:
                self.problems[path] = f"{path} holds more than {MAX_FILES_IN_A_FOLDER} rules. The rest are not read."
                break
            paths += [file] if file.lower().endswith(place.suffix) else []
        return paths

    def _walk(self, folder: str, seen: set[str]) -> Iterator[str]:
        if (real := self._real(folder)) is None:
            self.problems[folder] = f"{folder} links to a folder outside the project, so it is not sent to a model."
        elif real not in seen:
            seen.add(real)
            for name in sorted(set(self._listing(folder).values())):
                path = f"{folder}/{name}"
                yield from self._walk(path, seen) if os.path.isdir(f"{self._root}/{path}") else [path]  # noqa: PTH112

    def _real(self, path: str) -> str | None:
        real = os.path.realpath(os.path.join(self._root, path))  # noqa: PTH118
        return real.removeprefix(f"{self._root}/") if real.startswith(f"{self._root}/") else None

    def _target(self, importer: str, name: str) -> str:
        """An import starts at its file's folder. Cursor's and Kiro's start at the root."""
        folders = dict.fromkeys([posixpath.dirname(importer), posixpath.dirname(self._real(importer) or ""), ""])
        places = [] if name.startswith("~") else [self._real(posixpath.join(folder, name)) for folder in folders]
        if found := next((path for path in places if path and os.path.isfile(f"{self._root}/{path}")), ""):  # noqa: PTH113
            self.reached.add(found)
        elif name.lower().endswith(".md"):  # Anything else may be a person's handle or a package.
            self.reached.update(filter(None, places[:1]))
            cause = "does not exist" if places and places[0] else "is outside the project"
            self.problems[f"{importer}@{name}"] = f"{importer} imports {name}, which {cause}, so it is not sent."
        return found

    def _text(self, path: str) -> str:
        if path not in self._texts:
            try:
                self._texts[path] = self._read(path)
            except UsageError as error:
                self._texts[path], self.problems[path] = "", str(error)
        return self._texts[path]

    def _read(self, path: str) -> str:
        if (real := self._real(path)) is None:
            raise UsageError(f"{path} links to a file outside the project, so it is not sent to a model. Copy it in.")
        if any(map(self._is_hidden, {path, real})):
            raise UsageError(f"{path} is hidden, or links to a hidden file, so it is not sent to a model.")
        if real != path:
            self.reached.add(real)
        return read_document(Path(self._root, real), max_bytes=MAX_BYTES, name=path).text

    def _is_hidden(self, path: str) -> bool:
        if _PRIVATE.search(path) or self._hidden.matches(path):
            return True
        return not _PLAIN_MARKDOWN.fullmatch(path) and self._secrets.matches(path)

    @cached_property
    def _secrets(self) -> Globs:
        """These take a hook too long to compile, so Markdown that none of them can match does without."""
        from groundwire.modes.permissions import SECRET_FILES

        return Globs(SECRET_FILES, ignore_case=True)


def digest_of(text: str) -> str:
    from hashlib import sha256  # Most hooks find no rule, and need not load it.

    return sha256(" ".join(text.split()).encode()).hexdigest()[:16]
