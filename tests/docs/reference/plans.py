"""A stage's fields, and how other tools' plans are read."""

from groundwire.orchestrator.plans import fields, plan, prose, reading
from tests.docs.reference.source import codes, values


def page():
    yield "## Fields"
    yield values("Field", fields, "_NAMES")
    yield f"The kinds are {codes(plan.KINDS)}."
    yield "## Formats"
    yield values("Format", plan, "Format", "How it is read")
    yield f"Beside a plan of spec-kit, Kiro or OpenSpec, these files are read too: {codes(reading._COMPANIONS)}."
    yield "## What is read from a task's text"
    yield values("Task of another tool", prose, "Act", "How it is recognised")
