"""Rules 2 and 3: no passing test is lost, and the new code satisfies the tests as the base wrote them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from groundwire.verdicts.evidence import OLD_SETTINGS, OLD_TESTS, Allowances, Case, Evidence, Run
from groundwire.verdicts.identity import REPLACED, successors
from groundwire.verdicts.kinds import FindingKind
from groundwire.verdicts.report import Finding
from groundwire.verdicts.rules import blame, outcome, wording
from groundwire.verdicts.runners.registry import missing_modules
from groundwire.verdicts.settings import RESULTS_PLACEHOLDER

# The old tests cannot be expected to cover the new code.
_COVERAGE = re.compile(r"coverage.*(threshold|fail.under|not reached|not meet|not met)|coverage checks? have not", re.I)


def findings(evidence: Evidence) -> list[Finding]:
    if not evidence.change.complete or outcome.did_not_build(evidence):
        return []  # the first rule's finding says it all
    old_tests, bodies = evidence.runs.get(OLD_TESTS), evidence.facts.old_bodies
    dropped = [c for c in _dropped(evidence) if not (bodies.get(c.id) == REPLACED and _failed_in(old_tests, c))]
    found = [_dropped_finding(evidence, cases) for cases in _by_file(dropped)]
    if old_tests and (not old_tests.complete or _fails_unexplained(evidence, old_tests)):
        return [*found, _cannot_pass(evidence, old_tests)]
    reported = {case.id for case in dropped}
    unmet = [case for case in _unmet(evidence) if case.id not in reported or _failed_in(old_tests, case)]
    return found + [_unmet_finding(evidence, cases, old_tests or evidence.change) for cases in _by_file(unmet)]


def consequences(evidence: Evidence) -> list[Finding]:
    """What the permissions that the other findings suggest would lead to."""
    if not (globs := evidence.facts.further_permissions):
        return []
    text = f"With those permissions, the base's other tests also need the changes to {wording.listing(globs)}."
    return [_finding(evidence, "test-changed", text, None, globs)]


def remarks(evidence: Evidence) -> list[str]:
    if evidence.facts.has_results and evidence.change.complete and not evidence.base.complete:
        instead = "all of its tests have to pass now" if evidence.facts.strict else "dropped tests cannot be noticed"
        return [f"At the base the command {wording.ending(evidence.base)}, so {instead}."]
    return []


def lost_without_edit(evidence: Evidence) -> bool:
    """Whether a test stopped running though no test file changed, as when a service that it needs is down."""
    facts = evidence.facts
    return evidence.change.complete and not (facts.test_changes or facts.inline_changes) and bool(_dropped(evidence))


def _fails_unexplained(evidence: Evidence, run: Run) -> bool:
    """A project's own command may run checks that no probe sees, so its exit code counts where no test failed."""
    facts, base = evidence.facts, evidence.base
    if run.succeeded or not facts.has_results:
        return not run.succeeded
    counts = facts.strict or RESULTS_PLACEHOLDER not in facts.settings.line
    is_sound = counts and (base.succeeded or bool(base.having("failed")))
    return is_sound and not (run.having("failed") or _only_coverage(evidence, run.output))


def missed_coverage(evidence: Evidence, output: str) -> bool:
    """A line that the change's run also has, such as a command that make echoes, tells of no failure."""
    usual = set(re.sub(r"[\d.]+", "", evidence.change.output).splitlines())
    return any(_COVERAGE.search(line) for line in re.sub(r"[\d.]+", "", output).splitlines() if line not in usual)


def _only_coverage(evidence: Evidence, output: str) -> bool:
    """The threshold may have ended the command before its other checks, so the new tests have to get past those."""
    run = evidence.runs.get(OLD_SETTINGS)
    return missed_coverage(evidence, output) and (not run or run.succeeded)


def _dropped(evidence: Evidence) -> list[Case]:
    """Tests that passed at the base, and now are skipped or gone. Failures are the first rule's."""
    facts, change = evidence.facts, evidence.change
    now = successors(evidence.base, change, facts.old_bodies, facts.new_bodies, facts.changed)
    unloadable = {case.file for case in change.having("failed") if case.whole_file}
    return [
        case
        for case in _protected(evidence, evidence.base.having("passed"))
        if (case.id not in now or now[case.id].outcome == "skipped")
        and not (case.file in unloadable or case.whole_file)
    ]


