"""A stage's fields, and how other tools' plans are read."""

from groundwire.orchestrator.plans import fields, plan, reading, sections
from tests.docs.reference.source import codes, details, values


def page():
    yield "## Fields"
    yield values("Field", fields, "_NAMES")
    yield f"The kinds are {codes(plan.KINDS)}."
    yield details(fields)
    yield "## Formats"
    yield values("Format", plan, "Format", "How it is read")
    yield f"Beside a plan of spec-kit, Kiro or OpenSpec, these files are read too: {codes(reading._COMPANIONS)}."
    yield from ("## What counts as a task", details(sections))
