"""Decide what becomes of the uncommitted files when a run starts or goes on. A person's work is never moved."""

from collections.abc import Sequence

from msgspec import Struct

from groundwire.foundation.errors import UsageError
from groundwire.foundation.globs import Globs, literal
from groundwire.orchestrator.settings import SETTINGS_FILE

MAX_NAMED = 12

_PAPERWORK = (
    f"/{SETTINGS_FILE}",
    "/plans/**/*.md",
    "/specs/**/*.md",
    "/.memory/",
    "/.agents/skills/",
    "/.agents/modes/",
)


class Admission(Struct, frozen=True):
    """`paperwork` goes into the base before the first step. `edits` are a person's, and join the stage."""

    resume: bool
    paperwork: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()


def paperwork(paths: Sequence[str]) -> Globs:
    """Settings, plans, specs, stories and notes, with a plan's own documents and adopted records at `paths`."""
    return Globs([*_PAPERWORK, *(literal(path.removeprefix("./").rstrip("/")) for path in paths)])


def admit(
    dirty: Sequence[str], since_stop: Sequence[str] | None, papers: Globs, *, commits: bool, keep_edits: bool
) -> Admission:
    """`dirty` differs from the base. `since_stop` differs from what a stopped run left; None if there is none."""
    work = [path for path in dirty if not papers.matches(path)]
    edits = [path for path in since_stop or () if not papers.matches(path)]
    if since_stop is not None and (work or not edits):
        if edits and not keep_edits:
            raise UsageError(
                f"These files were edited since the run stopped: {named(edits)}. "
                "Add --keep-edits to make the edits part of the stage, or undo them."
            )
        return Admission(True, tuple(p for p in since_stop if papers.matches(p) and p in dirty), tuple(edits))
    # There is no stopped run, or its work has since been committed or thrown away.
    if not commits:
        return Admission(False)
    if work and not keep_edits:
        raise UsageError(
            f"Uncommitted work is in the way: {named(work)}. Commit it, or run the plan beside it with --worktree."
        )
    return Admission(False, tuple(path for path in dirty if papers.matches(path)), tuple(work))


def named(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - MAX_NAMED} more" if len(paths) > MAX_NAMED else ""
    return ", ".join(paths[:MAX_NAMED]) + more