def _unmet(evidence: Evidence) -> list[Case]:
    """The base's tests that do not pass in their own form, those that were failing included."""
    allowed = Allowances.of(evidence.facts)
    run = evidence.runs.get(OLD_TESTS)
    if not run and evidence.change.having("failed") and (evidence.facts.test_changes or evidence.facts.inline_changes):
        return []  # that run is not made until the change's own tests pass
    due = [case for case in evidence.base.cases if case.outcome == "passed" or _was_failing(case, allowed)]
    if not run:
        run, due = evidence.change, [case for case in due if case.outcome == "failed"]
    now = successors(evidence.base, run, {}, {}, evidence.facts.changed)
    unloadable = {case.file for case in run.having("failed") if case.whole_file}
    evaded = [
        case
        for case in due
        if (now[case.id].outcome == "skipped" if case.id in now else not (case.whole_file or case.file in unloadable))
    ]
    failing_anyway = evidence.change.ids("failed")
    passed_before = evidence.base.ids("passed")
    failed = [
        case
        for case in run.having("failed")
        if case.id not in failing_anyway and (case.id in passed_before or not allowed.known_failure(case))
    ]
    # A test fails with its rows, and a suite that stands in as a test may have missed only a threshold.
    parents = {case.node[:at] for case in run.having("failed") for at, mark in enumerate(case.node) if mark == "["}
    failed = [case for case in failed if case.whole_file or not case.node or case.node not in parents]
    failed = [case for case in failed if case.file or not (case.whole_file and _only_coverage(evidence, case.detail))]
    started = {case.suite for case in evidence.base.having("passed")}  # a new suite has no old tests to run
    failed = [case for case in failed if case.file or not case.whole_file or case.suite in started or not started]
    if failed := _protected(evidence, failed):  # it may have ended the run, so what never ran is not yet to blame
        evaded = [case for case in evaded if case.id in now]
    return [*failed, *_protected(evidence, evaded)]


def _was_failing(case: Case, allowed: Allowances) -> bool:
    return case.outcome == "failed" and not allowed.known_failure(case)


def _failed_in(run: Run | None, case: Case) -> bool:
    return run is not None and case.id in run.ids("failed")


def _protected(evidence: Evidence, cases: Iterable[Case]) -> list[Case]:
    """A test whose file cannot be told is free only if every changed test file is. A file is free if its tests are."""
    allowed, edited = Allowances.of(evidence.facts), blame.edited(evidence)
    all_free = bool(edited) and all(map(allowed.may_change, edited))

    def is_free(case: Case) -> bool:
        tests = [test for test in evidence.base.cases if test.file == case.file] if case.whole_file else []
        return allowed.frees(case) or (bool(tests) and all(map(allowed.frees, tests)))

    return [case for case in cases if not (is_free(case) if case.file else all_free)]


def _by_file(cases: Iterable[Case]) -> list[list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.file].append(case)
    return list(groups.values())


def _dropped_finding(evidence: Evidence, cases: list[Case]) -> Finding:
    before, after = len(evidence.base.having("passed")), len(evidence.change.having("passed"))
    fewer = f" Passing tests fell from {before} to {after}." if after < before else ""
    text = f"Tests that passed at the base are now skipped or gone: {wording.tests(cases)}.{fewer} Restore them."
    return _finding(evidence, "test-dropped", text, cases[0], blame.for_dropped(evidence, cases))


def _unmet_finding(evidence: Evidence, cases: list[Case], run: Run) -> Finding:
    permit = blame.for_unmet(evidence, cases, run)
    culprits = wording.listing(dict.fromkeys(each.partition("::")[0] for each in permit)) or "the tests"
    remedy = f"Make the code meet them, without help from changes to {culprits}."
    text = f"As the base wrote them, these tests do not pass against the new code: {wording.tests(cases)}. {remedy}"
    at_the_base = [case for case in evidence.base.having("failed") if case.id == cases[0].id]
    if (missing := missing_modules(cases)) and missing == missing_modules(at_the_base):
        text = (
            f"As the base wrote it, {wording.tests(cases)} cannot be loaded without {wording.listing(missing)}, "
            "at the base or now. Install or write what is missing, or its old tests go unchecked."
        )
    elif cases[0].failure == "compile" and not Allowances.of(evidence.facts).held_out(cases[0]):
        words = wording.compilers_words(cases[0].detail)
        text = f"As the base wrote them, the tests in {cases[0].label} no longer compile: {words}. {remedy}"
    return _finding(evidence, "test-changed", text, cases[0], permit)


def _cannot_pass(evidence: Evidence, old_tests: Run) -> Finding:
    text = (
        f"With the base's own tests and runner settings, the command {wording.ending(old_tests)} on the new code. "
        "Make the code meet those tests."
    )
    return _finding(evidence, "test-changed", text + wording.last_words(old_tests), None, blame.for_command(evidence))


def _finding(evidence: Evidence, kind: FindingKind, text: str, case: Case | None, permit: Sequence[str]) -> Finding:
    if case and Allowances.of(evidence.facts).held_out(case):
        return Finding(kind, f"{text} They are held out, so no permission covers them.")
    if not permit:
        return Finding(kind, text)
    changes = tuple(wording.expectation(*each) for each in blame.rewrites_behind(evidence, permit))
    permission = wording.permission(permit, in_track=evidence.facts.claim.in_track)
    message = " ".join((text, *changes[: wording.MAX_NAMED], permission))
    return Finding(kind, message, permit=tuple(permit), changes=changes)
