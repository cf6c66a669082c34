"""Read what the source says of its own names, and lay it out as tables."""

import ast
import inspect
from itertools import pairwise
from pathlib import Path


def definition(thing):
    """The source of a class or function, which has its annotations as they were written."""
    module = ast.parse(Path(inspect.getfile(thing)).read_text())
    return next(node for node in module.body if getattr(node, "name", "") == thing.__name__)


def details(thing):
    """A docstring after its first paragraph."""
    text = inspect.getdoc(thing).partition("\n\n")[2]
    assert text, f"Give the docstring of {thing.__name__} a second paragraph."
    return text


def _assignments(body):
    for node, below in pairwise([*body, None]):
        match node:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield name, node, below


def docstrings(owner):
    """Each field of a class, or constant of a module, that has a string under it, with that string."""
    body = (ast.parse(inspect.getsource(owner)) if inspect.ismodule(owner) else definition(owner)).body
    return {
        name: below.value.value
        for name, _, below in _assignments(body)
        if isinstance(below, ast.Expr) and isinstance(below.value, ast.Constant)
    }


def comments(module, name, but=()):
    """Each value of the `Literal`, or key of the dictionary, that a module calls `name`, with the comment above it."""
    text = inspect.getsource(module)
    found = next(node.value for its, node, _ in _assignments(ast.parse(text).body) if its == name)
    lines, meanings = text.splitlines(), {}
    items = found.keys if isinstance(found, ast.Dict) else found.slice.elts
    for item in (item for item in items if item.value not in but):
        start = end = item.lineno - 1
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
        assert start < end, f"Put a comment above {item.value!r} in {name}."
        meanings[item.value] = " ".join(line.strip("# ") for line in lines[start:end])
    return meanings


def codes(names):
    return ", ".join(f"`{name}`" for name in names)


def table(titles, rows):
    lines = [f"| {' | '.join(' '.join(cell.split()) for cell in row)} |" for row in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def terms(title, meanings, column="Meaning"):
    """A table of names and their meanings. The empty name stands for all others."""
    return table([title, column], ((f"`{name}`" if name else "Anything else", text) for name, text in meanings.items()))


def values(title, module, name, column="Meaning"):
    """A table of the values of a `Literal`, or of the keys of a dictionary."""
    return terms(title, comments(module, name), column)


def keys(kind, but=()):
    """A table of a class's fields. Each must have a docstring."""
    meanings = docstrings(kind)
    return terms("Key", {name: meanings[name] for name in kind.__annotations__ if name not in but})


def sizes(*modules):
    """A table of the modules' constants that have a docstring."""
    rows = []
    for module in modules:
        meanings = docstrings(module)
        assert meanings, f"Put a docstring under a constant of {module.__name__}."
        for name, text in meanings.items():
            size = getattr(module, name)
            rows.append((text.removesuffix("."), f"{size / 60:g} minutes" if name.endswith("SECONDS") else f"{size:,}"))
    return table(["What", "At most"], rows)
