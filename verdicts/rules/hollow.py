"""Whether a test that does not pass on the base's code was also seen to depend on what the change does.

A failure on the base's code proves nothing if a name or a file was merely absent, or if the test reads source text. The
gate then guts the changed functions, so that each returns an empty value. The proof is marked `gutted` if the test now
fails, and `import-only` if it could not be tried in that way. With no function to gut, the test must assert a value.

The gate wrongly accepts these weak tests as proof:

- A test of old behaviour, in a file that cannot load on the base's code.
- A test that mocks its subject, if the changed function runs at import.
- A test that reads source text through a subprocess, or through a helper in another file.
"""

from collections.abc import Iterator, Sequence

from groundwire.base.globs import Globs
from groundwire.verdicts.evidence import GUTTED, Case, Evidence, Facts, Run
from groundwire.verdicts.gutting import Assertions, Failure, Gutting, Round
from groundwire.verdicts.identity import function_id
from groundwire.verdicts.report import Finding, Flag
from groundwire.verdicts.rules import wording
from groundwire.verdicts.runners.registry import CONFIGURATION, runner_named


def shows_behaviour(failed: Case, facts: Facts) -> bool:
    """Whether a failure on the base's code is proof as it stands."""
    if not facts.scrutiny or is_product(failed.origin, facts):
        return True
    return failed.failure != "absent" and failed.line not in _assertions(failed, facts).shallow


def is_product(path: str, facts: Facts) -> bool:
    return bool(path) and not Globs((*(facts.settings.tests or ()), *CONFIGURATION)).matches(path)


def noticing(tests: Sequence[Case], evidence: Evidence) -> list[Case]:
    """Those that fail once the change is gutted. A crash counts only in a test that would go on to assert a value."""
    if _only_stubs(evidence.facts):
        return []  # A test that tells a stub from an empty function shows no work.
    gutting, sound = _gutting(evidence), _sound(evidence)

    def notices(case: Case) -> Iterator[bool]:
        on_values = _assertions(case, evidence.facts).on_values
        for each in gutting.rounds:
            if failure := each.failures.get(_node(case)):
                if each.alone is None:
                    yield failure == "assertion" or on_values
                else:  # one gutted function easily makes the others crash
                    yield on_values and (failure == "assertion" or each.alone in gutting.at_import)

    return [case for case in tests if _node(case) in sound and any(notices(case))]


def untried(tests: Sequence[Case], evidence: Evidence) -> list[Case]:
    """Those that assert a value, and that no gutting could put to the test."""
    gutting = _gutting(evidence)
    completed = {each.alone for each in gutting.rounds if each.complete}
    tried = _sound(evidence) if completed >= {None, *gutting.at_import} else set()
    return [case for case in tests if _assertions(case, evidence.facts).on_values and _node(case) not in tried]


def finding(tests: Sequence[Case], evidence: Evidence) -> Finding:
    facts = evidence.facts
    functions = [f"`{each.name}` in {each.path}" for each in facts.scrutiny.functions] if facts.scrutiny else []
    if _only_stubs(facts):
        seen = f"The changed functions are only stubs: {wording.listing(functions)}."
    elif functions and any(_assertions(case, facts).on_values for case in tests):
        seen = f"They still pass when the changed functions do nothing, or return a zero: {wording.listing(functions)}."
    else:
        seen = "They assert nothing, or only that a name, a file or some source text is there."
    message = (
        f"These tests do not show that the {facts.claim.kind} works: {wording.tests(tests)}. {seen} "
        "Use the real code, not a mock of it, and assert a result or an effect that empty code would not give."
    )
    return Finding("hollow-test", message)


def flags(evidence: Evidence) -> Iterator[Flag]:
    """The functions that no new test notices. An altered one that they never call is left to the old tests."""
    run = evidence.runs.get(GUTTED, Run(None))
    gutting = run.gutting
    if not (evidence.facts.scrutiny and gutting.rounds) or run.having("failed") or _gutted_in_source(run):
        return
    functions = evidence.facts.scrutiny.functions
    for number, function in enumerate(functions):
        if number in gutting.at_import:
            continue  # what it left behind may be anywhere
        rounds = [each for each in gutting.rounds if each.alone == (number if len(functions) > 1 else None)]
        if number not in gutting.called:
            if function.added:
                message = f"No new or edited test calls `{function.name}`. Test it, unless an old test does."
                yield Flag("unnoticed", function.path, function.line, message)
        elif rounds and all(each.complete and not each.failures for each in rounds):
            message = f"The new and edited tests still pass when `{function.name}` does nothing. Assert what it does."
            yield Flag("unnoticed", function.path, function.line, message)


def _only_stubs(facts: Facts) -> bool:
    stubs = {(flag.path, flag.line) for flag in facts.flags if flag.kind == "stub"}
    functions = facts.scrutiny.functions if facts.scrutiny else ()
    return bool(functions) and all((each.path, each.line) in stubs for each in functions)


def _gutting(evidence: Evidence) -> Gutting:
    run = evidence.runs.get(GUTTED, Run(None))
    if not (cases := _gutted_in_source(run)):
        return run.gutting
    failures: dict[str, Failure] = {_node(c): c.failure or "error" for c in cases if c.outcome == "failed"}
    return run.gutting + Gutting((Round(None, run.complete, failures),))


def _gutted_in_source(run: Run) -> list[Case]:
    ran = (case for case in run.cases if case.node and case.outcome != "skipped" and not case.whole_file)
    return [case for case in ran if not runner_named(case.runner).probe_guts]


def _sound(evidence: Evidence) -> set[str]:
    """The tests that pass in the gutted run while nothing is gutted. Others may need a test that was left out."""
    run = evidence.runs.get(GUTTED, Run(None))
    ungutted = set(map(_node, run.having("passed"))) - set(map(_node, run.having("failed")))
    return ungutted.union(map(_node, _gutted_in_source(run)))


def _node(case: Case) -> str:
    return case.node.partition("[")[0]


def _assertions(case: Case, facts: Facts) -> Assertions:
    return facts.scrutiny.assertions.get(function_id(case), Assertions()) if facts.scrutiny else Assertions()
