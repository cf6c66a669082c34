"""Tell a check's own scripts, settings and data from the product that it judges, and put the base's back.

If a change edits the scripts, tasks, settings or data of a check, such as a command in `gate.extra`, the check must
also pass with the base's version of them. They are found by reading the command, so a file with a computed name is
missed. A script that the change adds is trusted. Keep a check's data under `scripts/` or `tools/`, since elsewhere it
may be edited while the check fails at the base.
"""

import re
import sys
from collections.abc import Callable, Collection
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from groundwire.base.globs import Globs
from groundwire.verdicts.comparison import linters
from groundwire.verdicts.comparison.imports import CODE, importers, mentioning
from groundwire.verdicts.comparison.pair import Pair
from groundwire.verdicts.comparison.reach import Reach, Role
from groundwire.verdicts.comparison.renames import with_new_names
from groundwire.verdicts.runners.registry import CONFIGURATION
from groundwire.verdicts.trees import Entry, as_text

_TOOL_FOLDER = re.compile(r"[._]?(scripts?|tools?|tooling|ci|github|checks?|lint(ers?)?|hack|dev(tools)?|qa|tests?)/")
_CHECKER = re.compile(r"(^|[\W_])(check(s|er)?|audit|lint(er)?|verify|validate|guard|enforce|noxfile|smoke)([\W_]|$)")
_EXEMPTIONS = re.compile(r"ignore|allow|whitelist|exempt|exclu|exception|waive|baseline|suppress|skip", re.I)
_STANDARDS = re.compile(r"expected|golden|banned|forbid|deny|blocklist|blacklist|threshold|budget|polic|rules", re.I)
_PROSE = (".md", ".rst", ".adoc", ".html", ".css")
_MANIFEST = re.compile(r"requirements.*|.*\.lock|.*-lock\.\w+|go\.(mod|sum)|VERSION.*|CHANGE.*|README.*|LICEN.*")
_RUNNER_FILES = Globs(CONFIGURATION)

Edits = dict[str, Entry | None]


class OldJudge(NamedTuple):
    """Edits to the change that give a check its files as the base has them.

    `doubtful` files may as well be what the check inspects. `renamed` only tells scripts the product's new paths.
    """

    certain: Edits
    doubtful: Edits
    renamed: Edits


