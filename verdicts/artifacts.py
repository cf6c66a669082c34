"""One run's folder of artifacts: its output, its JUnit files, what the probes observed, and how it ended."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree.ElementTree import Element

import msgspec
from msgspec.structs import asdict, replace

from groundwire.base.globs import Globs
from groundwire.verdicts import junit
from groundwire.verdicts.evidence import Case, Run
from groundwire.verdicts.gutting import Failure, Gutting
from groundwire.verdicts.runners.registry import runner_named
from groundwire.verdicts.trees import Tree

OUTPUT = "output.log"
_ENDING = "run.json"
_OBSERVATIONS = "witness.json"
_PATH = re.compile(r"[\w./-]+")
_WITHHELD = "This output is withheld, since it may show a test under gate.holdout. Run the command to see it.\n"
_MARK = "[held out]"
_CUT = "..."
_SHORTEST = 8  # Less than this turns up by chance.
_LONGEST_PIECE = 240


class Observation(msgspec.Struct, frozen=True, gc=False):
    """The fields of a `Case` that only a probe can give. `id` is empty where the runner can tell it from the node."""

    file: str
    raised: bool = False
    retried: bool = False
    runner: str = "pytest"  # stored reports may lack it
    failure: Failure = ""
    origin: str = ""
    line: int = 0
    id: str = ""
    overtaken: bool = False

    @classmethod
    def of(cls, case: Case) -> "Observation":
        return cls(**{field: getattr(case, field) for field in cls.__struct_fields__})


class Observations(msgspec.Struct, frozen=True):
    """What a probe saw inside the runner, to set against what the runner reported. `tests` is keyed by node."""

    tests: dict[str, Observation] = {}
    patched: dict[str, str] = {}
    strays: tuple[str, ...] = ()
    crashes: dict[str, str] = {}
    gutting: Gutting = Gutting()


class Results(NamedTuple):
    """A results file that cannot be read stays as bytes."""

    documents: Sequence[Element | bytes]
    observations: Observations | None

    @property
    def roots(self) -> list[Element]:
        return [document for document in self.documents if isinstance(document, Element)]


def merge_observations(contents: Iterable[bytes]) -> Observations | None:
    """What several processes observed. None if no process left a readable record."""
    parts = []
    for content in contents:
        try:
            parts.append(msgspec.json.decode(content, type=Observations))
        except msgspec.DecodeError:
            continue  # its tests count as unseen, which never helps a change
    return _merged(parts)


def _merged(parts: Sequence[Observations]) -> Observations | None:
    if not parts:
        return None
    return Observations(
        tests={node: seen for part in parts for node, seen in part.tests.items()},
        patched={name: file for part in parts for name, file in part.patched.items()},
        strays=tuple(sorted({path for part in parts for path in part.strays})),
        crashes={file: origin for part in parts for file, origin in part.crashes.items()},
        gutting=sum((part.gutting for part in parts), Gutting()),
    )


def _nodes_by_id(observations: Observations) -> dict[str, str]:
    return {seen.id or runner_named(seen.runner).junit_id(node): node for node, seen in observations.tests.items()}


def _with_observations(cases: Iterable[Case], observations: Observations, files: Mapping[str, str]) -> list[Case]:
    """Add to each reported test what was seen of it, or else its file."""
    nodes, found = _nodes_by_id(observations), []
    for case in cases:
        if node := nodes.get(case.id):
            seen = asdict(observations.tests[node])
            seen["id"], seen["node"] = case.id, node
            found.append(replace(case, **seen))
        else:
            found.append(replace(case, file=files.get(case.id, "")))
    return found


def _unreported(cases: Sequence[Case], observations: Observations) -> tuple[str, ...]:
    """The tests that raised, if the results show no failure at all."""
    if any(case.outcome == "failed" for case in cases):
        return ()
    matched = {case.node for case in cases}
    # An id that cannot be predicted, as under --junit-prefix, is recognised by the test's own name.
    others = {case.name.partition("[")[0] for case in cases if not case.node}
    raised = (node for node, seen in observations.tests.items() if seen.raised and node not in matched)
    return tuple(node for node in raised if node.partition("[")[0].rpartition("::")[2] not in others)


class Ending(msgspec.Struct, frozen=True, kw_only=True):
    """`files` gives the file of each test that no probe saw. `problem` is that of one suite among several."""

    command: str
    exit_code: int | None
    timed_out: bool
    seconds: float
    expects_results: bool = False
    problem: str = ""
    modified: tuple[str, ...] = ()
    created: tuple[str, ...] = ()
    files: dict[str, str] = msgspec.field(default_factory=dict, name="homes")


def save_check(folder: Path, ending: Ending, output: str, holdout: Globs) -> None:
    """Keep a run of a check. It may well run the held-out tests too."""
    _save_output(folder, ending, _WITHHELD if _may_reveal(ending, output, holdout) else output)


def _may_reveal(ending: Ending, output: str, holdout: Globs) -> bool:
    """Without results, nobody can tell whose failure the output shows, so a mention of a held-out file decides."""
    return bool(holdout) and ending.exit_code != 0 and any(map(holdout.matches, set(_PATH.findall(output))))


def _save_output(folder: Path, ending: Ending, output: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUT).write_bytes(output.encode(errors="replace"))
    (folder / _ENDING).write_bytes(msgspec.json.encode(ending))


def save_tests(
    folder: Path,
    ending: Ending,
    output: str,
    *,
    results: Sequence[Results],
    clean: Callable[[str], str],
    file_of: Callable[[Case], str],
    holdout: Globs,
    withhold: Callable[[str], str],
) -> None:
    """Keep a run of the suites, with the output passed through `clean` and held-out tests' text removed."""
    documents = [document for each in results for document in each.documents]
    roots = [root for each in results for root in each.roots]
    observations = _merged([each.observations for each in results if each.observations])
    cases = [case for root in roots for case in junit.cases_in(root)]
    seen = observations or Observations()
    known = {each: seen.tests[node].file for each, node in _nodes_by_id(seen).items()}
    files = {case.id: file for case in cases if case.id not in known and (file := file_of(case))}
    known |= files
    secret = {case.id for case in cases if holdout.matches(known.get(case.id, case.file))}
    failed = {case.id for case in cases if case.outcome == "failed"}
    if failed & secret or (not cases and _may_reveal(ending, output, holdout)):
        output = _WITHHELD
        for root in roots:
            junit.withhold(root, lambda case: case.id in secret)
    for root in roots:
        junit.rewrite_messages(root, withhold)
    _save_output(folder, replace(ending, files=files), withhold(clean(output)))
    for number, document in enumerate(documents, 1):
        content = junit.serialize(document) if isinstance(document, Element) else withhold(document.decode()).encode()
        (folder / f"results-{number}.xml").write_bytes(content)
    if observations is not None:
        (folder / _OBSERVATIONS).write_bytes(msgspec.json.encode(observations))


