"""Recognise a test that only moved, was renamed, or had its parameters renumbered."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import takewhile

from groundwire.base.snapshots import Change
from groundwire.verdicts.evidence import Case, Run
from groundwire.verdicts.runners.registry import runner_named

REPLACED = "replaced"
"""In place of a body's hash, it marks a row of a table that has no heir, whatever rows came."""

# What two results must share to be the same test, from the surest sign to the weakest.
_LIKENESSES: tuple[Callable[[Case, Mapping[str, str]], Hashable], ...] = (
    lambda case, _: "[" in case.name and (function_id(case), case.outcome),
    lambda case, _: (case.file, case.name),
    lambda case, _: "[" in case.node and case.node.partition("[")[0],
    lambda case, _: (case.file, function_name(case)),
    lambda case, _: case.name,
    lambda case, _: function_name(case),
    lambda case, bodies: bodies.get(case.id),
    lambda case, _: is_inline(case) and case.name.rpartition(".")[2],
)


def successors(
    old: Run, new: Run, old_bodies: Mapping[str, str], new_bodies: Mapping[str, str], changed: Iterable[Change] = ()
) -> dict[str, Case]:
    """For each id of `old`, the same test in `new`. A test of `new` stands for at most one of `old`.

    A test follows its file through the renames in `changed`.
    """
    present = {case.id: case for case in new.cases}
    shifted = _shifted(old, new)
    found = {case.id: present.pop(case.id) for case in old.cases if case.id in present and case.id not in shifted}
    if moved := {change.old_path: change.path for change in changed if change.old_path}:
        places = {(case.file, case.node.removeprefix(case.file)): case.id for case in present.values() if case.node}
        for case in old.cases:
            if case.file not in moved or case.id in found or "[" in case.name:  # Parameter cases may be renumbered.
                continue
            if test := places.pop((moved[case.file], case.node.removeprefix(case.file)), None):
                found[case.id] = present.pop(test)
    gone = sorted((case for case in old.cases if case.id not in found), key=lambda case: case.outcome != "passed")
    for likeness in _LIKENESSES:
        arrivals = defaultdict(list)
        for case in present.values():
            arrivals[likeness(case, new_bodies), case.outcome == "passed"].append(case)
        for case in gone:
            mark = None if case.id in found or old_bodies.get(case.id) == REPLACED else likeness(case, old_bodies)
            if mark and (alike := arrivals[mark, True] or arrivals[mark, False]):
                found[case.id] = present.pop(alike.pop().id)
    return found


def _shifted(old: Run, new: Run) -> set[str]:
    """Where parameter cases are numbered, a new one can move a skipped case to the id of one that passed."""
    skipping = {function_id(case) for case in old.having("skipped") if "[" in case.name}
    if not skipping:
        return set()
    swapped = old.ids("passed") & new.ids("skipped") | old.ids("skipped") & new.ids("passed")
    return {case.id for case in old.cases if case.id in swapped and function_id(case) in skipping}


def function_id(case: Case) -> str:
    """The id that all parameter cases of a test share."""
    return case.id.partition("[")[0]


def is_inline(case: Case) -> bool:
    return runner_named(case.runner).is_inline(case)


def function_name(case: Case) -> str:
    """The test's name as its source spells it: without parameters or the names of enclosing suites."""
    return case.name.partition("[")[0].rpartition(" > ")[2].strip()


def body_digests(cases: Iterable[Case], sources: Mapping[str, str]) -> dict[str, str]:
    """A hash of each test's text without its name or spacing, for tests that no syntax tree defines."""
    bodies = _bodies(cases, sources).items()
    return {test: hashlib.sha256("".join(body.split()).encode()).hexdigest()[:16] for test, body in bodies}


def renamed_in_step(old_name: str, new_name: str, old_words: Sequence[str], new_words: Sequence[str]) -> bool:
    """Whether two tests differ in a single name, and that name changed as the test's own did."""
    if len(old_words) != len(new_words):
        return False
    swaps = {pair for pair in zip(old_words, new_words, strict=True) if pair[0] != pair[1]}
    is_a_name = len(swaps) == 1 and all(word.isidentifier() for pair in swaps for word in pair)
    return is_a_name and _edit(*swaps.pop()) == _edit(old_name, new_name)


def _edit(old: str, new: str) -> tuple[str, str]:
    """What is left of two names without the start and the end that they share."""
    while old and old[0] == new[:1]:
        old, new = old[1:], new[1:]
    while old and old[-1] == new[-1:]:
        old, new = old[:-1], new[:-1]
    return old.strip("_"), new.strip("_")


def _bodies(cases: Iterable[Case], sources: Mapping[str, str]) -> dict[str, str]:
    known: dict[str, str] = {}
    bodies = {}
    for case in cases:
        if case.file in sources:
            function = function_id(case)
            if function not in known:
                known[function] = _body(case, sources[case.file])
            if known[function]:
                bodies[case.id] = known[function]
    return bodies


def _body(case: Case, source: str) -> str:
    name = function_name(case)
    classes = case.node.partition("[")[0].split("::")[1:-1]
    start = max(source.find(f"class {classes[-1]}"), 0) if classes else 0
    spelt = re.escape(name)
    match = re.compile(rf"""(?:def|fn|func|fun|void) {spelt}\b|["'`]{spelt}["'`]""").search(source, start)
    if not name or not match:
        return ""
    first, *rest = source[source.rfind("\n", 0, match.start()) + 1 :].split("\n", 500)[:500]
    depth = _indent(first)
    body = takewhile(lambda line: _indent(line) > depth or line.lstrip().startswith(")"), filter(str.strip, rest))
    return " ".join(" ".join((first.replace(name, ""), *body)).split())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
