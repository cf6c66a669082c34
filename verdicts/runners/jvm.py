"""What Maven and Gradle share: the layout of a module, and tests that are methods of classes."""

import json
import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from groundwire.base.secret_shapes import shaped_spans
from groundwire.verdicts.evidence import Case
from groundwire.verdicts.languages.language import decoded
from groundwire.verdicts.languages.registry import language_of
from groundwire.verdicts.runners.jvm_results import (
    SOURCES,
    TEST_FOLDER,
    Classes,
    Reported,
    compile_errors,
    package_of,
    unloaded,
)
from groundwire.verdicts.runners.manifests import parents
from groundwire.verdicts.runners.runner import Layout, Records, Runner

# Builds that are data for a test, or that the product ships.
_NO_MODULE = re.compile(r"(?:^|/)(?:src/(?:it|main|\w*[tT]est\w*)|node_modules|testdata|fixtures)/")
_LIBRARY = re.compile(r"/(org/(?:junit|testng|opentest4j|hamcrest|assertj|mockito)|junit/framework|kotlin/test)/")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # Debian's Maven colours its output even for a pipe
_WORD = re.compile(r"\w+")


class Chosen(NamedTuple):
    """A test to run alone. Without a `method`, that is its whole class. A method may end in `*`."""

    classname: str
    method: str


class JvmRunner(Runner):
    """A test's id looks like `src/test/java/shop/TaxTest.java::TaxTest::adds`. The gate reads JUnit, TestNG and
    kotlin.test. If it will have no network, run the build once yourself to fill the caches.

    - The gate misses forged reports, a Maven plugin that rewrites tests, and a Gradle property set in `buildSrc` or an
      applied script.
    - A command that sets `GRADLE_USER_HOME` is judged only by its exit code.
    - The runner's honesty is not checked for Groovy, Scala, Spock or Kotest.
    - TestNG, Failsafe, Android and Kotlin's build plugins have not been run with the gate.
    """

    tests = ("**/src/test/", "**/src/testFixtures/", "**/src/*[a-z]Test/", "**/src/*-test/", "**/src/it/")
    configuration: tuple[str, ...] = (
        *("junit-platform.properties", "testng*.xml"),
        *("**/META-INF/services/org.junit.*", "**/META-INF/services/org.testng.*"),
    )
    sources = (".java", ".kt")
    build_files: tuple[str, ...] = ()
    refused_to_compile: re.Pattern[str]
    """What the tool prints when a compiler failed. A test may print a compiler's messages too."""

    def narrow(self, chosen: Sequence[Chosen], records: Records) -> dict[str, str]:
        """The variables for a run of these tests, or of all if there are none."""
        raise NotImplementedError

    def recorded(self, records: Records, project: Layout) -> Iterable[Reported]:
        raise NotImplementedError

    def modules(self, paths: Collection[str]) -> list[str]:
        """The folders with a build file, each before those inside it."""
        files = (path for path in paths if path.endswith(self.build_files) and not _NO_MODULE.search(path))
        return sorted({posixpath.dirname(path) for path in files if posixpath.basename(path) in self.build_files})

    def order(self, only: Sequence[Case], records: Records) -> dict[str, str]:
        (records.folder / self.name).write_text(json.dumps(sorted({case.file for case in only if case.file})))
        return self.narrow(list(dict.fromkeys(_chosen(case, records) for case in only)), records)

    def started(self, records: Records) -> int:
        """By the file system's clock."""
        return (records.folder / self.name).stat().st_mtime_ns

    def collect(self, records: Records, project: Layout) -> list[Case]:
        if not self.modules(project.paths):
            return []
        records, classes = records._replace(output=_COLOUR.sub("", records.output)), Classes(project)
        cases = [classes.case(test, self.name) for test in self.recorded(records, project)]
        failed = self.refused_to_compile.search(records.output)
        errors = compile_errors(records.output, records.root, project, self.name) if failed else []
        # A chosen test did not load if it shares a build with code that does not compile, or if its module is new.
        silent = set(json.loads((records.folder / self.name).read_text())) - {case.file for case in (*cases, *errors)}
        for path in sorted(silent):
            if errors:
                cases.append(unloaded(path, errors[0].detail, self.name, "compile"))
            elif _is_all_tests(_module_of(path), project):
                cases.append(unloaded(path, "Its module is no part of this build.", self.name, "absent"))
        return [*errors, *cases]

    def identify(self, reported: Sequence[Case], seen: Sequence[Case], project: Layout) -> Iterator[Case]:
        nodes, classes = {case.node for case in seen if case.runner == self.name}, Classes(project)
        for case in reported if nodes else ():
            test = Reported("", case.id.partition("::")[0], case.name, case.outcome, case.detail, retried=case.retried)
            if (known := classes.case(test, self.name)).node in nodes:
                yield replace(known, id=case.id)

    def support(self, project: Layout, paths: Collection[str]) -> list[str]:
        """A class that takes a test library's name replaces the library's own, unless the project is that library."""
        shadows = {path: found[0] for path in paths if path.endswith(SOURCES) and (found := _LIBRARY.search(path))}
        tests = [path for path in project.paths if TEST_FOLDER.search(path)] if shadows else []
        own = {package for package in set(shadows.values()) if sum(package in path for path in tests) > len(shadows)}
        return [path for path, package in shadows.items() if package not in own]

    def unrun(self, project: Layout, ran: Sequence[Case]) -> Iterator[tuple[str, Collection[str]]]:
        modules = self.modules(project.paths)
        if not modules or any(case.failure == "compile" for case in ran):
            return
        inside = tuple(f"{module}/" if module else "" for module in modules)
        sources = [path for path in project.paths if path.endswith(self.sources) and path.startswith(inside)]
        tests = [path for path in sources if TEST_FOLDER.search(path) and "/resources/" not in path]
        if not (silent := set(tests) - {case.file for case in ran}):
            return
        texts = dict(project.read_all(tests))
        words = {path: set(_WORD.findall(decoded(content))) for path, content in texts.items()}
        mentions = Counter(word for names in words.values() for word in names)
        running = set[str]().union(*(words[path] for path in words if path not in silent))
        code = [path for path in sources if not TEST_FOLDER.search(path) and _stem(path) not in running]
        for path in sorted(silent & texts.keys()):
            # A class that another file names runs through that one, as a base class does.
            is_used = mentions[_stem(path)] > (_stem(path) in words[path])
            language = None if is_used else language_of(path)
            if language and any(language.tests(language.parse(path, texts[path]))):
                yield path, [each for each in code if _stem(each) in words[path]]

    def process_of(self, case: Case) -> str:
        return f"{self.name} {_module_of(case.file)}"


