"""Everything that a verdict rests on. The rules read these values and nothing else."""

import re
from collections.abc import Iterable
from fnmatch import translate
from typing import Literal

from msgspec import Struct

from groundwire.base.globs import Globs
from groundwire.base.snapshots import Change
from groundwire.verdicts.gutting import Failure, Gutting, Scrutiny
from groundwire.verdicts.report import Bearing, Flag
from groundwire.verdicts.settings import RESULTS_PLACEHOLDER, GateSettings
from groundwire.verdicts.stories.captures import Browsing

Outcome = Literal["passed", "failed", "skipped"]
CheckKind = Literal["extra-command", "stage-check", "invariant"]
WithheldReason = Literal["stale", "built", "written", "new", "empty", "submodule"]
SharedEdit = Literal["same", "grown", "altered"]
LeakKind = Literal[
    # A value from your `.env` file or a secret variable, also in base64. Nothing excuses it.
    "known",
    # Something shaped like a key, such as a GitHub token, a JWT or a private key.
    "shaped",
    # A file with a name such as `.env`, `id_rsa` or `*.key`.
    "file",
]

# The runs of the test command. Each name is also the folder of that run's artifacts.
CHANGE = "change"  # the change as it is
AGAIN = "again"  # the same once more, to tell a flaky test from a broken one
BASE = "base"
IN_PLACE = "in-place"  # the change in the work tree itself, to see whether the copy is to blame
OLD_TESTS = "old-tests"  # the base's tests on the new code
OLD_SETTINGS = "old-settings"  # the change, with the base's scripts and runner settings
PLANTED = "planted"  # a few passing tests, made to fail
PLANTED_BASE = "planted-base"  # the same at the base, if the change's run did not show them
OLD_CODE = "old-code"  # the new tests on the base's code
GUTTED = "gutted"  # the new tests, with the changed functions doing nothing

CANNOT_START = (126, 127)  # the shell's codes for "not executable" and "not found"


class Case(Struct, frozen=True, gc=False):
    """One test's result. `runner` and `node`, its id there, are known only if a probe saw the test run.

    `raised` is whether the test was seen to raise, whatever was reported. `retried` is whether the runner needed more
    than one attempt. A `whole_file` case stands for a file that could not be loaded, or was skipped at once.
    `origin` is the project's file nearest to a failure, and `line` the last that ran in the test's own file.
    `suite` is the place of its suite among the settings' own. An `overtaken` test had not ended when one that was to
    run last began.
    """

    id: str
    name: str
    outcome: Outcome
    file: str = ""
    node: str = ""
    detail: str = ""
    seconds: float = 0
    raised: bool = False
    retried: bool = False
    whole_file: bool = False
    runner: str = ""
    failure: Failure = ""
    origin: str = ""
    line: int = 0
    suite: int = 0
    overtaken: bool = False

    @property
    def label(self) -> str:
        """The name that a person knows the test by."""
        return self.node or (self.file if self.whole_file else "") or self.id

    @property
    def permit(self) -> str:
        """The id by which a person lets this test change. It starts with the file, so that must be known."""
        return self.node if "::" in self.node else f"{self.file}::{self.name}"


class Run(Struct, frozen=True):
    """One command's run. `problem` says why it has no usable results.

    `modified` are the files of the tree that it changed, and `created` those that it left beside them. `patched` maps
    each part of the test runner that was replaced to the file that did it. `strays` are the project's modules that
    were loaded from outside the copy. `unreported` are the tests that were seen to raise, and that the results do not
    mention. `crashes` maps each file of tests that could not be loaded to the project's file nearest to the failure.
    """

    exit_code: int | None
    timed_out: bool = False
    cases: tuple[Case, ...] = ()
    problem: str = ""
    output: str = ""
    modified: tuple[str, ...] = ()
    created: tuple[str, ...] = ()
    observed: bool = False
    patched: dict[str, str] = {}
    strays: tuple[str, ...] = ()
    unreported: tuple[str, ...] = ()
    crashes: dict[str, str] = {}
    gutting: Gutting = Gutting()

    @property
    def complete(self) -> bool:
        """Whether the command started, ended in time, and left whatever results it should."""
        return not (self.timed_out or self.problem or (self.exit_code in CANNOT_START and not self.cases))

    @property
    def succeeded(self) -> bool:
        return self.complete and self.exit_code == 0

    @property
    def did_not_build(self) -> bool:
        """A compiler's error leaves some runners with well-formed results that hold no test."""
        return self.complete and not (self.succeeded or self.cases or self.observed)

    def having(self, outcome: Outcome) -> list[Case]:
        return [case for case in self.cases if case.outcome == outcome]

    def ids(self, outcome: Outcome) -> set[str]:
        return {case.id for case in self.cases if case.outcome == outcome}


