"""`cargo test` with its doctests, and nextest where a command has it write `{junit}`."""

import json
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from groundwire.verdicts.evidence import Case
from groundwire.verdicts.gutting import Assertions
from groundwire.verdicts.languages import rust_inline
from groundwire.verdicts.languages.rust import LANGUAGE
from groundwire.verdicts.runners import cargo_suites
from groundwire.verdicts.runners.cargo_project import MANIFEST, Packages, folders_above, listed, read_toml
from groundwire.verdicts.runners.cargo_results import DOCTEST, FOLDER, NAME, doctest_node, explained, read_cases
from groundwire.verdicts.runners.manifests import table
from groundwire.verdicts.runners.runner import SHIMS, Environment, Layout, Loan, Records, Runner, Suggestion

_PROBES = {"cargo.sh": f"{SHIMS}/cargo", "cargo-test.sh": "cargo-test.sh", "cargo-doctest.sh": "cargo-doctest.sh"}
_CONFIGURATION = (".cargo/config.toml", ".cargo/config")
_CHECKS = re.compile(r"assert|panic|unwrap|expect|unreachable|compile_fail|\?\s*[;.)]")


def _has_packages(paths: Iterable[str]) -> bool:
    return any(path.endswith(MANIFEST) for path in paths)


class _KeptBuilds(Environment):
    """Cargo trusts file times, so builds last only among the copies at one place, whose times follow their content."""

    def lend(self, copy: Path, paths: Collection[str], scratch: Path) -> Loan:
        if not _has_packages(paths):
            return Loan()
        # The sandbox may show these paths before it has the folder that `kept` leads to.
        (builds := (scratch / "kept").resolve() / FOLDER).mkdir(parents=True, exist_ok=True)
        names = ("CARGO_TARGET_DIR", "GROUNDWIRE_CARGO_BUILDS")
        return Loan(dict.fromkeys(names, str(builds)))


class Cargo(Runner):
    """A test's id looks like `src/lib.rs::tests::adds`, and a doctest's like `src/lib.rs::doc::total[1]`. Stable Rust
    will do. nextest works if it writes `{junit}`, but then always runs the whole suite.

    - A doctest or a `harness = false` program passes if it exits early with code 0. Code could also write to the
      harness's log.
    - Cargo's aliases, and a `cargo` called by its full path, are judged only by their exit code.
    """

    name = NAME
    tests = ("**/snapshots/*.snap", "proptest-regressions/")
    configuration = tuple(f"**/{path}" for path in (*_CONFIGURATION, ".config/nextest.toml"))
    sections = MappingProxyType({MANIFEST: cargo_suites.graft_settings})
    sources = (".rs",)
    sources_hold_tests = True
    build_folders = (("target", MANIFEST),)
    programs = ("cargo", "rustc")
    variables = ("CARGO_", "RUST")
    ignored_variables = ("CARGO_TERM_COLOR", "RUST_BACKTRACE")
    environment = _KeptBuilds
    probe_defers = True
    refusals = (
        r"error: (?:no matching package named|failed to (?:get|download) |rustc \S+ is not supported)",
        r"error: (?:toolchain .* is not installed|rustup could not choose|linker `\S+` not found)",
    )

    def suggest(self, project: Layout) -> list[Suggestion]:
        found = cargo_suites.suites(Packages(project)) if _has_packages(project.paths) else ()
        return [Suggestion(self.name, command, folder=folder) for folder, command in found]

    def support(self, project: Layout, paths: Collection[str]) -> Iterable[str]:
        return cargo_suites.support(Packages(project), paths) if _has_packages(project.paths) else ()

    def unrun(self, project: Layout, ran: Sequence[Case]) -> Iterable[tuple[str, Collection[str]]]:
        if not _has_packages(project.paths):
            return ()
        return cargo_suites.unrun(Packages(project), {case.file for case in ran})

    def install_probes(self, folder: Path, root: Path, originals: Sequence[Path]) -> dict[str, str]:
        for source, target in _PROBES.items() if shutil.which("cargo") else ():
            shutil.copyfile(Path(__file__).with_name("probes") / source, folder / target)
            (folder / target).chmod(0o755)
        return {}

    def order(self, only: Sequence[Case], records: Records) -> dict[str, str]:
        orders = {f"runner-{host}": runner for host, runner in _runners(records)}
        given = json.loads((records.folder / "orders").read_bytes())
        if given["only"]:  # they may all be another runner's
            orders["tests"] = "".join(f"{case.name}\n" for case in only if not _is_doctest(case))
            orders["doctests"] = " ".join(sorted({_doctest_filter(case) for case in only if _is_doctest(case)}))
            orders["targets"] = _targets(only, records.root) if only else ""
        if last := [node.partition(".rs::")[2] for node in given["last"] if ".rs::" in node]:
            orders["last"] = "".join(f"(^|::)(r#)?{name.replace('::', '::(r#)?')}(::|$)\n" for name in last)
        for name, text in orders.items():
            (records.folder / f"{FOLDER}.{name}").write_text(text)
        return {"GROUNDWIRE_CARGO": str(records.folder / FOLDER), "GROUNDWIRE_CARGO_SUITE": str(records.cwd)}

    def collect(self, records: Records, project: Layout) -> Iterable[Case]:
        return read_cases(records, Packages(project)) if (records.folder / FOLDER).is_dir() else ()

    def identify(self, reported: Sequence[Case], seen: Sequence[Case], project: Layout) -> Iterator[Case]:
        """nextest calls a test program `package`, `package::test` or `package::kind/name`."""
        if not reported or not _has_packages(project.paths):
            return
        packages, programs = Packages(project), {}
        for package in packages.manifests:
            for kind, name, root in packages.targets(package):
                ending = {"lib": "", "test": f"::{name}"}.get(kind, f"::{kind}/{name}")
                programs[packages.name(package) + ending] = (root, packages.workspace_of(package))
        for case in reported:
            if program := programs.get(case.id.removesuffix(f"::{case.name}")):
                file, node = packages.locate(program[0], case.name)
                known = replace(case, file=file, node=node, runner=self.name)
                yield explained(known, program[1], packages) if case.outcome == "failed" else known

    def process_of(self, case: Case) -> str:
        """A file does not tell which program it is part of, so a package's unit tests count as one, and so on."""
        place = re.match(r"(.*?/)??(src|tests|benches|examples)/", case.file)
        return case.node if _is_doctest(case) else place[0] if place else self.name

    def is_inline(self, case: Case) -> bool:
        """A file that holds only tests is in the suite anyway, by its folder or as `support`."""
        return _is_doctest(case) or "tests" not in case.file.split("/")[:-1]

    def graft_inline(self, path: str, host: bytes, donor: bytes) -> bytes:
        return rust_inline.graft(path, host, donor) if LANGUAGE.reads(path) else host

    def assertions(
        self, path: str, content: bytes, cases: Sequence[Case], sources: Collection[str]
    ) -> Iterator[tuple[Case, Assertions]]:
        yield from super().assertions(path, content, cases, sources)
        if LANGUAGE.reads(path) and any(map(_is_doctest, cases)):
            found = [doc for doc in rust_inline.docs(LANGUAGE.parse(path, content)) if doc.parts]
            for case in cases:
                own = [doc for doc in found if case.node.startswith(f"{doctest_node(path, doc.names)}[")]
                if lines := [line for doc in own for line in doc.examples]:
                    yield case, Assertions(any(_CHECKS.search(line) or "include_str" in line for line in lines))


