"""The settings, from their fields."""

from typing import get_args, get_origin

import msgspec

from groundwire.settings.file import Settings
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


def page():
    sections = {}
    for key, default, meaning in keys(Settings):
        sections.setdefault(key.partition(".")[0], []).append((f"`{key}`", default, meaning))
    for name, rows in sections.items():
        yield f"### {name}\n\n{table(['Key', 'Default', 'Meaning'], rows)}"