class Invariant(Struct, frozen=True):
    """One check of an active note: text, code or an import that is forbidden in `paths`, or a command to `run`."""

    note: str
    note_path: str
    forbid: str = ""
    paths: tuple[str, ...] = ()
    run: str = ""
    pattern: str = ""
    never_import: str = ""

    @property
    def banned(self) -> str:
        """Empty for a command."""
        return self.forbid or self.pattern or self.never_import


class Violation(Struct, frozen=True):
    """A forbidden pattern on a line that the base did not have."""

    invariant: Invariant
    path: str
    line: int
    text: str


class Leak(Struct, frozen=True):
    """Where a change adds a known value, something shaped like a key, or a secret file. The value is never kept."""

    path: str
    line: int
    kind: LeakKind
    excused: bool = False

    @property
    def place(self) -> str:
        return self.path if self.kind == "file" else f"{self.path}:{self.line}"


class Rewrite(Struct, frozen=True):
    """An old test that no longer does all it did, or, with no `cases`, a changed snapshot or shared code.

    `old` and `new` are the parts that differ. `lines` are the test's first and last, as the base's tests are run.
    `missing` are the names in it that the product no longer defines.
    """

    file: str
    old: str
    new: str
    cases: tuple[str, ...] = ()
    lines: tuple[int, int] = (0, 0)
    missing: tuple[str, ...] = ()
    removed: bool = False


class Unrun(Struct, frozen=True):
    """A file of tests of which none ran. `covers` are the changed files that no test which ran is known to reach."""

    file: str
    covers: tuple[str, ...] = ()


class Denial(Struct, frozen=True):
    """Something that the gate keeps from tests, with its remedy. It is `named` if a failure's own words name it."""

    remedy: str
    named: bool


class Withheld(Struct, frozen=True):
    """Something in the work tree that no copy got. A stale build names the `source` that changed after it."""

    path: str
    reason: WithheldReason
    source: str = ""
    compiled: bool = False


class CommandCheck(Struct, frozen=True):
    """A command beside the tests. `run` names its run; a note's check that fails also has one at the base.

    `restored` are the check's own files that the change edits. `old_run` has them as the base did.
    """

    kind: CheckKind
    command: str
    run: str
    invariant: Invariant | None = None
    restored: tuple[str, ...] = ()

    @property
    def old_run(self) -> str:
        return f"{self.run}-old"

    @property
    def base_run(self) -> str:
        return f"{self.run}-{BASE}"


class Claim(Struct, frozen=True, kw_only=True):
    """What the change is said to be, and what it is allowed. It comes from flags or a plan, never from the change."""

    title: str = ""
    kind: str = ""
    tests_may_change: tuple[str, ...] = ()
    check: str = ""
    files: tuple[str, ...] = ()
    stories: tuple[str, ...] = ()
    in_track: bool = False
    plan: str = ""
    names_all_files: bool = True  # false where `files` are only those that a task's prose happens to name

    @property
    def needs_proof(self) -> bool:
        return self.kind in ("feature", "fix")

    @property
    def files_may_change(self) -> tuple[str, ...]:
        return file_globs(self.tests_may_change)


def file_globs(permissions: Iterable[str]) -> tuple[str, ...]:
    """Those that name files. The others are ids of tests, which are matched as they are spelt."""
    return tuple(permission for permission in permissions if "::" not in permission)


class Version(Struct, frozen=True):
    """A state of the project: its git object, and a hash of it that leaves out ticks, tasks and draft notes."""

    id: str
    digest: str


