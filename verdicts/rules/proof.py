"""Rule 6: a stage changed something, and a feature or fix has a test that fails without it."""

from typing import NamedTuple

from groundwire.verdicts.evidence import GUTTED, OLD_CODE, Allowances, Case, Evidence, Run
from groundwire.verdicts.identity import function_id, successors
from groundwire.verdicts.report import Finding
from groundwire.verdicts.rules import hollow, wording


class Proven(NamedTuple):
    """Tests that pass now and not on the base's code.

    If `behavioural`, they failed on what that code does. If `gutted`, they failed with the change's functions gutted.
    Otherwise they only miss a name or a file there.
    """

    tests: tuple[Case, ...] = ()
    behavioural: bool = False
    gutted: bool = False


def findings(evidence: Evidence) -> list[Finding]:
    """What is wrong with the change as a piece of work, however its tests went."""
    facts, found = evidence.facts, []
    if facts.claim.in_track and facts.unchanged and facts.claim.kind != "check":
        message = "Nothing was changed. Do what the stage asks. A stage that only verifies needs `kind: check`."
        found.append(Finding("no-change", message))
    if facts.missing_files:
        message = (
            f"The stage names files that do not exist: {wording.listing(facts.missing_files)}. "
            "Create them, or stop and ask for the stage's `files` to be corrected."
        )
        found.append(Finding("missing-file", message))
    return found


def missing_proof(evidence: Evidence) -> list[Finding]:
    """Meant for a change whose tests pass."""
    facts = evidence.facts
    if not facts.claim.needs_proof or strongest(evidence).tests or _exit_code_proves(evidence):
        return []
    if facts.unchanged and not facts.claim.in_track:
        message = (
            f"Nothing differs from the base, so there is no {facts.claim.kind} to prove. "
            "If the change is already committed, name a commit or branch from before it with `--base`."
        )
        return [Finding("no-proof", message)]
    if tests := candidates(evidence):
        return [hollow.finding(tests, evidence)]
    added = added_tests(evidence)
    seen = f"These new tests pass without the change too: {wording.tests(added)}. " if added else ""
    message = (
        f"A {facts.claim.kind} needs a test that passes with the change and fails without it. {seen}"
        "Add a test that asserts the new behaviour. If no test can show it, the kind should be `refactor` or `docs`"
        + (": stop and ask." if facts.claim.in_track else ".")
    )
    return [Finding("no-proof", message)]


def remarks(evidence: Evidence) -> list[str]:
    if not (evidence.facts.scrutiny and evidence.facts.scrutiny.functions):
        return []
    proven = strongest(evidence)
    if not proven.tests or proven.behavioural or proven.gutted:
        return []
    return [
        "Gutting the changed functions told nothing: the code no longer loaded, or the new tests do not pass by "
        "themselves, or they ran out of time. So read the tests, since they were never seen to fail on a wrong result."
    ]


def added_tests(evidence: Evidence) -> list[Case]:
    """The passing tests that the base did not have under any name."""
    facts = evidence.facts
    now = successors(evidence.base, evidence.change, facts.old_bodies, facts.new_bodies, facts.changed)
    old = {case.id for case in now.values()}
    return [case for case in evidence.change.having("passed") if case.id not in old and not case.whole_file]


def likely_proofs(evidence: Evidence) -> list[Case]:
    """The passing tests that are new or edited, with all their parameter cases, since those may be renumbered."""
    facts, edited = evidence.facts, _edited(evidence)
    passed = [case for case in evidence.change.having("passed") if case.file in edited]
    rewritten = (case for case in passed if facts.new_bodies.get(case.id) != facts.old_bodies.get(case.id))
    functions = {function_id(case) for case in (*added_tests(evidence), *rewritten)}
    return [case for case in evidence.change.having("passed") if function_id(case) in functions]


def mended(evidence: Evidence) -> list[Case]:
    """The base's own tests that failed there and pass now. That says nothing of one that has been rewritten since."""
    failed = evidence.base.ids("failed") - _rewritten(evidence)
    return [case for case in evidence.change.having("passed") if case.id in failed]