def load_run(folder: Path) -> Run:
    """Read a run from its artifacts. The gate and `verify` both get their evidence this way."""
    ended = (folder / _ENDING).read_bytes()
    ending = msgspec.json.decode(ended, type=Ending)
    seen = (folder / _OBSERVATIONS).read_bytes() if (folder / _OBSERVATIONS).exists() else None
    files = sorted(folder.glob("results-*.xml")) if ending.expects_results else []
    read = _remembered_run if files else _run
    run = read(ended, seen, tuple(file.read_bytes() for file in files))
    return replace(run, output=(folder / OUTPUT).read_bytes().decode(errors="replace"))


def _run(ended: bytes, seen: bytes | None, results: tuple[bytes, ...]) -> Run:
    ending = msgspec.json.decode(ended, type=Ending)
    observations = Observations() if seen is None else msgspec.json.decode(seen, type=Observations)
    cases, problem = _results(results) if ending.expects_results else ([], "")
    cases = _with_observations(cases, observations, ending.files)
    return Run(
        exit_code=ending.exit_code,
        timed_out=ending.timed_out,
        cases=junit.number_duplicates(cases),
        problem=ending.problem or problem,
        modified=ending.modified,
        created=ending.created,
        observed=seen is not None,
        patched=observations.patched,
        strays=observations.strays,
        crashes=observations.crashes,
        gutting=observations.gutting,
        unreported=_unreported(cases, observations) if cases else (),
    )


# A gate reads each run three times: to judge, to report, and to check the report. The key is the files' whole content.
_remembered_run = lru_cache(maxsize=8)(_run)


def _results(files: Sequence[bytes]) -> tuple[list[Case], str]:
    if not files:
        return [], "it wrote no results to {junit}"
    try:
        return [case for file in files for case in junit.cases_in(junit.parse(file))], ""
    except junit.BadResults as error:
        return [], f"its results file {error}"


class HeldOutText:
    """Takes the text of held-out tests out of what a run shows, since any test or code beside them could print it.

    Call it with a text. It finds lines as written or as quoted, also where an assertion's message cut them.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        spellings = {spelling for line in lines if len(line) >= _SHORTEST for spelling in _spellings(line)}
        self._lines = sorted(spellings, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for line in self._lines:
            text = text.replace(line, _MARK)
        pieces = text.split(_CUT) if self._lines else [text]
        for number in range(1, len(pieces)):
            before, after = pieces[number - 1 : number + 1]
            if size := max((n for line in self._lines for n in _overlaps(before, line)), default=0):
                pieces[number - 1] = before[:-size] + _MARK
            if size := max((n for line in self._lines for n in _overlaps(line, after)), default=0):
                pieces[number] = _MARK + after[size:]
        return _CUT.join(pieces)


def held_out_text(tree: Tree, ignored: Iterable[str], holdout: Globs) -> HeldOutText:
    """The lines that held-out files have, and no other file of their kind. `ignored` are files beside `tree`."""
    if not holdout:
        return HeldOutText(())
    secret = dict(tree.read_all(holdout.filter(tree.entries)))
    for path in holdout.filter(ignored):
        with contextlib.suppress(OSError):
            secret[path] = (tree.git.root / path).read_bytes()
    kinds = {PurePosixPath(path).suffix for path in secret}
    lines = {line for content in secret.values() for line in _lines(content)}
    for _, content in tree.read_all(p for p in tree.entries if p not in secret and PurePosixPath(p).suffix in kinds):
        lines -= _lines(content)
    return HeldOutText(lines)


def _lines(content: bytes) -> set[str]:
    return {line.strip() for line in content.decode("utf-8-sig", errors="replace").splitlines()}


def _spellings(line: str) -> set[str]:
    quoted = (repr(line), repr(f'{line}"')[:-1], json.dumps(line), json.dumps(line, ensure_ascii=False))
    return {line, *(text[1:-1] for text in quoted)}


def _overlaps(left: str, right: str) -> Iterable[int]:
    """The lengths at which `left` ends as `right` starts."""
    if right[:_SHORTEST] not in left[-_LONGEST_PIECE:]:
        return ()
    return (n for n in range(_SHORTEST, min(len(right), _LONGEST_PIECE) + 1) if left.endswith(right[:n]))
