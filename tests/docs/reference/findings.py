"""What the gate reports, from the types that hold it."""

import inspect

from groundwire.cli.gate import ValidateJson
from groundwire.orchestrator.gating import rejections
from groundwire.verdicts import evidence, kinds, report
from groundwire.verdicts.comparison import leaks
from groundwire.verdicts.rules import hollow
from tests.docs.reference.source import field_meanings, literal_meanings, table


def details(module):
    """A module's docstring, without the summary in its first line."""
    return inspect.getdoc(module).split("\n\n", 1)[1]


def values(title, module, name):
    return table([title, "Meaning"], [(f"`{value}`", text) for value, text in literal_meanings(module, name).items()])


def page():
    yield "## Findings"
    yield values("Defect", kinds, "DefectKind")
    yield values("Blocked", kinds, "BlockingKind")
    yield values("Either", kinds, "EitherKind")
    yield from ("## Flags", values("Flag", kinds, "KnownFlagKind"))
    yield from ("## Proof", values("Proof", report, "Proof"), details(hollow))
    yield from ("## Decisions", values("State", report, "NoteState"), details(rejections))
    yield from ("## Secrets", values("Secret", evidence, "LeakKind"), details(leaks))
    meanings = field_meanings(ValidateJson)
    yield from (
        "## JSON",
        table(["Key", "Meaning"], [(f"`{key}`", meanings[key]) for key in ValidateJson.__annotations__]),
    )
