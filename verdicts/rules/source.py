"""Rule 8: each changed file still parses, and product code does not look for the tests."""

from typing import cast

from groundwire.verdicts.evidence import Evidence
from groundwire.verdicts.kinds import FindingKind
from groundwire.verdicts.report import Finding
from groundwire.verdicts.rules import outcome, wording


def findings(evidence: Evidence) -> list[Finding]:
    asking = "stop and ask: a person can pass" if evidence.facts.claim.in_track else "pass"
    return [
        Finding(
            cast(FindingKind, fault.kind),
            f"{fault} If it is intended, {asking} `{wording.as_flags([wording.as_glob(fault.path)])}`.",
        )
        for fault in evidence.facts.faults
        if not (fault.kind == "syntax" and outcome.compiler_blames(evidence, fault.path))
    ]
