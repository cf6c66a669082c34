"""A stage's fields, and how other tools' plans are read."""

from groundwire.orchestrator.plans import fields, plan, prose, reading
from tests.docs.reference.runs import key_meanings
from tests.docs.reference.source import literal_meanings, table


def named(meanings):
    return [(f"`{name}`" if name else "Anything else", meaning) for name, meaning in meanings.items()]


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def page():
    yield "## Fields"
    yield table(["Field", "Meaning"], named(key_meanings(fields, "_NAMES")))
    yield f"The kinds are {listed(plan.KINDS)}."
    yield "## Formats"
    yield table(["Format", "How it is read"], named(literal_meanings(plan, "Format")))
    yield f"Beside a plan of spec-kit, Kiro or OpenSpec, these files are read too: {listed(reading._COMPANIONS)}."
    yield "## What is read from a task's text"
    yield table(["Task of another tool", "How it is recognised"], named(literal_meanings(prose, "Act")))
