"""The steps of a run, and the result of several."""

import ast
import inspect

from groundwire.orchestrator.parallel.batch import TracksResult
from groundwire.orchestrator.track import graph
from tests.docs.reference.source import field_meanings, table


def key_meanings(module, name):
    """Each key of the dictionary that a module calls `name`, with the comment above it."""
    text = inspect.getsource(module)
    found = next(n.value for n in ast.parse(text).body if ast.unparse(n).startswith((f"{name} =", f"{name}:")))
    lines, meanings, start = text.splitlines(), {}, found.lineno
    for key, value in zip(found.keys, found.values, strict=True):
        meanings[key.value] = " ".join(line.strip("# ") for line in lines[start : key.lineno - 1])
        assert meanings[key.value], f"Put a comment above {key.value!r} in {name}."
        start = value.end_lineno
    return meanings


def page():
    steps, keys = key_meanings(graph, "STEPS"), field_meanings(TracksResult)
    yield "## The cycle"
    yield table(["Step", "What happens"], [(f"`{name}`", steps[name]) for name in graph.STEPS])
    yield "## The result of `tracks --json`"
    yield table(["Key", "Meaning"], [(f"`{name}`", keys[name]) for name in TracksResult.__struct_fields__])
