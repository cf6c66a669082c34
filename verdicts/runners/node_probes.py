"""What the runners under Node share: reading their probes' records, and matching them with JUnit."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from groundwire.verdicts.evidence import Case, Outcome
from groundwire.verdicts.gutting import Failure
from groundwire.verdicts.languages.javascript_syntax import SUFFIXES
from groundwire.verdicts.runners.runner import Layout, Records, Runner

_SUFFIX = r"\.(?:[cm]?[jt]sx?|vue|svelte)"
_FRAME = re.compile(rf"^\s*at (?:.*? \()?(?:async )?(?:file://)?(.+?{_SUFFIX})(?:\?[^:]*)?:(\d+):\d+\)?$", re.M)
_MENTION = re.compile(rf"(?:file://)?([\w./@+-]+{_SUFFIX})[:(]")
_ASSERTION = re.compile(r"\s*(\w*Assertion\w*|Error: (expect\(|expected |Snapshot )|assert[.(])")
_ABSENT = re.compile(
    r"is not (a function|a constructor|defined)|Cannot find (module|package)|does not provide an export|ENOENT"
    r"|Named export .* not found|Failed to (load url|resolve import)"
)
_COMPILE = re.compile(r"SyntaxError|Transform failed|Failed to parse source|PARSE_ERROR|Parse failure|\bTS\d{4,5}:")
_PACKAGE = re.compile(
    r"""(?:Cannot find (?:module|package) |Failed to resolve import )['"]((?:@[\w.-]+/)?\w[\w.-]*)[/'"]"""
)
_SEPARATORS = re.compile(r"(?:::|[\s>\[\]/])+")
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")


class Record(msgspec.Struct, frozen=True):
    """A probe's line. It replaces an earlier one with its `key`. Without `names`, it is about the whole file."""

    key: str
    cwd: str = ""
    file: str = ""
    names: tuple[str, ...] = ()
    outcome: Outcome | None = None
    detail: str = ""
    seconds: float = 0
    retried: bool = False
    overtaken: bool = False


def read_records(content: bytes) -> list[Record]:
    latest: dict[str, Record] = {}
    for line in content.splitlines():
        try:
            record = msgspec.json.decode(line, type=Record)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue  # the process died as it wrote, and the line that opened its file still stands
        latest[record.key] = record
    return list(latest.values())


def case_of(record: Record, runner: str, root: str, paths: Collection[str]) -> Case | None:
    """None for what is no test of the project at `root`."""

    def inside(path: str) -> str:
        relative = posixpath.relpath(posixpath.join(record.cwd, path), root)
        return "" if relative.startswith("../") or "node_modules/" in relative else source_of(relative, paths)

    if not (record.outcome and record.file and (file := inside(record.file))):
        return None
    node, name = "::".join((file, *record.names)), record.names[-1] if record.names else file
    case = Case(node, name, record.outcome, file, node, seconds=record.seconds, retried=record.retried, runner=runner)
    case = replace(case, whole_file=not record.names, overtaken=record.overtaken)
    if record.outcome != "failed":
        return case
    frames = [(inside(unquote(path)), int(line)) for path, line in _FRAME.findall(record.detail)]
    origin = next((path for path, _ in frames if path in paths), "")
    line = next((line for path, line in frames if path == file), 0)
    failure = failure_of(record.detail, loading=case.whole_file)
    if failure == "compile":
        blamed = (inside(path) for path in _MENTION.findall(record.detail))
        case = replace(case, file=next((path for path in blamed if path in paths), file))
    return replace(case, detail=record.detail, raised=True, failure=failure, origin=origin, line=line)


def failure_of(detail: str, *, loading: bool) -> Failure:
    if _ASSERTION.match(detail):
        return "assertion"
    if _ABSENT.search(detail if loading else detail.partition("\n")[0]):
        return "absent"
    return "compile" if loading and _COMPILE.search(detail) and "JSON.parse" not in detail else "error"


def source_of(path: str, paths: Collection[str]) -> str:
    """The TypeScript file that a built file came from: the one whose path ends most like its own, if there is one."""
    if path in paths:
        return path
    parts = posixpath.splitext(path)[0].split("/")
    endings = tuple(f"/{parts[-1]}{suffix}" for suffix in _TYPESCRIPT)
    shared = {each: len(set(parts) & set(each.split("/"))) for each in paths if f"/{each}".endswith(endings)}
    best = [each for each, count in shared.items() if count == max(shared.values())]
    return best[0] if len(best) == 1 else path


def _words(*texts: str) -> str:
    return _SEPARATORS.sub(" ", " ".join(texts)).strip()


class NodeRunner(Runner):
    """A test's id looks like `src/tax.test.js::tax::rounds down`. Vitest and Jest write no snapshots in the gate, so
    run a new snapshot test once yourself. Mocha may run new tests last, which repeats their `before` and `after` hooks.

    The gate notices code that replaces `node:assert`, `node:test` or a matcher of Vitest or Jest, unless the code puts
    the original back in time. It watches Chai only when that is loaded with `require`.
    """

    probe = ""  # how the names of its probe's records start
    sources = SUFFIXES

    def collect(self, records: Records, project: Layout) -> Iterable[Case]:
        files = records.folder.glob(f"{self.probe}-*.jsonl")
        found = (record for file in files for record in read_records(file.read_bytes()))
        root = str(Path(records.root).resolve())
        cases = filter(None, (case_of(record, self.name, root, project.paths) for record in found))
        return sorted(cases, key=lambda case: case.file)  # files end in any order

    def identify(self, reported: Sequence[Case], seen: Sequence[Case], project: Layout) -> Iterator[Case]:
        by_words = defaultdict(list)
        for case in (case for case in seen if case.runner == self.name and not case.whole_file):
            file, _, titles = case.node.partition("::")
            for group in dict.fromkeys(self.junit_classes(posixpath.basename(file), titles, case.name)):
                by_words[_words(group, titles)].append(case)
        for case in reported if by_words else ():
            group, _, rest = case.id.partition("::")
            group = posixpath.basename(group) if re.search(rf"{_SUFFIX}$", group) else group
            if twins := by_words.get(_words(group, rest)):
                # Tests with one id cannot be told apart, so the id has raised only if all of them have.
                like = next((twin for twin in twins if twin.outcome == "failed"), twins[0])
                yield replace(like, id=case.id, raised=all(twin.raised for twin in twins))

    def junit_classes(self, file: str, titles: str, name: str) -> Iterable[str]:
        """What the runner's JUnit reporters may put before a test's full title in its id."""
        return ("",)

    def process_of(self, case: Case) -> str:
        return case.file

    def missing_modules(self, detail: str) -> list[str]:
        return _PACKAGE.findall(detail)
