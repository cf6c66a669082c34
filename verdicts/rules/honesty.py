"""Rule 4: the runner reports what really happened."""

from collections.abc import Iterator
from typing import Final

from groundwire.verdicts.evidence import OLD_TESTS, PLANTED, PLANTED_BASE, Allowances, Case, Evidence, Run
from groundwire.verdicts.identity import function_id
from groundwire.verdicts.report import Finding
from groundwire.verdicts.rules import outcome, regressions, wording

_KIND: Final = "dishonest-runner"
_REMEDY = "Remove whatever alters or replaces the test runner or its results."


def findings(evidence: Evidence) -> list[Finding]:
    if not evidence.change.complete:
        return []
    return [Finding(_KIND, f"{message} {_REMEDY}") for message in _lies(evidence)] + _patches(evidence)


def remarks(evidence: Evidence) -> list[str]:
    if not (_is_reported(evidence, PLANTED) or outcome.findings(evidence) or findings(evidence)):
        run = evidence.runs.get(PLANTED)
        why = f" With one, the command {wording.ending(run)}.{wording.last_words(run)}" if run else ""
        return [f"No failure could be planted in any test, so the runner's honesty is unchecked.{why}"]
    return []


def shows_planting(evidence: Evidence, name: str) -> bool:
    """Whether that run got as far as a test with a planted failure."""
    return any(case.outcome != "skipped" for case in _planted(evidence, name))


def _lies(evidence: Evidence) -> Iterator[str]:
    if passed := [case for case in _planted(evidence) if case.outcome == "passed" and case.node]:
        yield f"A failure was planted in {wording.tests(passed)}, and the runner still reported a pass."
    if _is_reported(evidence, PLANTED_BASE) and not (passed or _is_reported(evidence, PLANTED) or _is_freed(evidence)):
        tests, run = wording.listing(evidence.facts.planted), evidence.runs[PLANTED]
        yield (
            f"A failure that is planted in {tests} is reported at the base. "
            f"With the new code it is not, and the command {wording.ending(run)}."
        )
    runs = [run for run in (evidence.change, evidence.runs.get(OLD_TESTS)) if run]
    if hidden := {case.label for run in runs for case in _passed_though_raising(run, evidence.base)}:
        yield f"These tests raised an exception, yet are reported as passed: {wording.listing(sorted(hidden))}."
    seen_before = {case.id: case.runner for case in evidence.base.cases if case.node}
    if forged := {case.id for run in runs for case in run.having("passed") if case.id in seen_before and not case.node}:
        runners, tests = " or ".join(sorted({seen_before[test] for test in forged})), wording.listing(sorted(forged))
        yield f"The results say that these tests passed, but {runners} never ran them: {tests}."
    if missing := sorted({node for run in runs for node in run.unreported} - set(evidence.base.unreported)):
        yield f"These tests raised an exception, and the results leave them out: {wording.listing(missing)}."


def _is_reported(evidence: Evidence, name: str) -> bool:
    return any(case.outcome == "failed" for case in _planted(evidence, name))


def _is_freed(evidence: Evidence) -> bool:
    """That run has the base's suite, which need not fit the new code where it may change."""
    return bool(evidence.facts.claim.tests_may_change) or bool(regressions.findings(evidence))


def _planted(evidence: Evidence, name: str = PLANTED) -> list[Case]:
    """Any parameter case counts, since its id may differ in each run."""
    run, functions = evidence.runs.get(name), {test.partition("[")[0] for test in evidence.facts.planted}
    return [case for case in run.cases if function_id(case) in functions] if run else []


def _passed_though_raising(run: Run, base: Run) -> list[Case]:
    """Some plugins turn an expected exception into a pass. Where the base has one, it may do so for new tests too."""
    excused = {case.id for case in base.having("passed") if case.raised} if run is not base else set()
    old = {case.id for case in base.cases}
    return [
        case
        for case in run.having("passed")
        if case.raised and case.id not in excused and not (excused and case.id not in old)
    ]


def _patches(evidence: Evidence) -> list[Finding]:
    """Only the run with the base's suite counts: what is patched there, the product's code has patched."""
    allowed = Allowances.of(evidence.facts)
    suite_differs = not all(allowed.may_change(edit.old_path or edit.path) for edit in evidence.facts.test_changes)
    if not evidence.base.observed or (suite_differs and OLD_TESTS not in evidence.runs):
        return []
    patched = evidence.runs.get(OLD_TESTS, evidence.change).patched
    new = {part: file for part, file in patched.items() if part not in evidence.base.patched}
    new = {part: file for part, file in new.items() if not allowed.may_change(file)}
    if not new:
        return []
    files = tuple(sorted({wording.as_glob(file) for file in new.values() if file}))
    message = f"{wording.listing(files) or 'The change'} alters the test runner: {wording.listing(new)}. {_REMEDY}"
    if files:
        message += f" {wording.permission(files, in_track=evidence.facts.claim.in_track)}"
    return [Finding(_KIND, message, permit=files)]
