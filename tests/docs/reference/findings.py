"""What the gate reports, from the types that hold it."""

from groundwire.cli.gate import ValidateJson
from groundwire.orchestrator.gating import rejections
from groundwire.verdicts import evidence, kinds, report
from groundwire.verdicts.comparison import leaks
from groundwire.verdicts.rules import hollow
from tests.docs.reference.source import details, keys, values


def page():
    yield "## Findings"
    yield values("Defect", kinds, "DefectKind")
    yield values("Blocked", kinds, "BlockingKind")
    yield values("Either", kinds, "EitherKind")
    yield from ("## Flags", values("Flag", kinds, "KnownFlagKind"))
    yield from ("## Proof", values("Proof", report, "Proof"), details(hollow))
    yield from ("## Decisions", values("State", report, "NoteState"), details(rejections))
    yield from ("## Secrets", values("Secret", evidence, "LeakKind"), details(leaks))
    yield from ("## JSON", keys(ValidateJson))
