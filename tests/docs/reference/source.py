"""Read what the source says of its own names, and lay it out as tables."""

import ast
import inspect
from itertools import pairwise
from pathlib import Path


def table(titles, rows):
    lines = [f"| {' | '.join(' '.join(cell.split()) for cell in row)} |" for row in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def definition(thing):
    """The source of a class or function, which has its annotations as they were written."""
    module = ast.parse(Path(inspect.getfile(thing)).read_text())
    return next(node for node in module.body if getattr(node, "name", "") == thing.__name__)


def field_meanings(kind):
    """The string under each field of a class."""
    return {
        field.target.id: below.value.value
        for field, below in pairwise(definition(kind).body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def literal_meanings(module, name):
    """Each value of the `Literal` that a module calls `name`, with the comment above it."""
    text = inspect.getsource(module)
    alias = next(n for n in ast.parse(text).body if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == name)
    lines, meanings, start = text.splitlines(), {}, alias.lineno
    for value in alias.value.slice.elts:
        meanings[value.value] = " ".join(line.strip("# ") for line in lines[start : value.lineno - 1])
        assert meanings[value.value], f"Put a comment above {value.value!r} in {name}."
        start = value.lineno
    return meanings