def candidates(evidence: Evidence) -> list[Case]:
    """The tests that pass now, and that fail on the base's code or cannot be loaded there, for whatever reason."""
    if not (old_code := _old_code(evidence)):
        return []
    facts = evidence.facts
    edited = _edited(evidence)
    unloadable = {case.file for case in old_code.having("failed") if case.whole_file}
    # An inline test that was not grafted, as in a file that the base lacks, cannot be taken there at all.
    unloadable |= {change.path for change in facts.changed} - edited
    # A package that does not compile has none of its tests in the results.
    if (old_code.exit_code and not old_code.observed) or any(case.failure == "compile" for case in old_code.cases):
        unloadable |= edited - {case.file for case in old_code.cases}
    passed = evidence.change.having("passed")
    # A doctest has no place on the base if what it documents is new.
    ran = {function_id(case) for case in old_code.cases}
    homeless = {case.id for case in passed if case.file in facts.inline_changes and function_id(case) not in ran}
    if unloaded := homeless | {case.id for case in passed if case.file in unloadable or not old_code.complete}:
        unloaded &= _rewritten(evidence) | {case.id for case in likely_proofs(evidence)}
    wanted = unloaded | _failures(evidence).keys()
    return [case for case in passed if case.id in wanted]


def to_try_gutted(evidence: Evidence) -> list[Case]:
    """The new and edited tests that a probe can run alone. None, unless one of them may prove the change."""
    suspects = [case for case in candidates(evidence) if case.node]
    likely = [case for case in likely_proofs(evidence) if case.node] if suspects else []
    return likely if set(likely) & set(suspects) else suspects


def strongest(evidence: Evidence) -> Proven:
    facts, failures, tests = evidence.facts, _failures(evidence), candidates(evidence)
    shown = (case for case in tests if case.id in failures and hollow.shows_behaviour(failures[case.id], facts))
    if failing := tuple(dict.fromkeys((*mended(evidence), *shown))):
        return Proven(failing, behavioural=True)
    if noticing := hollow.noticing(tests, evidence):
        return Proven(tuple(noticing), gutted=True)
    old_code = _old_code(evidence) or Run(None)
    crashes = {file: origin for file, origin in old_code.crashes.items() if file not in _uncompiled(old_code)}
    if revived := [case for case in tests if hollow.is_product(crashes.get(case.file, ""), facts)]:
        return Proven(tuple(revived))  # the base's own code raises as it loads
    if GUTTED in evidence.runs:  # an old test that was left out of that run cannot vouch for the new ones
        chosen = set(to_try_gutted(evidence))
        tests = [case for case in tests if case in chosen or not case.node]
    return Proven(tuple(hollow.untried(tests, evidence)))


def _edited(evidence: Evidence) -> set[str]:
    """The files whose new tests can be taken to the base's code."""
    return {*(change.path for change in evidence.facts.test_changes), *evidence.facts.inline_changes}


def _uncompiled(run: Run) -> set[str]:
    """The files of tests that a compiler refused. If it blames the base's own code instead, that is a crash."""
    return {case.file for case in run.having("failed") if case.failure == "compile" and case.origin in ("", case.file)}


def _old_code(evidence: Evidence) -> Run | None:
    return evidence.runs.get(OLD_CODE) if _edited(evidence) else evidence.base


def _rewritten(evidence: Evidence) -> set[str]:
    allowed, edited = Allowances.of(evidence.facts), _edited(evidence)
    return {case.id for case in evidence.change.having("passed") if case.file in edited and allowed.frees(case)}


def _failures(evidence: Evidence) -> dict[str, Case]:
    """The failures on the base's code, by the ids that the change has. A parameter's id may differ in each run."""
    if not (run := _old_code(evidence)):
        return {}
    then, now = ({case.id for case in each.cases} for each in (run, evidence.change))
    renamed = {function_id(case): case for case in run.having("failed") if case.id not in now}
    arrivals = (case for case in evidence.change.cases if case.id not in then and function_id(case) in renamed)
    return {case.id: case for case in run.having("failed")} | {c.id: renamed[function_id(c)] for c in arrivals}


def _exit_code_proves(evidence: Evidence) -> bool:
    old_code = evidence.runs.get(OLD_CODE, evidence.base)
    return not evidence.facts.has_results and not old_code.succeeded
