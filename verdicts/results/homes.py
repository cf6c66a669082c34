"""Find the file that each test lives in. Few runners say."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from groundwire.verdicts.evidence import Case

_QUOTED = re.compile(r"""(["'`])(.+?)\1""")
_DEFINED = re.compile(r"\b(?:def|fn|func|fun|void)\s+(\w+)")


class Homes:
    """`sources` yields the path and text of each test file. It is called only if a test's id gives no file."""

    def __init__(self, paths: Collection[str], sources: Callable[[], Iterable[tuple[str, str]]]) -> None:
        self._paths = paths
        self._sources = sources

    def of(self, case: Case) -> str:
        """The test's file, or "" if it cannot be told."""
        group = case.id.partition("::")[0]
        named = next((path for path in (case.file, group, case.name) if path in self._paths), "")
        return named or self._by_module(group) or self._by_name(case)

    def _by_module(self, dotted: str) -> str:
        """`a.b.C` is in `a/b/C.java`, or in `a/b.py`, under any source folder."""
        parts = dotted.partition("$")[0].split(".")
        for length in range(len(parts), min(1, len(parts) - 1), -1):
            if len(files := self._modules.get(".".join(parts[:length]), [])) == 1:
                return files[0]
        return ""

    def _by_name(self, case: Case) -> str:
        """The one file that spells out the test's name. Names of enclosing suites break a tie."""
        files: set[str] = set()
        for name in (case.name, *reversed(re.split(r"::| > |/", case.id))):
            holders = self._names.get(name.strip(), set())
            files = (files & holders or files) if files else holders
            if len(files) == 1:
                return min(files)
        return ""

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        modules = defaultdict(list)
        for path in self._paths:
            stem, _, suffix = path.rpartition(".")
            if suffix in ("py", "java", "kt", "scala", "groovy", "rb", "php", "cs"):
                parts = stem.split("/")
                for start in range(len(parts)):
                    modules[".".join(parts[start:])].append(path)
        return modules

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        names = defaultdict(set)
        for path, text in self._sources():
            for name in (*(quoted[1] for quoted in _QUOTED.findall(text)), *_DEFINED.findall(text)):
                names[name].add(path)
        return names
