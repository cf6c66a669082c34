"""What a gate concluded."""

from dataclasses import dataclass
from typing import Literal

import msgspec

from groundwire.base.snapshots import Change
from groundwire.verdicts.kinds import FindingKind, FlagKind

Verdict = Literal["green", "defect", "blocked"]
Proof = Literal[
    # A test fails on the base's code, and passes now.
    "fail-to-pass",
    # Nothing broke.
    "no-regression",
    # The gate saw only the command's exit code, and no single test.
    "exit-code",
]
NoteState = Literal[
    # The note's checks cover the change, and they all held.
    "checked",
    # A reviewer was given the note, and did not object. The gate's own report is written before that.
    "reviewed",
    # Nothing compared the change with the note, so read it yourself.
    "unchecked",
    # A check failed, the reviewer objected, or the change brings in a package that the note rejects.
    "broken",
]


class Finding(msgspec.Struct, frozen=True):
    """One reason why the verdict is not green. The message says what to do.

    `needs_diagnosis` is false when the message states its own remedy. `permit` holds the ids of tests and the globs
    for `tests may change` that would allow the change, and `changes` says what each of those expected and now expects.
    `blocks` means that the gate, not the change, is at fault.
    """

    kind: FindingKind
    message: str
    needs_diagnosis: bool = False
    permit: tuple[str, ...] = ()
    blocks: bool = False
    changes: tuple[str, ...] = ()


@dataclass(frozen=True)  # not a Struct, so that the public pydantic results can hold it too
class Flag:
    """What deserves a look, and does not change the verdict. `line` is 0 if the flag is about the whole file."""

    kind: FlagKind
    path: str
    line: int
    message: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class Bearing(msgspec.Struct, frozen=True, kw_only=True):
    """A note of the base that bears on a change, with its `clauses` that are nearest to it, and the worker's `answers`.

    `has_check` is whether a check of it covers the change, and `commands` counts its checks that are to be run.
    `mistake` says what such a check would miss as it is spelt. It still runs, but vouches for nothing.
    """

    id: str
    path: str
    title: str = ""
    reason: str = ""
    clauses: tuple[str, ...] = ()
    has_check: bool = False
    commands: int = 0
    flags: tuple[Flag, ...] = ()
    answers: tuple[str, ...] = ()
    mistake: str = ""


@dataclass(frozen=True)
class Decision:
    """How far a change is known to keep to the note `id`."""

    id: str
    state: NoteState


class Counts(msgspec.Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """`snapshot` is the exact git tree that was gated. `tree` hashes it without ticks, tasks and draft notes.

    `remarks` are what a reviewer should know, though it does not change the verdict. `artifacts` are absolute paths.
    `stories` are the paths of those that matched in a browser, in every step. `decisions` has the state of each of the
    `notes`.
    """

    verdict: Verdict
    proof: Proof
    findings: tuple[Finding, ...] = ()
    flags: tuple[Flag, ...] = ()
    remarks: tuple[str, ...] = ()
    notes: tuple[Bearing, ...] = ()
    decisions: tuple[Decision, ...] = ()
    tests: Counts = Counts()
    proven_by: tuple[str, ...] = ()
    import_only: bool = False
    gutted: bool = False
    tests_added: tuple[str, ...] = ()
    stories: tuple[str, ...] = ()
    base: str = ""
    tree: str = ""
    snapshot: str = ""
    changed: tuple[Change, ...] = ()
    artifacts: tuple[str, ...] = ()

    @property
    def strength(self) -> str:
        """The proof, qualified where no test was seen to fail on the base's behaviour."""
        return self.proof + (", gutted" if self.gutted else ", import-only" if self.import_only else "")

    @property
    def permit(self) -> tuple[str, ...]:
        """Every id and glob that the findings suggest for `tests may change`."""
        return tuple(sorted({glob for finding in self.findings for glob in finding.permit}))

    @property
    def needs_approval(self) -> bool:
        """Whether the only findings are old tests that changed, so that granting `permit` is all that is left."""
        changed = (each.permit and each.kind in ("test-changed", "test-dropped") for each in self.findings)
        return self.verdict == "defect" and all(changed)
