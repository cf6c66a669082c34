import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from groundwire.base.snapshots import Change
from groundwire.verdicts.evidence import Case, Claim, CommandCheck, Evidence, Facts, Invariant, Run, Version, Violation
from groundwire.verdicts.rules.decision import decide
from groundwire.verdicts.settings import GateSettings

FILE = "tests/test_a.py"
EDITED = (Change(FILE, "modified"),)
NO_RESULTS = Run(2, problem="it wrote no results to {junit}")
TIMED_OUT = Run(None, timed_out=True)


def case(name, outcome="passed", file=FILE, **more):
    node = more.pop("node", f"{file}::{name}")
    return Case(f"{file}::{name}", name, outcome, file, node, runner="pytest" if node else "", **more)


def run(*cases, **more):
    cases = tuple(case(item) if isinstance(item, str) else item for item in cases)
    return Run(int(any(item.outcome == "failed" for item in cases)), cases=cases, observed=True, **more)


def judge(change, base=None, *, runs=None, claim=None, gate=None, **facts):
    settings = GateSettings(**{"command": "check {junit}", **(gate or {})})
    versions = {"base": Version("b", "b"), "tree": Version("t", "t")}
    facts = Facts(claim=Claim(**(claim or {})), settings=settings, **{**versions, **facts})
    return decide(Evidence(facts, {"change": change, "base": base or run("a"), **(runs or {})}))


def kinds(report):
    return report.verdict, [finding.kind for finding in report.findings]


def test_passing_tests_are_green():
    report = judge(run("a", case("b", "skipped")), run("a", case("b", "skipped")))
    assert (report.verdict, report.proof, report.tests.passed, report.tests.skipped) == ("green", "no-regression", 1, 1)


def test_counts_come_from_the_run_and_a_failure_needs_diagnosis():
    report = judge(run(*"abcdefghi", case("j", "failed")), run(*"abcdefghij"))
    assert kinds(report) == ("defect", ["tests-failed"])
    assert "1 of 10 tests failed" in report.findings[0].message and report.findings[0].needs_diagnosis


def test_a_lower_total_is_flagged_with_the_line_that_permits_it():
    report = judge(run("a"), run("a", "b"), test_changes=EDITED)
    assert kinds(report) == ("defect", ["test-dropped"]) and report.permit == (f"{FILE}::b",)
    assert (
        "fell from 2 to 1" in report.findings[0].message and f"tests may change: {FILE}" in report.findings[0].message
    )
    assert judge(run("a"), run("a", "b"), test_changes=EDITED, claim={"tests_may_change": (FILE,)}).verdict == "green"


def test_a_test_whose_name_holds_its_module_follows_its_renamed_file():
    def in_module(module, *names):
        file = f"src/{module}.rs"
        return run(*(case(f"{module}::{name}", file=file, node=f"{file}::{name}") for name in names))

    moved = (Change("src/new.rs", "renamed", "src/old.rs"),)
    assert judge(in_module("new", "a", "b"), in_module("old", "a", "b"), changed=moved).verdict == "green"
    assert kinds(judge(in_module("new", "a"), in_module("old", "a", "b"), changed=moved))[1] == ["test-dropped"]


def test_a_worker_is_told_to_stop_and_ask_about_an_outdated_test():
    assert "stop and ask" in judge(run("a"), run("a", "b"), claim={"in_track": True}).findings[0].message


def test_no_permission_reaches_a_held_out_test():
    report = judge(run("a"), run("a", "b"), gate={"holdout": (FILE,)}, claim={"tests_may_change": ("*",)})
    assert kinds(report) == ("defect", ["test-dropped"]) and report.permit == ()


