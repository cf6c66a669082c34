"""The kinds of finding and of flag. The manual shows the comment above each."""

from typing import TYPE_CHECKING, Literal

DefectKind = Literal[
    # A test fails, and `gate.known_failures` does not excuse it.
    "tests-failed",
    # The code does not compile.
    "build-failed",
    # The test command fails, although no single test did.
    "command-failed",
    # A test failed, and then passed unchanged.
    "flaky",
    # The test command changes files of the project, which it did not do at the base.
    "gate-edits-files",
    # The tests pass only with a file or an empty folder that a clone would not have.
    "not-committed",
    # A file of an installed package was edited since the base.
    "patched-package",
    # A test that passed at the base is gone or skipped.
    "test-dropped",
    # A test, as the base wrote it, fails on the new code, even if it failed before.
    "test-changed",
    # The results hide a failure, or the project's code replaces a part of the test runner.
    "dishonest-runner",
    # A stage changed nothing, and its kind is not `check`.
    "no-change",
    # A file that the stage names does not exist.
    "missing-file",
    # A feature or a fix has no test that fails without it.
    "no-proof",
    # The new tests still pass when the changed functions do nothing.
    "hollow-test",
    # The change adds a secret.
    "secret",
    # The change breaks the syntax of Python, JavaScript, Go, JSON, a notebook, TOML, YAML or XML. Python that needs
    # a newer version than yours passes.
    "syntax",
    # Product code looks for the test runner, as with `PYTEST_CURRENT_TEST`.
    "test-detection",
    # A step of a story fails.
    "story-failed",
    # With `--review`, the reviewer objects.
    "objection",
]

BlockingKind = Literal[
    # `limits.run_seconds` ran out during the gate.
    "out-of-time",
    # A test needs a variable or a file that the sandbox hides.
    "environment",
    # The only tests that cover the changed code belong to no suite.
    "tests-not-run",
    # The test command does not run the tests under `gate.holdout`.
    "holdout-not-run",
    # The tests pass only in the work tree, or load your code from outside the gate's copy.
    "copy-differs",
    # The tests need a build that is older than the source, or that an agent made.
    "stale-build",
    # A submodule's commit was never fetched, or is not known to have been pushed.
    "submodule",
    # The base's tests cannot start, and the change skips or removes one of them.
    "base-failed",
    # A model took a step of a story, and code could not confirm what it reported.
    "story-unproven",
    # A story is missing or unreadable, or lacks a start command, a browser, a model or a port.
    "story-blocked",
    # With `--review`, the change could not be reviewed.
    "review",
]

# A defect if the change is the cause. It blocks if the base has the same trouble, or the check cannot be run.
EitherKind = Literal[
    # No test passed.
    "no-tests",
    # The tests cannot start, or left no usable results.
    "no-results",
    # A run took longer than `gate.timeout`.
    "timeout",
    # The check of a note fails.
    "invariant",
    # The `check` of a plan's stage fails.
    "stage-check",
    # A command in `gate.extra` fails.
    "extra-command",
    # A story's app does not start, or its seed command fails.
    "app-failed",
]

KnownFlagKind = Literal[
    # A function does nothing, or only raises "not implemented".
    "stub",
    # A comment stands in for work. In a plan's stage, every new `TODO` counts.
    "placeholder",
    # A function ignores its arguments and returns a constant from its test.
    "hard-coded",
    # An equality method is always true.
    "always-equal",
    # A new private function is called only by tests, or not at all.
    "unused",
    # The new tests do not need a changed function in order to pass. Raise `gate.gut_seconds` to try more functions
    # under pytest, or set it to 0 to try none.
    "unnoticed",
    # A new comment such as `noqa` silences a checker.
    "suppression",
    # A new Python or JavaScript import matches the name of no declared package.
    "undeclared-import",
    # A note rejects a new import or dependency.
    "rejected-dependency",
    # The change edits the script, settings or data of a check.
    "edited-check",
    # A new file has a name such as `prices.py.bak` or `debug_it.py`.
    "scratch",
    # CI is weakened, or is edited along with product code or by a stage that does not name it.
    "ci",
    # The stage names a file and does not change it.
    "untouched",
    # The stage edits a file outside its `files`.
    "out-of-scope",
    # A parse error may be harmless, as in TypeScript, a template, test data, or a new JavaScript or Go file.
    "syntax",
    # Code detects tests in a way that may be intended, such as `NODE_ENV === "test"`.
    "test-detection",
]

# Only the type checker holds our code to these lists, since a report of another release may have other kinds.
if TYPE_CHECKING:
    FindingKind = DefectKind | BlockingKind | EitherKind
    FlagKind = KnownFlagKind
else:
    FindingKind = FlagKind = str
