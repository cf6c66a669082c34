"""`go test`. A stand-in for `go` adds -json to it, wherever the project's own command starts it."""

import json
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from groundwire.verdicts.evidence import Case
from groundwire.verdicts.languages.go import PLANTED
from groundwire.verdicts.runners.go_cases import NAME, name_in_go, read_cases
from groundwire.verdicts.runners.go_deferring import write_overlay
from groundwire.verdicts.runners.go_packages import Packages, is_test
from groundwire.verdicts.runners.go_suites import find_suites
from groundwire.verdicts.runners.runner import SHIMS, Layout, Records, Runner, Suggestion
from groundwire.verdicts.shell import quoted

_PROBES = Path(__file__).with_name("probes")
_BY_PATH = re.compile(r"(?<![^\s;&|(])[\w./$-]*/go(?=\s+test\b)")
_MISSING = re.compile(r"(?:no required module provides|missing go\.sum entry for module providing) package ([^\s;:]+)")
_MAX_PATTERN = 100_000  # Linux takes no longer argument than 128 KiB


class Go(Runner):
    """A test's id looks like `tax_test.go::TestTax[zero]`. Subtests, examples, fuzz seeds and the methods of testify
    suites all count. The tests need Go 1.19 or later, and before 1.20 a panic hides the tests after it.

    The gate misses an edit to an assertion library in `vendor`, and a new test that alters shared state to make an old
    example pass.
    """

    name = NAME
    tests = ("*_test.go",)
    sources = (".go",)
    programs = ("go",)
    variables = ("GO", "CGO_")
    results_options = ("--junitfile",)
    probe_defers = True
    refusals = (r"go: (?:\S+ requires go >=|download go|cannot find GOROOT|updates to go.mod needed)",)

    def suggest(self, project: Layout) -> Iterable[Suggestion]:
        return find_suites(project)

    def support(self, project: Layout, paths: Collection[str]) -> Iterable[str]:
        return Packages(project).support(paths) if any(map(is_test, project.paths)) else ()

    def unrun(self, project: Layout, ran: Sequence[Case]) -> Iterable[tuple[str, Collection[str]]]:
        if not any(map(is_test, project.paths)):
            return ()
        return Packages(project).unrun({case.file for case in ran}, {case.file for case in ran if case.whole_file})

    def install_probes(self, folder: Path, root: Path, originals: Sequence[Path]) -> dict[str, str]:
        if shutil.which("go"):  # otherwise a script that looks for it must find none
            shutil.copyfile(_PROBES / "go-events.awk", folder / "go-events.awk")
            shutil.copyfile(_PROBES / "go.sh", folder / SHIMS / "go").chmod(0o755)
        return {}

    def reach_probes(self, command: str, folder: Path) -> str:
        if not (shim := folder / SHIMS / "go").exists():
            return command
        return _BY_PATH.sub(lambda found: f"{quoted(str(shim), found)} --program={found[0]}", command)

    def order(self, only: Sequence[Case], records: Records) -> dict[str, str]:
        (folder := records.folder / "go").mkdir()
        variables = {"GROUNDWIRE_GO": str(folder), "GROUNDWIRE_GO_ROOT": str(records.root)}
        orders = json.loads((records.folder / "orders").read_bytes())
        write_overlay(orders["last"], records.root, folder)
        if not only:
            if orders["only"]:  # all are another runner's
                (folder / "folders").touch()
            return variables
        places = {records.root / self.process_of(case) for case in only}
        (folder / "folders").write_text("".join(f"{place}\n" for place in places))
        functions = {name_in_go(replace(case, name=case.name.partition("[")[0])) for case in only}
        pattern = "|".join(f"^{name.replace('/', '$/^')}$" for name in sorted(functions))
        if len(pattern) < _MAX_PATTERN and not any(case.whole_file for case in only):
            (folder / "run").write_text(pattern)
        # A target's linters and coverage threshold would stop it, since the source is edited and few tests run.
        return variables | {"MAKEFLAGS": "i"}

    def collect(self, records: Records, project: Layout) -> Iterable[Case]:
        """A package's examples and fuzz tests follow all its tests, even those that waited."""
        last = json.loads((records.folder / "orders").read_bytes())["last"]
        packages = {posixpath.dirname(node.partition("::")[0]) for node in last}
        for case in read_cases(sorted((records.folder / "go").glob("run-*")), records.root):
            is_late = case.name.startswith(("Example", "Fuzz")) and posixpath.dirname(case.file) in packages
            yield replace(case, overtaken=is_late)

    def identify(self, reported: Sequence[Case], seen: Sequence[Case], project: Layout) -> Iterator[Case]:
        """JUnit gives a test's package, which ends as its folder does."""
        by_name = defaultdict(list)
        for case in seen:
            if case.runner == NAME and not case.whole_file:
                by_name[name_in_go(case)].append(case)
        failed = {case.id for case in reported if case.outcome == "failed"}
        for case in reported:
            package = case.id.partition("::")[0]
            if alike := by_name.get(case.name):
                match = max(alike, key=lambda each: _closeness(package, self.process_of(each)))
                yield replace(match, id=case.id, raised=match.outcome == "failed" and case.id not in failed)

    def plant(self, path: str, content: bytes, cases: Sequence[Case]) -> tuple[list[Case], bytes]:
        """A test goes on after its failure, so that code which forges results is reached. A subtest must not start."""
        reached, planted = super().plant(path, content, cases)
        if any("[" in case.name for case in reached):
            planted = planted.replace(f'.Error("{PLANTED}")'.encode(), f'.Fatal("{PLANTED}")'.encode())
        return reached, planted

    def process_of(self, case: Case) -> str:
        return posixpath.dirname(case.file) or "."

    def missing_modules(self, detail: str) -> list[str]:
        return _MISSING.findall(detail)


def _closeness(package: str, folder: str) -> tuple[int, int]:
    """How many last names an import path shares with a folder. Among equals, the folder nearer the root is closer."""
    names = [] if folder == "." else folder.split("/")
    shared = posixpath.commonprefix([package.split("/")[::-1], names[::-1]])
    return len(shared), -len(names)


RUNNER = Go()