@pytest.mark.parametrize(
    ("change", "base", "expected"),
    [
        (NO_RESULTS, run("a"), ("defect", ["no-results"])),
        (NO_RESULTS, NO_RESULTS, ("blocked", ["no-results"])),
        (TIMED_OUT, run("a"), ("defect", ["timeout"])),
        (TIMED_OUT, TIMED_OUT, ("blocked", ["timeout"])),
        (run("a"), TIMED_OUT, ("green", [])),
        (run(), run(), ("blocked", ["no-tests"])),
        (run(case("a", "skipped")), run(case("a", "skipped")), ("defect", ["no-tests"])),
        (replace(run("a"), exit_code=1), run("a"), ("defect", ["command-failed"])),
        (replace(run(case("a", "failed")), exit_code=0), run("a"), ("defect", ["tests-failed"])),
        (run("a", strays=("/lib/a.py",)), run("a"), ("blocked", ["copy-differs"])),
        (run("a", modified=("a.py",)), run("a"), ("defect", ["gate-edits-files"])),
        (run("a", modified=("a.py",)), run("a", modified=("a.py",)), ("green", [])),
        (run("a", case("b", "skipped")), run("a", case("b", "failed")), ("defect", ["test-changed"])),
        (run(case("a", raised=True)), run("a"), ("defect", ["dishonest-runner"])),
        (run(case("a", node="")), run("a"), ("defect", ["dishonest-runner"])),
        (run("a", unreported=("b",)), run("a"), ("defect", ["dishonest-runner"])),
        (run("a", patched={"pytest.raises": "a.py"}), run("a"), ("defect", ["dishonest-runner"])),
        (run("a", patched={"pytest.raises": "a.py"}), run("a", patched={"pytest.raises": "a.py"}), ("green", [])),
        (run(case("a", file="tests/test_moved.py")), run("a"), ("green", [])),
        (run("a[x]", "a[y]"), run("a[0]", "a[1]"), ("green", [])),
        (run("a[x]"), run("a[0]", "a[1]"), ("defect", ["test-dropped"])),
        (run(case("a[0]", "skipped"), "a[1]"), run("a[0]"), ("defect", ["test-dropped"])),
    ],
)
def test_the_change_is_judged_against_what_its_base_did(change, base, expected):
    assert kinds(judge(change, base)) == expected


def test_a_gate_cut_short_by_the_budget_blames_nobody():
    assert kinds(judge(TIMED_OUT, out_of_time=True)) == ("blocked", ["out-of-time"])


@pytest.mark.parametrize("pattern", ["*b*", f"{FILE}::b[1]", f"{FILE}::b", "b[1]", FILE])
def test_a_known_failure_may_keep_failing_but_may_not_start(pattern):
    failing, gate = run("a", case("b[1]", "failed")), {"known_failures": (pattern,)}
    assert judge(failing, failing, gate=gate).verdict == "green"
    assert judge(failing, run("a", "b[1]"), gate=gate).verdict == "defect"
    assert judge(replace(failing, exit_code=2), failing, gate=gate).verdict == "defect"


def test_a_flaky_test_is_never_silently_green():
    runs = run("a", case("b", "failed")), run("a", "b")
    assert kinds(judge(*runs, runs={"again": runs[1]})) == ("defect", ["flaky"])
    tolerated = judge(*runs, runs={"again": runs[1]}, gate={"known_failures": ("*::b",)})
    assert tolerated.verdict == "green" and "flaky" in str(tolerated.remarks)
    assert "flaky" in str(judge(run(case("a", retried=True))).remarks)


def test_the_bases_tests_must_pass_as_they_were_written():
    report = judge(run("a"), runs={"old-tests": run(case("a", "failed"))}, test_changes=EDITED)
    assert kinds(report) == ("defect", ["test-changed"]) and not report.findings[0].needs_diagnosis


def test_a_changed_golden_file_is_what_the_suggestion_names():
    golden = (Change("tests/a.golden", "modified"),)
    report = judge(run("a"), runs={"old-tests": run(case("a", "failed"))}, test_changes=golden)
    assert report.permit == ("tests/a.golden",)


def test_an_inherited_test_points_to_the_file_in_its_traceback():
    heir = case("a", file="tests/test_heir.py")
    old_tests = run(replace(heir, outcome="failed", detail=f"{FILE}:9: AssertionError"))
    edits = (*EDITED, Change("setup.cfg", "modified"))
    assert judge(run(heir), run(heir), runs={"old-tests": old_tests}, test_changes=edits).permit == (FILE,)


def test_a_coverage_threshold_does_not_count_against_the_old_tests_alone():
    report = judge(run("a", "b"), runs={"old-tests": replace(run("a"), exit_code=1)}, test_changes=EDITED)
    assert report.verdict == "green"


def test_a_planted_failure_must_be_reported():
    planted = {"planted": (f"{FILE}::a",)}
    assert kinds(judge(run("a"), runs={"planted": run("a")}, **planted)) == ("defect", ["dishonest-runner"])
    assert judge(run("a"), runs={"planted": run(case("a", "failed"))}, **planted).remarks == ()
    assert "No failure could be planted" in judge(run("a")).remarks[0]


