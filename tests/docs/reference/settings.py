"""The settings, from their fields."""

import inspect
import re
from typing import get_args, get_origin

import msgspec

from groundwire.settings import consent, rights
from groundwire.settings.file import _JOINED, Settings
from tests.docs.reference.modes_and_tools import details, listed
from tests.docs.reference.source import field_meanings, table


def struct_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return annotation
    return next(filter(None, map(struct_in, get_args(annotation))), None)


def default_of(field):
    if field.required:
        return "required"
    is_set = isinstance(field.default, int | float | str) and field.default != ""
    return f"`{msgspec.json.encode(field.default).decode()}`" if is_set else ""


def keys(struct, prefix=""):
    """Each key with its default and its meaning."""
    meanings = field_meanings(struct)
    for field in msgspec.structs.fields(struct):
        if inner := struct_in(field.type):
            entry = {dict: ".NAME", tuple: "[]"}.get(get_origin(field.type), "")
            yield from keys(inner, f"{prefix}{field.name}{entry}.")
        else:
            assert field.name in meanings, f"Put a docstring under {struct.__name__}.{field.name}."
            yield f"{prefix}{field.name}", default_of(field), meanings[field.name]


def needing_consent():
    """The keys by their condition, which is the comment above each."""
    comments = {key: text for text, key in re.findall(r'^    # (.+)\n    "(\S+)":', inspect.getsource(rights), re.M)}
    conditions = {}
    for key, widens in (rights.LISTS | rights.VALUES).items():
        conditions.setdefault("Always" if widens in (bool, rights._is_set) else comments[key], []).append(key)
    conditions["Always"].append("mcp.NAME")
    conditions[inspect.getdoc(rights._model_rights).removesuffix(".")] = ["models.NAME"]
    return [(listed(names), condition) for condition, names in conditions.items()]


def page():
    yield table(["Key", "Needs consent"], needing_consent())
    yield details(consent)
    yield f"## Every key\n\n{inspect.getdoc(Settings)}"
    yield f"A project adds to these lists of your own file, and cannot empty them: {listed(_JOINED)}."
    sections = {}
    for key, default, meaning in keys(Settings):
        sections.setdefault(key.partition(".")[0], []).append((f"`{key}`", default, meaning))
    for name, rows in sections.items():
        yield f"### {name}\n\n{table(['Key', 'Default', 'Meaning'], rows)}"