class Facts(Struct, frozen=True, kw_only=True):
    """What was read from the two trees, as opposed to what was run.

    `test_changes` are the changed test files and runner settings. `old_bodies` and `new_bodies` hash the source of
    each test in those files, by its id. `notices` are passed on to the reader. `further_permissions` are the globs
    that the findings would ask for next, once theirs were granted. `overdue` are the patterns that ran out of time.
    `unchecked` says which checks of notes cannot be run. `holdout_due` is whether held-out tests should be seen to run.
    `inline_changes` are the files of code whose inline tests changed. `shared_edits` says, for each changed file of
    tests that could be read, what became of the code around its tests.
    `strict` is false in a report of 0.1.0, where what could not be checked was only a remark.
    """

    claim: Claim
    settings: GateSettings
    base: Version
    tree: Version
    changed: tuple[Change, ...] = ()
    test_changes: tuple[Change, ...] = ()
    old_bodies: dict[str, str] = {}
    new_bodies: dict[str, str] = {}
    inline_changes: tuple[str, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()
    shared_edits: dict[str, SharedEdit] = {}
    missing_files: tuple[str, ...] = ()
    violations: tuple[Violation, ...] = ()
    overdue: tuple[Invariant, ...] = ()
    unchecked: tuple[str, ...] = ()
    holdout_due: bool = False
    strict: bool = False
    leaks: tuple[Leak, ...] = ()
    faults: tuple[Flag, ...] = ()  # what the diff shows for certain, each of which is a finding
    flags: tuple[Flag, ...] = ()
    notes: tuple[Bearing, ...] = ()
    checks: tuple[CommandCheck, ...] = ()
    planted: tuple[str, ...] = ()
    scrutiny: Scrutiny | None = None  # stored reports may lack it
    unrun: tuple[Unrun, ...] = ()
    denials: tuple[Denial, ...] = ()
    left_out: tuple[str, ...] = ()
    withheld: tuple[Withheld, ...] = ()
    borrowed_builds: tuple[str, ...] = ()
    patched_packages: tuple[str, ...] = ()
    unpushed_submodules: tuple[str, ...] = ()
    unfetched_submodules: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    further_permissions: tuple[str, ...] = ()
    isolation: str = ""
    saw_tests: bool = False
    base_cached: bool = False
    reused: tuple[str, ...] = ()  # the runs that came from the cache
    out_of_time: bool = False

    @property
    def has_results(self) -> bool:
        """Whether each test is reported, to `{junit}` or by a probe, and not just an exit code."""
        return self.saw_tests or RESULTS_PLACEHOLDER in self.settings.line

    @property
    def unchanged(self) -> bool:
        return self.base.digest == self.tree.digest


class Evidence(Struct, frozen=True):
    """A run that could prove nothing is absent from `runs`."""

    facts: Facts
    runs: dict[str, Run]
    browsing: Browsing = Browsing()

    @property
    def change(self) -> Run:
        return self.runs.get(CHANGE) or _NOT_RUN

    @property
    def base(self) -> Run:
        return self.change if self.facts.unchanged else self.runs.get(BASE) or _NOT_RUN


_NOT_RUN = Run(None, problem="it was not run")


class Allowances(Struct, frozen=True):
    """What the settings and the claim allow a change."""

    _permitted: Globs
    _holdout: Globs
    _known: tuple[re.Pattern[str], ...]
    _tests: frozenset[str]

    @classmethod
    def of(cls, facts: Facts) -> "Allowances":
        # Brackets hold a test's parameters, so only * and ? are wildcards.
        known = (re.compile(translate(pattern.replace("[", "[[]"))) for pattern in facts.settings.known_failures)
        # When 0.1.0 wrote a report, a test's id permitted nothing.
        tests = frozenset(test.removeprefix("./") for test in facts.claim.tests_may_change if facts.strict)
        globs = facts.claim.files_may_change if facts.strict else facts.claim.tests_may_change
        return cls(Globs(globs), Globs(facts.settings.holdout), tuple(known), tests)

    @classmethod
    def granting(cls, permissions: Iterable[str]) -> "Allowances":
        granted = tuple(permissions)
        return cls(Globs(file_globs(granted)), Globs(()), (), frozenset(granted))

    def names(self, test: str) -> bool:
        """Whether a permission is this id, or matches it as a glob."""
        return test in self._tests or self._permitted.matches(test)

    def frees(self, case: Case) -> bool:
        """Whether the test may change, by its file, by its id, or as a row of a test that may."""
        if self.may_change(case.file):
            return True
        if not (self._tests and case.file) or case.whole_file or self.held_out(case):
            return False
        test = case.permit
        starts = (found.start() for found in re.finditer(r"\[|$", test) if found.start() > test.index("::") + 2)
        return any(test[:start] in self._tests for start in starts)

    def may_change(self, path: str) -> bool:
        """No permission reaches a held-out test."""
        return bool(path) and self._permitted.matches(path) and not self._holdout.matches(path)

    def held_out(self, case: Case) -> bool:
        return bool(case.file) and self._holdout.matches(case.file)

    def known_failure(self, case: Case) -> bool:
        """A pattern may name the test as its runner prints it, as JUnit does, by its own name, or by its file."""
        names = {case.id, case.label, case.name, case.file, case.id.replace("::", "."), f"{case.file}::{case.name}"}
        names.add(case.label.partition("[")[0])
        return any(pattern.match(name) for pattern in self._known for name in names if name)