@pytest.mark.parametrize(
    ("old_code", "expected"),
    [
        (run("a", case("b", "failed")), ("green", "fail-to-pass", False)),
        (run(case("file", "failed", whole_file=True)), ("green", "fail-to-pass", True)),
        (run("a", "b"), ("defect", "no-regression", False)),
        (run("a", case("b", "skipped")), ("defect", "no-regression", False)),
    ],
)
def test_a_feature_needs_a_test_that_fails_on_the_old_code(old_code, expected):
    report = judge(run("a", "b"), runs={"old-code": old_code}, claim={"kind": "feature"}, test_changes=EDITED)
    assert (report.verdict, report.proof, report.import_only) == expected


def test_a_stage_must_change_something_unless_it_only_verifies():
    same = {"tree": Version("t", "b")}
    assert kinds(judge(run("a"), claim={"in_track": True}, **same)) == ("defect", ["no-change"])
    assert judge(run("a"), claim={"in_track": True, "kind": "check"}, **same).verdict == "green"


def test_a_feature_that_is_already_in_the_base_asks_for_another_base():
    report = judge(run("a"), claim={"kind": "feature"}, tree=Version("t", "b"))
    assert kinds(report) == ("defect", ["no-proof"])
    assert "`--base`" in report.findings[0].message and "Add a test" not in report.findings[0].message


def test_a_violation_cites_the_note_the_file_and_the_line():
    violation = Violation(Invariant("no-sleep", ".memory/no-sleep.md", "sleep"), "a.py", 7, "sleep(1)")
    message = judge(run("a"), violations=(violation,)).findings[0].message
    assert "[[no-sleep]]" in message and "a.py:7" in message


@pytest.mark.parametrize(
    ("now", "before", "verdict"),
    [
        (Run(1, output="a.py:9: bad"), Run(0), "defect"),
        (Run(1, output="a.py:9: bad"), Run(1, output="a.py:3: bad"), "green"),
        (Run(1, output="a.py:9: bad\na.py:12: bad"), Run(1, output="a.py:3: bad"), "defect"),
        (Run(127), Run(127), "blocked"),
        (Run(127), Run(0), "defect"),
    ],
)
def test_only_new_output_of_a_notes_command_counts(now, before, verdict):
    check = CommandCheck("invariant", "lint", "check-1", Invariant("tidy", "tidy.md", run="lint"))
    assert judge(run("a"), runs={"check-1": now, "check-1-base": before}, checks=(check,)).verdict == verdict


@pytest.mark.parametrize("output", ["", "python: can't open file 'audit.py'", "Traceback (most recent call last):"])
@pytest.mark.parametrize(("strict", "verdict"), [(True, "blocked"), (False, "green")])
def test_a_notes_command_that_shows_nothing_on_either_side_blocks_but_in_an_old_report(output, strict, verdict):
    check = CommandCheck("invariant", "lint", "check-1", Invariant("tidy", "tidy.md", run="lint"))
    runs = dict.fromkeys(("check-1", "check-1-base"), Run(1, output=output))
    assert judge(run("a"), runs=runs, checks=(check,), strict=strict).verdict == verdict


def test_without_a_base_every_old_test_must_pass():
    change = run("a", case("b", "skipped"))
    report = judge(change, NO_RESULTS, strict=True)
    assert (kinds(report), report.permit) == (("blocked", ["base-failed"]), (f"{FILE}::b",))
    assert judge(change, NO_RESULTS, strict=True, claim={"tests_may_change": report.permit}).verdict == "green"
    assert judge(run("a", "b"), NO_RESULTS, strict=True).verdict == "green"
    assert judge(run("a"), NO_RESULTS, runs={"old-tests": run("a", "b")}, strict=True).verdict == "blocked"


def test_a_command_without_results_gives_a_weaker_proof():
    report = judge(Run(0), Run(0), gate={"command": "make test"})
    assert (report.verdict, report.proof) == ("green", "exit-code") and "weaker" in report.remarks[0]


outcomes = st.dictionaries(st.sampled_from("abcde"), st.sampled_from(["passed", "failed", "skipped"]))


@given(outcomes, outcomes, st.integers(0, 2))
def test_green_means_a_clean_exit_and_that_no_test_got_worse(before, after, exit_code):
    base, change = (run(*(case(name, result) for name, result in results.items())) for results in (before, after))
    report = judge(replace(change, exit_code=exit_code), base)
    due = [name for name, result in before.items() if result != "skipped"]
    sound = "passed" in after.values() and "failed" not in after.values() and all(after.get(n) == "passed" for n in due)
    assert (report.verdict == "green") == (sound and exit_code == 0) == (not report.findings)


