"""The Python API, from the public names."""

import ast
import inspect
from typing import get_args

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

import groundwire
from groundwire import api, middleware, testing
from groundwire.orchestrator.chat import screen
from groundwire.orchestrator.runs import events, result
from tests.docs.reference.source import codes, definition, details, table


def signature(name, function):
    arguments = ast.unparse(function.args).removeprefix("self, ")
    returns = f" -> {ast.unparse(function.returns)}" if function.name == name else ""
    line = f"{name}({arguments}){returns}"
    if len(line) <= 100:
        return line
    parts = [""]
    for piece in arguments.split(", "):  # A comma inside brackets does not end a parameter.
        is_open = parts[-1].count("[") > parts[-1].count("]")
        parts[-1:] = [f"{parts[-1]}, {piece}"] if is_open else [parts[-1], piece]
    return f"{name}(" + "".join(f"\n    {part}," for part in parts[1:]) + f"\n){returns}"


def shape(node):
    """How a function is called or a class is made, or else the class's fields."""
    maker = next((n for n in (node, *node.body) if getattr(n, "name", "") == "__init__"), node)
    if isinstance(maker, ast.FunctionDef) and node.name != "Event":
        return signature(node.name, maker)
    fields = (ast.unparse(field) for field in node.body if isinstance(field, ast.AnnAssign))
    return "\n".join(field for field in fields if not field.startswith("_"))


def entry(thing):
    node = definition(thing)
    assert ast.get_docstring(node), f"Give {node.name} a docstring."
    parts = [f"### {node.name}", shape(node) and f"```text\n{shape(node)}\n```", ast.get_docstring(node)]
    if properties := [name for name, of in vars(thing).items() if isinstance(of, property) and name[0] != "_"]:
        parts.append(f"Properties: {codes(properties)}.")
    return "\n\n".join(filter(None, parts))


def event_table(kinds):
    def row(kind):
        fields = codes(name for name in kind.model_fields if name != "at")
        return f"`{to_snake(kind.__name__)}`", fields, ast.get_docstring(definition(kind)) or ""

    return table(["`event`", "Fields", "Meaning"], map(row, kinds))


def page():
    public = [getattr(groundwire, name) for name in groundwire.__all__]
    results = [kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseModel)]
    sections = {
        "Functions": [thing for thing in public if inspect.isfunction(thing)],
        "Classes": [kind for kind in public if isinstance(kind, type) and kind not in results],
        "Results": [*results, result.StageResult, result.RunUsage],
        **{module.__name__: [getattr(module, name) for name in module.__all__] for module in (middleware, testing)},
    }
    yield details(api)
    for title, things in sections.items():
        yield f"## {title}"
        yield from map(entry, things)
    yield "## Events"
    yield 'The graphs write these to `stream_mode="custom"`, and a run\'s `events.jsonl` holds the same records.'
    yield event_table(get_args(events.AnyEvent))
    yield "The conversation adds these."
    yield event_table([screen.Replied, screen.Reported, screen.Shifted, screen.Remarked])