def outermost(folders: Collection[str]) -> list[str]:
    return [folder for folder in folders if not any(parent in folders for parent in parents(folder))]


def program(wrapper: str, installed: str, folder: str, project: Layout) -> str:
    """The nearest wrapper, as it is typed in `folder`. Git on Windows commits one that cannot be executed."""
    for depth, place in enumerate((folder, *parents(folder))):
        if (path := posixpath.join(place, wrapper)) in project.paths:
            is_plain = (project.root / path).exists() and not os.access(project.root / path, os.X_OK)
            return f"{'sh ' if is_plain else ''}{'../' * depth or './'}{wrapper}"
    return installed


def with_options(variable: str, options: Iterable[str]) -> dict[str, str]:
    """The person's own options stay, unless they hold a secret, which no command gets."""
    own = os.environ.get(variable, "")
    return {variable: " ".join(("" if any(shaped_spans(own)) else own, *options)).strip()}


def _chosen(case: Case, records: Records) -> Chosen:
    place, *names = case.node.partition("[")[0].split("::")
    if not case.file:
        return Chosen(posixpath.basename(place), "")
    source = records.root / case.file
    package = package_of(decoded(source.read_bytes())) if source.is_file() else ""
    classname = package + ("$".join(names[:-1]) or _stem(case.file))
    is_method = bool(names) and language_of(case.file) and re.fullmatch(r"[\w ]+", names[-1])
    return Chosen(classname, f"{names[-1]}{'*' if '[' in case.node else ''}" if is_method else "")


def _module_of(path: str) -> str:
    return f"/{path}".rpartition("/src/")[0].removeprefix("/")


def _is_all_tests(module: str, project: Layout) -> bool:
    """So it is with a new module, when its tests are taken to the base."""
    return bool(module) and all(TEST_FOLDER.search(path) for path in project.paths if path.startswith(f"{module}/"))


def _stem(path: str) -> str:
    return PurePosixPath(path).stem
