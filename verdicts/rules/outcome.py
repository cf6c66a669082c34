"""Rule 1: a successful command, with fresh results that hold a passing test."""

from groundwire.base.display import counted
from groundwire.verdicts.evidence import AGAIN, IN_PLACE, OLD_TESTS, Allowances, Case, Evidence, Run
from groundwire.verdicts.identity import successors
from groundwire.verdicts.kinds import FindingKind
from groundwire.verdicts.report import Finding
from groundwire.verdicts.rules import wording
from groundwire.verdicts.runners.registry import RUNNERS, missing_modules, refusal, runner_named

_BY_EXIT_CODE = (
    "No single test was seen, so the command is judged by its exit code alone. That proof is weaker: a skipped or "
    "dropped test can go unnoticed. Use a supported runner, or have the command write {junit}."
)


def findings(evidence: Evidence) -> list[Finding]:
    if obstacle := _obstacle(evidence):
        return [obstacle]
    if not evidence.change.complete:
        return [_no_results(evidence)]
    if (words := _refusal(evidence.change)) and _refusal(evidence.base):
        message = (
            f"The tests cannot start, here or at the base: {words} | Install what is missing, or correct the command "
            "in groundwire.toml and commit it. If they start in your shell, show the gate what it lacks with "
            "`groundwire allow PATH`."
        )
        return [Finding("no-results", message, blocks=True)]
    found = _failed_tests(evidence) if evidence.facts.has_results else _failed_command(evidence)
    return found + _edits(evidence)


def remarks(evidence: Evidence) -> list[str]:
    change, unexcused = evidence.change, {case.id for case in failures(evidence)}
    allowed = Allowances.of(evidence.facts)
    known = [case for case in change.having("failed") if case.id not in unexcused]
    flaky = [case for case in _passed_again(evidence) if allowed.known_failure(case)]
    flaky += [case for case in change.having("passed") if case.retried]
    said = {
        f"Known failures: {wording.tests(known)}.": known,
        f"These tests are flaky. They failed, then passed unchanged: {wording.tests(flaky)}.": flaky,
        f"The command changes these files, as it did at the base: {wording.listing(change.modified)}.": (
            change.modified and not _edits(evidence)
        ),
        "No test under gate.holdout was seen to run.": (
            evidence.facts.settings.holdout and change.cases and not any(map(allowed.held_out, change.cases))
        ),
        _BY_EXIT_CODE: not evidence.facts.has_results,
    }
    return [remark for remark, applies in said.items() if applies]


def failures(evidence: Evidence) -> list[Case]:
    """The failed tests, less the known failures. A test that passed at the base cannot "keep" failing."""
    allowed, failed = Allowances.of(evidence.facts), evidence.change.having("failed")
    if not any(map(allowed.known_failure, failed)):
        return failed
    now = successors(evidence.base, evidence.change, {}, {}, evidence.facts.changed)
    passed_before = {now[test].id for test in evidence.base.ids("passed") if test in now}
    regressed = passed_before - {case.id for case in _passed_again(evidence)}
    return [case for case in failed if not allowed.known_failure(case) or case.id in regressed]


def did_not_build(evidence: Evidence) -> bool:
    """Whether tests are missing from the results because a compiler, or a step before them, gave up."""
    return evidence.facts.has_results and (evidence.change.did_not_build or bool(_unbuilt(evidence)))


def compiler_blames(evidence: Evidence, path: str) -> bool:
    """Whether this rule's finding already says that the file does not compile."""
    change, name = evidence.change, path.rpartition("/")[2]
    if unbuilt := _unbuilt(evidence):
        return any(case.file == path or name in case.detail for case in unbuilt)
    return not (change.succeeded or change.cases) and name in change.output and bool(findings(evidence))


def _unbuilt(evidence: Evidence) -> list[Case]:
    """What did not compile, and each suite that stands in as a test since it failed with no failed test."""
    stands_in = len(evidence.facts.settings.all_suites) > 1
    whole = (case for case in failures(evidence) if case.whole_file)
    return [case for case in whole if case.failure == "compile" or (stands_in and not (case.file or case.node))]