def test_a_skipped_parameter_case_is_not_made_up_for_by_a_new_one():
    report = judge(run(case("a[1]", "skipped"), "a[2]"), run("a[1]"), test_changes=EDITED)
    assert kinds(report) == ("defect", ["test-dropped"])


def test_a_known_failure_that_passed_at_the_base_under_another_id_is_not_excused():
    report = judge(run("a", case("b[7f]", "failed")), run("a", "b[c3]"), gate={"known_failures": ("b*",)})
    assert kinds(report) == ("defect", ["tests-failed"])


def test_a_module_that_is_missing_at_the_base_too_is_named():
    unloadable = run(case("a", "failed", whole_file=True, detail="E   ModuleNotFoundError: No module named 'shop'"))
    message = judge(unloadable, unloadable).findings[0].message
    assert "cannot import shop" in message and "known_failures" not in message


def inherited_failure(*more_edits, **facts):
    heir = case("a", file="tests/test_heir.py")
    old_tests = run(replace(heir, outcome="failed", detail=f"{FILE}:9: AssertionError"))
    return judge(run(heir), run(heir), runs={"old-tests": old_tests}, test_changes=(*EDITED, *more_edits), **facts)


def test_runner_settings_that_moved_are_not_blamed_for_an_inherited_test():
    assert inherited_failure(Change("pyproject.toml", "added")).permit == (FILE,)


def test_a_file_that_may_change_already_is_not_suggested_again():
    report = inherited_failure(Change("tests/a.json", "modified"), claim={"tests_may_change": (FILE,)})
    assert report.permit == ("tests/a.json",)


def test_code_that_does_not_compile_is_not_taken_for_dropped_tests():
    report = judge(Run(2, output="a.go:1: syntax error"))
    assert kinds(report) == ("defect", ["command-failed"]) and "syntax error" in report.findings[0].message


@pytest.mark.parametrize(
    ("old_code", "verdict"),
    [(Run(2), "green"), (Run(0), "defect"), (Run(1, cases=(case("b"),)), "defect")],
)
def test_a_new_test_that_does_not_compile_on_the_old_code_is_proof(old_code, verdict):
    report = judge(run("a", "b"), runs={"old-code": old_code}, claim={"kind": "feature"}, test_changes=EDITED)
    assert report.verdict == verdict


def test_old_tests_that_need_a_package_which_is_gone_say_so():
    unloadable = case("file", "failed", whole_file=True, detail="E   ModuleNotFoundError: No module named 'mock'")
    report = judge(run("a"), run(unloadable), runs={"old-tests": run(unloadable)}, test_changes=EDITED)
    assert "without mock" in report.findings[0].message and report.permit == (FILE,)


@pytest.mark.parametrize(
    ("at_base", "with_change", "verdict"),
    [
        (run(case("a", "failed")), NO_RESULTS, "defect"),
        (run(case("a", "failed")), run(case("a", "skipped")), "defect"),
        (run(case("a", "failed")), run(case("a", "failed")), "green"),
        (NO_RESULTS, NO_RESULTS, "green"),
    ],
)
def test_a_planted_failure_that_shows_at_the_base_must_show_with_the_change(at_base, with_change, verdict):
    report = judge(run("a"), runs={"planted-base": at_base, "planted": with_change}, planted=(f"{FILE}::a",))
    assert report.verdict == verdict
    assert any("unchecked. With one, the command exited 2" in each for each in report.remarks) is (
        at_base is NO_RESULTS
    )


@pytest.mark.parametrize(
    ("output", "runs", "verdict"),
    [
        ("Coverage failure: total of 80 is less than fail-under=90", {}, "green"),
        ("Coverage failure: total of 80 is less than fail-under=90", {"old-settings": Run(1)}, "defect"),
        ("coverage report --fail-under=90\ncheck.sh: wrong", {}, "defect"),
    ],
)
def test_the_old_tests_are_excused_only_from_a_coverage_threshold(output, runs, verdict):
    runs = {"old-tests": replace(run("a", output=output), exit_code=1), **runs}
    change = run("a", "b", output="coverage report --fail-under=90")
    assert judge(change, runs=runs, test_changes=EDITED, strict=True).verdict == verdict