class Judges:
    """`named` are a stage's `files`. `gated` are the files whose tests the gate's own command runs, and so protects."""

    def __init__(
        self, pair: Pair, may_change: Callable[[str], bool], named: Collection[str], gated: Collection[str]
    ) -> None:
        self._pair, self._base, self._tree = pair, pair.base, pair.tree
        self._may_change, self._named, self._gated = may_change, Globs(named), gated
        self._text = cache(lambda path: as_text(pair.base.read(path) or b"", path).replace("\r\n", "\n"))
        self._importers = cache(lambda path: importers(pair.base, path))

    def of(self, command: str) -> OldJudge:
        """Empty if the change left the check alone, or may change what it touched."""
        reach = Reach(self._paths, self._text, self._belongs)
        reach.follow(command)
        known, others = reach.programs & linters.KNOWN, reach.programs - linters.KNOWN
        settings = {path for path in self._paths if any(linters.is_settings(path, name) for name in known)}
        for path in settings & self._base.entries.keys():
            reach.open(path, "", "settings")
        changed = {path for path in self._pair.changed_paths if not self._may_change(path)}
        files = {(path, role) for path, role in reach.files if path in changed}
        own = {path for path, role in files if self._belongs(path, role)} | (settings & changed)
        own |= self._beside_tests(reach, changed)
        scripts = {PurePosixPath(path).parent for path, role in reach.files if role == "started" and "/" in path}
        modules = {path for path, role in files if role == "imported" and (path, "started") not in files}
        data = {path for path in own & modules if self._may_be_product(path, scripts)}
        own -= data
        data |= {path for path, role in files if role == "read" and self._may_be_data(path)}
        data |= {path for path in changed if any(linters.is_settings(path, name) for name in others)}
        certain = {path: self._base.entries.get(path) for path in own} | self._sections(reach, known, changed - own)
        doubtful = {path: self._base.entries.get(path) for path in data} | self._sections(
            reach, reach.programs, changed
        )
        return OldJudge(
            certain,
            {path: entry for path, entry in doubtful.items() if path not in own and certain.get(path, 0) != entry},
            self._told_of_renames(reach, own),
        )

    @cached_property
    def _paths(self) -> set[str]:
        return self._base.entries.keys() | self._tree.entries.keys()

    def _belongs(self, path: str, role: Role) -> bool:
        file = PurePosixPath(path)
        if file.name in linters.SHARED:
            return False
        if path not in self._base.entries:
            return self._sways_when_added(file, role)
        if role == "settings":
            return True
        if role == "tested":
            is_test = self._pair.suite.holds(path) or self._is_tool(path) or "test" in file.stem
            return is_test and not self._is_gated(path)
        if role == "read" and path.endswith(CODE):
            return self._is_tool(path) and not self._pair.suite.holds(path) and not self._is_product(path, role)
        if role == "read":
            is_standard = _EXEMPTIONS.search(path) or _STANDARDS.search(path) or _CHECKER.search(path)
            return self._may_be_data(path) and bool(self._is_tool(path) or (is_standard and not self._is_used(path)))
        return path not in self._gated and not self._is_product(path, role)

    def _sways_when_added(self, file: PurePosixPath, role: Role) -> bool:
        """A new script is the change's to write. What an old one would pick up by itself is not."""
        if role == "imported":
            return (file.parent.name if file.stem == "__init__" else file.stem) in sys.stdlib_module_names
        if role == "read":
            return file.suffix not in CODE and bool(_EXEMPTIONS.search(file.name))
        return role == "settings"

    def _is_tool(self, path: str) -> bool:
        return bool(_TOOL_FOLDER.match(path))

    def _is_product(self, path: str, role: Role) -> bool:
        """Code that a check starts or imports is the check's, unless something shows that it is the product."""
        users = self._importers(path) if path.endswith(CODE) else []
        tests = [user for user in users if self._pair.suite.holds(user)]
        is_checker = bool(_CHECKER.search(PurePosixPath(path).stem))
        if self._is_tool(path):
            is_used = any(self._in_package(user) and not self._is_tool(user) for user in set(users) - set(tests))
            return is_used or (role == "started" and not is_checker and path in self._named.patterns)
        if is_checker and (role == "started" or not users or not self._in_package(path)):
            return self._in_package(path) and bool(users)
        return self._serves_product(path)

    def _serves_product(self, path: str) -> bool:
        """Whether it is the product by its own signs, or is imported by such code, however indirectly."""
        found = [path]
        for each in found:
            users = self._importers(each) if each.endswith(CODE) else []
            is_tested = any(map(self._pair.suite.holds, users))
            if is_tested or self._in_package(each) or self._named.matches(each) or self._is_entry_point(each):
                return True
            others = (user for user in users if not (self._is_tool(user) or _CHECKER.search(PurePosixPath(user).stem)))
            found += [user for user in others if user not in found]
        return False

    def _may_be_product(self, module: str, script_folders: Collection[PurePosixPath]) -> bool:
        """Nothing but its import ties the module to the check."""
        is_marked = self._is_tool(module) or _CHECKER.search(module) or _STANDARDS.search(module)
        return module in self._base.entries and not is_marked and PurePosixPath(module).parent not in script_folders

    def _in_package(self, path: str) -> bool:
        top, slash, _ = path.partition("/")
        if not slash or _CHECKER.search(top):
            return False
        return top in ("src", "lib", "app", "apps", "cmd", "pkg", "internal", "packages") or any(
            f"{top}/{sign}" in self._base.entries for sign in ("__init__.py", "__main__.py", "package.json")
        )

    def _is_entry_point(self, path: str) -> bool:
        return PurePosixPath(path).stem in ("main", "app", "cli", "index", "server", "manage", "setup", "__main__")

    def _may_be_data(self, path: str) -> bool:
        name = PurePosixPath(path).name
        if path.endswith(CODE) or name in linters.SHARED or _MANIFEST.fullmatch(name):
            return False
        if self._is_tool(path) or _EXEMPTIONS.search(name) or _STANDARDS.search(name):
            return not path.startswith((".memory/", ".github/workflows/")) and not self._in_prose_folder(path)
        return not (path.endswith(_PROSE) or self._named.matches(path) or self._in_package(path) or self._is_used(path))

    def _in_prose_folder(self, path: str) -> bool:
        return path.endswith(_PROSE) and path.startswith(("doc/", "docs/", "specs/", "plans/"))

    def _is_used(self, path: str) -> bool:
        """Whether the product's own code names this file."""
        users = mentioning(self._base, PurePosixPath(path).name)
        return any(self._in_package(user) and self._is_product(user, "started") for user in users)

    def _is_gated(self, path: str) -> bool:
        """The third rule already runs these tests, with what lies beside them, as the base wrote them."""
        if not self._gated:
            return self._pair.suite.holds(path)
        is_support = "test" not in PurePosixPath(path).stem.replace("conftest", "")
        folder = path.rpartition("/")[0]
        return path in self._gated or (is_support and any(file.startswith(folder) for file in self._gated))

    def _beside_tests(self, reach: Reach, changed: set[str]) -> set[str]:
        """The runner's files in the folders of tests that only this check runs."""
        tests = (path for path, role in reach.files if role == "tested" and self._belongs(path, role))
        folders = {folder for path in tests for folder in PurePosixPath(path).parents}
        return {path for path in _RUNNER_FILES.filter(changed) if PurePosixPath(path).parent in folders}

    def _sections(self, reach: Reach, programs: Collection[str], changed: set[str]) -> Edits:
        edits: Edits = {}
        shared = (path for path in changed if PurePosixPath(path).name in linters.SHARED)
        for path in shared if programs or reach.keys else ():
            keys = [key for file, key in reach.keys if file == path]
            present = self._tree.read(path) or b""
            grafted = linters.with_sections(path, present, self._base.read(path) or b"", programs, keys)
            if grafted != present and (present or self._text(path)):
                edits[path] = self._tree.store(grafted)
        return edits

    def _told_of_renames(self, reach: Reach, own: set[str]) -> Edits:
        """A script that looks at a file by its name must look at it under the new one."""
        moves = {old: new for old, new in self._pair.renames.items() if old not in own}
        edits: Edits = {}
        for path, role in reach.files if moves else ():
            is_own = path in self._base.entries and not self._may_change(path) and self._belongs(path, role)
            if is_own and (text := with_new_names(self._text(path), moves)) != self._text(path):
                edits[path] = self._tree.store(text.encode())._replace(mode=self._base.entries[path].mode)
        return edits
