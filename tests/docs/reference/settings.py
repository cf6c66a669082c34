"""The settings, from their fields."""

from typing import get_args, get_origin

import msgspec

from groundwire.settings import consent, rights
from groundwire.settings.file import _JOINED, Settings
from tests.docs.reference.source import codes, comments, details, docstrings, table


def struct_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return annotation
    return next(filter(None, map(struct_in, get_args(annotation))), None)


def default_of(field):
    if field.required:
        return "required"
    is_set = isinstance(field.default, int | float | str) and field.default != ""
    return f"`{msgspec.json.encode(field.default).decode()}`" if is_set else ""


def settings_in(struct, prefix=""):
    """Each key with its default and its meaning."""
    meanings = docstrings(struct)
    for field in msgspec.structs.fields(struct):
        if inner := struct_in(field.type):
            entry = {dict: ".NAME", tuple: "[]"}.get(get_origin(field.type), "")
            yield from settings_in(inner, f"{prefix}{field.name}{entry}.")
        else:
            assert field.name in meanings, f"Put a docstring under {struct.__name__}.{field.name}."
            yield f"{prefix}{field.name}", default_of(field), meanings[field.name]


def needing_consent():
    """The keys by their condition, which is the comment above each."""
    always = [key for key, widens in (rights.LISTS | rights.VALUES).items() if widens in (bool, rights._is_set)]
    conditions = {"Always": [*always, "mcp.NAME"]}
    for key, condition in (comments(rights, "LISTS", but=always) | comments(rights, "VALUES", but=always)).items():
        conditions.setdefault(condition, []).append(key)
    conditions[details(rights._model_rights).removesuffix(".")] = ["models.NAME"]
    return [(codes(names), condition) for condition, names in conditions.items()]


def page():
    yield table(["Key", "Needs consent"], needing_consent())
    yield details(consent)
    yield "## Every key"
    yield f"These lists are joined with those in your own file, so a project cannot empty them: {codes(_JOINED)}."
    sections = {}
    for key, default, meaning in settings_in(Settings):
        sections.setdefault(key.partition(".")[0], []).append((f"`{key}`", default, meaning))
    for name, rows in sections.items():
        yield f"### {name}\n\n{table(['Key', 'Default', 'Meaning'], rows)}"
