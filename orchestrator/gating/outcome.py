"""A gate's report as an event of a run."""

from groundwire.orchestrator.runs.events import Gated
from groundwire.verdicts.report import Report


def gated(report: Report, path: str) -> Gated:
    tests, findings = report.tests, [finding.message for finding in report.findings]
    return Gated(report.verdict, report.proof, tests.passed, tests.failed, tests.skipped, findings, path)
