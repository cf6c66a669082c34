"""What the gate could not check blocks the change: a note's check, the held-out tests, or the base's tests."""

from groundwire.verdicts.evidence import OLD_TESTS, Allowances, Case, Evidence
from groundwire.verdicts.identity import successors
from groundwire.verdicts.report import Finding
from groundwire.verdicts.rules import outcome, wording


def findings(evidence: Evidence) -> list[Finding]:
    found = [Finding("invariant", message, blocks=True) for message in evidence.facts.unchecked]
    if not evidence.facts.strict or not evidence.facts.has_results or outcome.findings(evidence):
        return found
    return [*found, *_holdout(evidence), *_without_base(evidence)]


def _holdout(evidence: Evidence) -> list[Finding]:
    """A test whose file cannot be told may be a held-out one, and a change to the settings alone has no code to try."""
    facts, allowed = evidence.facts, Allowances.of(evidence.facts)
    ran = [case for case in evidence.change.cases if case.outcome != "skipped"]
    if not facts.holdout_due or any(not case.file or allowed.held_out(case) for case in ran):
        return []
    if {change.path for change in facts.changed} == {"groundwire.toml"}:
        return []
    message = (
        f"No test under gate.holdout ({wording.listing(facts.settings.holdout)}) ran. Make gate.command include them, "
        "or correct gate.holdout, in a commit that changes only groundwire.toml."
    )
    return [Finding("holdout-not-run", message, blocks=True)]


def _permit(case: Case) -> str:
    if case.file:
        return wording.as_glob(case.file) if case.whole_file else case.permit
    return case.id if "::" in case.id else wording.as_glob(case.id)


def _is_free(case: Case, allowed: Allowances) -> bool:
    """A test whose file cannot be told is permitted by its id in the results."""
    return allowed.frees(case) if case.file else allowed.names(case.id)


def _without_base(evidence: Evidence) -> list[Finding]:
    """Nobody knows which tests passed at a base that cannot start, so all of them must pass now."""
    facts, base, change = evidence.facts, evidence.base, evidence.change
    old_tests = evidence.runs.get(OLD_TESTS, change)
    if (base.complete and base.cases) or not old_tests.complete:
        return []
    now = successors(old_tests, change, facts.old_bodies, facts.new_bodies, facts.changed)
    allowed, added = Allowances.of(facts), {edit.path for edit in facts.changed if edit.status == "added"}

    def is_lost(case: Case) -> bool:
        return case.outcome == "skipped" or case.id not in now or now[case.id].outcome == "skipped"

    due = (case for case in old_tests.cases if not (case.file in added or _is_free(case, allowed)))
    if not (lost := [case for case in due if is_lost(case) and case.outcome != "failed"]):
        return []
    globs = tuple(dict.fromkeys(_permit(case) for case in lost if not allowed.held_out(case)))
    message = (
        f"At the base the command {wording.ending(base)}, so it cannot be told whether these tests, which are now "
        f"skipped or gone, used to pass: {wording.tests(lost)}. "
        "Make them run, or repair the base in a commit of its own."
    )
    permission = f" {wording.permission(globs, in_track=facts.claim.in_track)}" if globs else ""
    return [Finding("base-failed", message + permission + wording.last_words(base), permit=globs, blocks=True)]
