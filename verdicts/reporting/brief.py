"""A failed gate in a few kilobytes, for a model. It shows nothing of a held-out test but its name."""

from collections.abc import Iterator

from groundwire.verdicts.evidence import CHANGE, OLD_TESTS, Evidence
from groundwire.verdicts.report import Report
from groundwire.verdicts.reporting.page import summary
from groundwire.verdicts.reporting.stories import story_excerpts
from groundwire.verdicts.results.folder import OUTPUT
from groundwire.verdicts.rules.allowances import Allowances
from groundwire.verdicts.stories.captures import FOLDER

MAX_FINDINGS = 8
MAX_EXCERPTS = 3
_FINDING_CHARACTERS = 900
_EXCERPT_CHARACTERS = 1200
_PAGE_CHARACTERS = 2400


def brief(report: Report, evidence: Evidence, folder: str) -> str:
    """`folder` is the report's folder, as the model's tools would name it."""
    findings = [f"- {found.kind}: {_trimmed(found.message, _FINDING_CHARACTERS)}" for found in report.findings]
    if len(findings) > MAX_FINDINGS:
        findings[MAX_FINDINGS:] = [f"- and {len(findings) - MAX_FINDINGS} more findings in the report"]
    parts = [f"Verdict: {report.verdict}. {summary(report)}", "\n".join(findings)]
    outputs = {f"{folder}/{CHANGE}/{OUTPUT}": None}
    for (run, heading, text), _ in zip(_excerpts(report, evidence), range(MAX_EXCERPTS), strict=False):
        parts.append(f"--- {heading} ---\n{_trimmed(text, _EXCERPT_CHARACTERS)}")
        outputs[f"{folder}/{run}/{OUTPUT}"] = None
    for (file, heading, text), _ in zip(story_excerpts(evidence.browsing), range(MAX_EXCERPTS), strict=False):
        parts.append(f"--- {heading} ---\n{_trimmed(text, _PAGE_CHARACTERS)}")
        outputs |= dict.fromkeys([f"{folder}/{file}", f"{folder}/{FOLDER}/{OUTPUT}"])
    parts.append(f"Full output: {', '.join(outputs)}")
    return "\n\n".join(filter(None, parts))


def _excerpts(report: Report, evidence: Evidence) -> Iterator[tuple[str, str, str]]:
    """The run, heading and text of each failure that a finding is about."""
    allowed = Allowances.of(evidence.facts)
    kinds = {finding.kind for finding in report.findings}
    for name in (CHANGE, *([OLD_TESTS] if "test-changed" in kinds and OLD_TESTS in evidence.runs else [])):
        run, suffix = evidence.runs[name], "" if name == CHANGE else ", as the base wrote it"
        failed = sorted(run.having("failed"), key=allowed.known_failure)
        for case in failed:
            if (
                case.detail
                and not allowed.held_out(case)
                and any(case.label[:80] in f.message for f in report.findings)
            ):
                yield name, case.label + suffix, case.detail
        if not failed and not run.succeeded:
            yield name, f"the command's output{suffix}", run.output
    for check in evidence.facts.checks:
        if not (run := evidence.runs[check.run]).succeeded and check.kind in kinds:
            yield check.run, check.command, run.output


def _trimmed(text: str, limit: int) -> str:
    """The start and the end. Runners put the assertion at one or the other."""
    text = text.strip()
    return text if len(text) <= limit else f"{text[: limit // 3]}\n[...]\n{text[-(2 * limit // 3) :]}"