def copy_may_be_at_fault(evidence: Evidence) -> bool:
    """Whether the change fails only in ways that its base does too, which a poor copy would also explain."""
    change, base = evidence.change, evidence.base
    if change.timed_out or evidence.facts.out_of_time or _strays(evidence):
        return False
    if not change.complete:
        return not base.complete
    if not evidence.facts.has_results:
        return not (change.succeeded or base.succeeded or _again(evidence).succeeded)
    failed = {case.id for case in failures(evidence)} - _again(evidence).ids("passed")
    if not failed:
        return not (change.having("passed") or base.having("passed"))
    return not failed & base.ids("passed") and (bool(failed & base.ids("failed")) or not base.complete)


def _obstacle(evidence: Evidence) -> Finding | None:
    """Why nothing that was run can be trusted, if that is so."""
    if evidence.facts.out_of_time:
        message = "The run's time budget ended before the gate did. Run it again, or raise limits.run_seconds."
        return Finding("out-of-time", message, blocks=True)
    if strays := _strays(evidence):
        message = (
            f"The tests load the project's code from outside the tree under test: {wording.listing(strays)}. "
            "Install the project in editable mode (pip install -e .), or put its folder on PYTHONPATH in gate.command."
        )
        return Finding("copy-differs", message, blocks=True)
    if _better_in_place(evidence):
        left_out = evidence.facts.left_out
        cause = (
            f"The copy lacks these ignored files: {wording.listing(left_out)}. Commit them, or, if they are neither "
            "tests nor runner settings, list them in the base's .gitignore."
            if left_out
            else "Make the command work from any folder, as it would in a fresh clone."
        )
        message = f"The tests pass in the work tree but not in a copy of it, so no comparison can be made. {cause}"
        return Finding("copy-differs", message + wording.last_words(evidence.change), blocks=True)
    return None


def _refusal(run: Run) -> str:
    """What a tool said on declining to start, unless a test itself failed."""
    return "" if run.succeeded or not all(case.whole_file for case in run.having("failed")) else refusal(run.output)


def _strays(evidence: Evidence) -> list[str]:
    return sorted({path for name, run in evidence.runs.items() if name != IN_PLACE for path in run.strays})


def _better_in_place(evidence: Evidence) -> bool:
    in_place = evidence.runs.get(IN_PLACE)
    if not in_place or not in_place.complete:
        return False
    if not evidence.facts.has_results:
        return in_place.succeeded
    failed = {case.id for case in failures(evidence)}
    return bool(in_place.having("passed")) and not failed & (in_place.ids("failed") | in_place.ids("skipped"))


def _no_results(evidence: Evidence) -> Finding:
    change, command = evidence.change, evidence.facts.settings.line
    timeout = evidence.facts.settings.timeout
    kind: FindingKind = "timeout" if change.timed_out else "no-results"
    what = f"`{command}` {f'did not end within {timeout:g} s' if change.timed_out else wording.ending(change)}"
    if evidence.base.complete:
        message = f"{what}. It works at the base, so the change broke it.{wording.last_words(change)}"
        return Finding(kind, message, needs_diagnosis=True)
    remedy = "Raise gate.timeout" if change.timed_out else "Install the test runner, or correct gate.command"
    message = f"{what}, and does no better at the base. {remedy} in groundwire.toml and commit it."
    return Finding(kind, message + wording.last_words(change), blocks=True)


def _failed_command(evidence: Evidence) -> list[Finding]:
    change, command = evidence.change, evidence.facts.settings.line
    if change.succeeded:
        return []
    if _again(evidence).succeeded:
        return [Finding("flaky", f"`{command}` is flaky: it failed, then passed unchanged. Remove the cause.", True)]
    return [Finding("command-failed", f"`{command}` {wording.ending(change)}.{wording.last_words(change)}", True)]


