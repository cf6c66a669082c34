"""The test runners, from the registry. Those that inherit one docstring share a section."""

import inspect

from groundwire.verdicts.comparison import judge
from groundwire.verdicts.runners.registry import RUNNERS, USUAL_TESTS
from groundwire.verdicts.runners.runner import Runner
from groundwire.verdicts.running import cache, packages
from tests.docs.reference.source import codes, details


def page():
    sections = {}
    for runner in RUNNERS:
        text = inspect.getdoc(type(runner))
        assert text != inspect.getdoc(Runner), f"Give {type(runner).__name__} a docstring with its ids and limits."
        sections.setdefault(text, []).append(runner.name or "Other runners")
    yield f"The default of `gate.tests` is {codes(USUAL_TESTS)}."
    yield from ("## Patched packages", details(packages))
    yield from ("## Reused runs", details(cache), "## A check's own files", details(judge))
    for text, names in sections.items():
        yield f"## {', '.join(names)}\n\n{text}"