def _is_doctest(case: Case) -> bool:
    return bool(DOCTEST.fullmatch(case.name))


def _doctest_filter(case: Case) -> str:
    """A word of the name that is there wherever the lines have moved. rustdoc splits filters at spaces."""
    named = DOCTEST.fullmatch(case.name)
    words: list[str] = re.findall(r"\w+", named[2] or "") if named else []
    return (words or posixpath.basename(case.file).split())[-1]


def _targets(only: Sequence[Case], root: Path) -> str:
    """The options with which Cargo builds no more than these tests need. None where that cannot be told."""
    if all(map(_is_doctest, only)):
        return "--doc"
    options = {None if _is_doctest(case) else _target(case.file, root) for case in only}
    return "" if None in options else " ".join(sorted(filter(None, options)))


def _target(file: str, root: Path) -> str | None:
    package = next((root / f for f in folders_above(file) if (root / f / MANIFEST).is_file()), None)
    if package is None or not (root / file).is_file():
        return None
    manifest, path = read_toml((package / MANIFEST).read_bytes()), (root / file).relative_to(package).as_posix()
    if named := re.fullmatch(r"tests/([\w-]+)(/main)?\.rs", path):
        is_usual = not listed(manifest, "test", dict) and "autotests" not in table(manifest, "package")
        return f"--test={named[1]}" if is_usual else None
    if not path.startswith("src/") or "path" in table(manifest, "lib"):
        return None
    has_programs = "bin" in manifest or any((package / each).exists() for each in ("src/main.rs", "src/bin"))
    if not (package / "src/lib.rs").is_file():
        return "--bins"
    return "--lib" if path == "src/lib.rs" or not has_programs else None


def _runners(records: Records) -> Iterator[tuple[str, str]]:
    """The programs through which the project has Cargo start its tests, by platform. The nearest comes last."""
    folders = (
        folder for folder in (*reversed(records.cwd.parents), records.cwd) if folder.is_relative_to(records.root)
    )
    for folder, file in ((folder, folder / name) for folder in folders for name in _CONFIGURATION):
        platforms = table(read_toml(file.read_bytes()), "target") if file.is_file() else {}
        for host in filter(re.compile(r"[\w.-]+").fullmatch, platforms):
            settings = table(platforms, host)
            if words := listed(settings, "runner", str) or str(settings.get("runner", "")).split():
                yield host, " ".join([str(folder / words[0]) if "/" in words[0] else words[0], *words[1:]])


RUNNER = Cargo()