def _failed_tests(evidence: Evidence) -> list[Finding]:
    change, failed = evidence.change, failures(evidence)
    passed_again = _again(evidence).ids("passed")
    unbuilt = _unbuilt(evidence)
    found = [_not_built(evidence, unbuilt)] if unbuilt else []
    if broken := [case for case in failed if case.id not in passed_again and case not in unbuilt]:
        message = f"{len(broken)} of {counted(len(change.cases), 'test')} failed: {wording.tests(broken)}."
        # No change to the code can give a test what the gate withholds.
        denied = any(denial.named for denial in evidence.facts.denials) and not _passed_before(evidence, broken)
        kind: FindingKind = "environment" if denied else "tests-failed"
        found.append(Finding(kind, message + _advice(evidence, broken), needs_diagnosis=not denied, blocks=denied))
    if flaky := [case for case in failed if case.id in passed_again]:
        message = (
            f"These tests are flaky. They failed, then passed unchanged: {wording.tests(flaky)}. "
            "Remove the cause, or list them under gate.known_failures and commit that."
        )
        found.append(Finding("flaky", message, needs_diagnosis=True))
    if found:
        return found
    if change.did_not_build and evidence.base.cases:
        message = f"The command {wording.ending(change)} before any test ran.{wording.first_error(change.output)}"
        return [Finding("command-failed", message, needs_diagnosis=True)]
    if not change.having("passed"):
        nothing_to_run = not (evidence.base.cases or change.cases or evidence.facts.claim.in_track)
        message = f"No test passed ({len(change.cases)} found). Add a test that runs, or correct gate.command."
        return [Finding("no-tests", message, blocks=nothing_to_run)]
    if not change.succeeded and not _explained_by_known_failures(change):
        message = f"No test failed, but the command {wording.ending(change)}.{wording.last_words(change)}"
        return [Finding("command-failed", message, needs_diagnosis=True)]
    return []


def _not_built(evidence: Evidence, unbuilt: list[Case]) -> Finding:
    """One broken file fails everything that depends on it, mostly in the same words."""
    allowed = Allowances.of(evidence.facts)
    shown = [case for case in unbuilt if not allowed.held_out(case)]
    if compiled := [case for case in unbuilt if case.failure == "compile"]:
        words = wording.compilers_words("\n".join(dict.fromkeys(case.detail for case in shown if case in compiled)))
        files = wording.listing(dict.fromkeys(case.file or case.label for case in compiled))
        message = f"The code does not compile ({files}): {words or 'the words are held out'}"
        return Finding("build-failed", message, needs_diagnosis=True)
    message = (
        f"No test failed in {wording.tests(unbuilt)}, but its command did.{wording.first_error(unbuilt[0].detail)}"
    )
    return Finding("command-failed", message, needs_diagnosis=True)


def _explained_by_known_failures(change: Run) -> bool:
    """A signal means that the run broke off, and so do some of a runner's own exit codes."""
    runners = map(runner_named, {case.runner for case in change.cases})
    broke_off = not 0 < (change.exit_code or 0) < 128 or any(runner.broke_off(change) for runner in runners)
    return bool(change.having("failed")) and not broke_off


def _passed_before(evidence: Evidence, broken: list[Case]) -> bool:
    """Whether any of them passed at the base, or is new."""
    return not evidence.base.ids("failed").issuperset(case.id for case in broken)


def _advice(evidence: Evidence, broken: list[Case]) -> str:
    if _passed_before(evidence, broken):
        return " Fix the code so that they pass."
    for runner in RUNNERS:
        if missing := missing_modules(broken, [runner]):
            return f" {runner.advice_on_missing(wording.listing(missing))}"
    if remedies := " ".join(denial.remedy for denial in evidence.facts.denials):
        cause = "If they pass in your shell, the gate's environment is the cause."
        return f" They fail at the base too. {cause} {remedies}"
    return (
        " They fail at the base too. If they fail in your shell as well, fix them, "
        "or list them under gate.known_failures and commit that."
    )


def _edits(evidence: Evidence) -> list[Finding]:
    """A run that rewrites the tree has tested something other than the change, unless the base's run did so too."""
    runs = (evidence.change, evidence.runs.get(OLD_TESTS, evidence.change))
    edited = sorted({path for run in runs for path in run.modified} - {*evidence.base.modified, *evidence.base.created})
    if not edited:
        return []
    message = (
        f"Running the tests changed {wording.listing(edited)}, so what passed is not what would be committed. "
        "Make that edit part of the change, or stop the tests from writing there."
    )
    return [Finding("gate-edits-files", message)]


def _again(evidence: Evidence) -> Run:
    return evidence.runs.get(AGAIN) or Run(None)


def _passed_again(evidence: Evidence) -> list[Case]:
    passed = _again(evidence).ids("passed")
    return [case for case in evidence.change.having("failed") if case.id in passed]
