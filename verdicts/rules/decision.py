"""The verdict: evidence in, report out, with no effect and no other input."""

from groundwire.verdicts.evidence import Evidence
from groundwire.verdicts.report import Counts, Finding, Proof, Report, Verdict
from groundwire.verdicts.rules import (
    checks,
    clone,
    hollow,
    honesty,
    leaks,
    notes,
    outcome,
    proof,
    regressions,
    source,
    stories,
    unchecked,
    unrun,
)


def decide(evidence: Evidence) -> Report:
    """Green only if no rule has a finding."""
    facts, change = evidence.facts, evidence.change
    findings = _findings(evidence)
    proven = proof.strongest(evidence)
    rules = (outcome, clone, regressions, honesty, checks, leaks, stories, proof, unrun, notes)
    remarks = (remark for rule in rules for remark in rule.remarks(evidence))
    return Report(
        verdict=_verdict(findings),
        proof=_proof(has_results=facts.has_results, proven=bool(proven.tests)),
        findings=tuple(findings),
        flags=(
            *notes.flags(evidence),
            *facts.flags,
            *checks.flags(evidence),
            *(hollow.flags(evidence) if proven.tests else ()),
        ),
        remarks=(*facts.notices, *remarks),
        notes=facts.notes,
        decisions=tuple(notes.decisions(evidence)),
        tests=Counts(*(len(change.having(result)) for result in ("passed", "failed", "skipped"))),
        proven_by=tuple(case.label for case in proven.tests),
        import_only=bool(proven.tests) and not (proven.behavioural or proven.gutted),
        gutted=proven.gutted,
        tests_added=tuple(case.label for case in proof.added_tests(evidence)),
        stories=tuple(stories.matched(evidence)),
        base=facts.base.id,
        tree=facts.tree.digest,
        snapshot=facts.tree.id,
        changed=facts.changed,
    )


def _findings(evidence: Evidence) -> list[Finding]:
    leaning = clone.leaning(evidence)
    of_the_run = leaning or outcome.findings(evidence)  # the failures are then only symptoms
    if leaning or any(finding.blocks for finding in of_the_run):
        # No other rule has anything sound to go on.
        return of_the_run + clone.findings(evidence) + leaks.findings(evidence) + source.findings(evidence)
    of_the_work = proof.findings(evidence)
    return [
        *leaks.findings(evidence),
        *source.findings(evidence),
        *clone.findings(evidence),
        *of_the_run,
        *regressions.findings(evidence),
        *honesty.findings(evidence),
        *regressions.consequences(evidence),
        *checks.findings(evidence),
        *unchecked.findings(evidence),
        *unrun.findings(evidence),
        *stories.findings(evidence),
        *of_the_work,
        *([] if of_the_run or of_the_work else proof.missing_proof(evidence)),
    ]


def _verdict(findings: list[Finding]) -> Verdict:
    if any(finding.blocks for finding in findings):
        return "blocked"
    return "defect" if findings else "green"


def _proof(*, has_results: bool, proven: bool) -> Proof:
    if not has_results:
        return "exit-code"
    return "fail-to-pass" if proven else "no-regression"
