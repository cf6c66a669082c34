"""What the plugin in probes/witness.py saw inside pytest, to set against what pytest reported."""

import re
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from groundwire.verdicts.evidence import Case


class Sighting(msgspec.Struct, frozen=True):
    file: str
    raised: bool = False
    retried: bool = False


class Testimony(msgspec.Struct, frozen=True):
    """`tests` is keyed by pytest's node id."""

    tests: dict[str, Sighting] = {}
    patched: dict[str, str] = {}
    strays: tuple[str, ...] = ()


def merge(contents: Iterable[bytes]) -> Testimony | None:
    """One testimony from those of several processes. None if no process left a readable one."""
    parts = []
    for content in contents:
        try:
            parts.append(msgspec.json.decode(content, type=Testimony))
        except msgspec.DecodeError:
            continue  # its tests count as unseen, which never helps a change
    if not parts:
        return None
    return Testimony(
        tests={node: sighting for part in parts for node, sighting in part.tests.items()},
        patched={name: file for part in parts for name, file in part.patched.items()},
        strays=tuple(sorted({path for part in parts for path in part.strays})),
    )


def corroborate(cases: Iterable[Case], testimony: Testimony) -> list[Case]:
    """Add to each reported test what was seen of it."""
    nodes = {_junit_id(node): node for node in testimony.tests}
    found = []
    for case in cases:
        if node := nodes.get(case.id):
            seen = testimony.tests[node]
            case = replace(case, node=node, file=seen.file, raised=seen.raised, retried=seen.retried)
        found.append(case)
    return found


def unreported(cases: Sequence[Case], testimony: Testimony) -> tuple[str, ...]:
    """The tests that raised, if the results show no failure at all."""
    if any(case.outcome == "failed" for case in cases):
        return ()
    matched = {case.node for case in cases}
    # An id that cannot be predicted, as under --junit-prefix, is recognised by the test's own name.
    others = {case.name.partition("[")[0] for case in cases if not case.node}
    raised = (node for node, seen in testimony.tests.items() if seen.raised and node not in matched)
    return tuple(node for node in raised if node.partition("[")[0].rpartition("::")[2] not in others)


def _junit_id(node: str) -> str:
    """The id under which pytest's JUnit file lists a node."""
    address, bracket, parameters = node.partition("[")
    path, *names = address.split("::")
    *groups, name = re.sub(r"\.py$", "", path.replace("/", ".")), *names
    return "::".join(filter(None, (".".join(groups), name + bracket + parameters)))
