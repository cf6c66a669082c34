"""The messages of the track's commits. Their trailers are how a resumed run and `undo` know them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from groundwire.base.display import one_line
from groundwire.base.git import Git
from groundwire.base.globs import Globs
from groundwire.memory.notes.layout import VAULT
from groundwire.orchestrator.plans.plan import Plan, Stage
from groundwire.orchestrator.track.admission import named, paperwork
from groundwire.orchestrator.track.commit_style import (
    WIDTH,
    Logged,
    body_for,
    cut,
    is_wrapped,
    read_log,
    subject_for,
    unprefixed,
)
from groundwire.settings.file import SETTINGS_FILE
from groundwire.skills.workspace.commits import current_branch
from groundwire.verdicts.report import Report

PLAN_TRAILER = "Groundwire-Plan"
STAGE_TRAILER = "Groundwire-Stage"
STEP_TRAILER = "Groundwire-Step"
GATE_TRAILER = "Groundwire-Gate"

MAX_DESCRIPTION = 4_000
"""Characters in a commit's description."""
_RECENT_COMMITS = 20
_TYPES = {"feature": "feat", "fix": "fix", "refactor": "refactor", "docs": "docs"}
_TYPED = re.compile(r"^[a-z]+(\([^()]*\))?!?: ")
_VERBS = {"fix": "fix", "mend": "fix", "repair": "fix", "refactor": "refactor", "rename": "refactor"}
_TESTS = Globs(["test/", "tests/", "__tests__/", "test_*", "*_test.*", "*.test.*", "*.spec.*"])
_DOCS = Globs(["docs/", "*.md", "*.rst"])
# At the start of a line, git, a forge or Groundwire would act on these.
_ACTED_ON = re.compile(r"^(?=Groundwire-|[\w-]+-by:|This reverts commit|#|---|diff -|Index: )", re.M | re.I)
_SKIPS_CI = re.compile(r"\[((?:skip|no)[\s-]+(?:ci|actions)|(?:ci|actions)[\s-]+skip)\]", re.I)
_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]+)", re.M)


class StageCommit(NamedTuple):
    commit: str
    title: str
    plan: str
    number: int


def for_stage(git: Git, plan: Plan, stage: Stage, description: str, report: Report, step: str) -> str:
    tests = report.tests
    counts = f"{tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped"
    gate = f"green, {report.strength}; {'no single test was seen' if report.proof == 'exit-code' else counts}"
    trailers = {GATE_TRAILER: gate, STAGE_TRAILER: str(stage.number), STEP_TRAILER: step}
    papers = paperwork([plan.path])
    paths = [change.path for change in report.changed if not papers.matches(change.path)] or [plan.path]
    code = [path for path in paths if not _TESTS.matches(path) and not _DOCS.matches(path)]
    kind = _TYPES.get(stage.kind) or _VERBS.get(stage.title.partition(" ")[0].lower())
    if not code:
        kind = "test" if _TESTS.filter(paths) else "docs"
    kind = kind or ("feat" if report.proof == "fail-to-pass" else "chore")
    log = read_log(git)
    subject = subject_for(log, stage.title, kind, code or paths, current_branch(git) or "")
    whole_title = stage.title if subject.endswith("…") else ""
    return compose(log, subject, f"{whole_title}\n\n{cut(description, MAX_DESCRIPTION)}", plan, trailers)


def for_set_up(git: Git, plan: Plan, paths: Sequence[str], since: str = "HEAD") -> str:
    """`paths` differ from the commit `since`."""
    if plan.path in paths:
        title = f"{'Set up' if git.file_at(since, plan.path) is None else 'Amend'} the plan: {plan.title}"
    else:
        *others, last = dict.fromkeys(_role(path, plan) for path in paths)
        title = f"Update {', '.join(others)}{' and ' * bool(others)}{last}"
    return _for_paperwork(git, plan, title, "The gate takes its rules from these files:", paths, since)


def for_closing(git: Git, plan: Plan, paths: Sequence[str]) -> str:
    return _for_paperwork(git, plan, f"Close the plan: {plan.title}", "Every stage is done.", paths, "HEAD")


def _for_paperwork(git: Git, plan: Plan, title: str, opening: str, paths: Sequence[str], since: str) -> str:
    before = set(git.paths("ls-tree", "-r", "-z", "--name-only", since))
    groups: dict[str, list[str]] = {}
    for path in paths:
        deed = "Add" if path not in before else "Update" if (git.root / path).exists() else "Remove"
        groups.setdefault(f"{deed} {_role(path, plan)}", []).append(one_line(path))
    listed = "\n".join(f"- {what}: {named(files)}" for what, files in groups.items())
    log = read_log(git)
    subject = subject_for(log, title, "chore", paths, current_branch(git) or "")
    return compose(log, subject, f"{opening}\n\n{listed}", plan, {})


def _role(path: str, plan: Plan) -> str:
    roles = {
        "the plan": path == plan.path,
        "the plan's documents": path in plan.companions,
        "Groundwire's settings": path == SETTINGS_FILE,
        "notes": path.startswith(f"{VAULT}/"),
        "skills and modes": path.startswith(".agents/"),
        "other plans": path.startswith("plans/"),
        "specs": path.startswith("specs/"),
    }
    return next((role for role, fits in roles.items() if fits), "records")


def compose(log: Sequence[Logged], subject: str, text: str, plan: Plan, trailers: dict[str, str]) -> str:
    """No words of a model's can pass for a trailer, sign for a person or turn off the checks of a push."""
    body = _ACTED_ON.sub(" ", body_for(text, wrapped=is_wrapped(log)))
    end = "\n".join(f"{key}: {one_line(value)}" for key, value in {PLAN_TRAILER: plan.path, **trailers}.items())
    return "\n\n".join(filter(None, [subject, _SKIPS_CI.sub(r"(\1)", body), end]))


def for_undo(stage: StageCommit) -> str:
    """In git's own words, so that a revert by hand and this one are read alike."""
    return f'Revert "{stage.title}"\n\nThis reverts commit {stage.commit}.\n\n{PLAN_TRAILER}: {stage.plan}'


def conventional(message: str, kind: str) -> str:
    """The message in the form of Conventional Commits, which is what most hooks on messages ask for."""
    subject, end, body = message.partition("\n")
    if _TYPED.match(subject):
        return message
    first, space, rest = subject.partition(" ")
    return cut(f"{_TYPES.get(kind, 'chore')}: {first.lower()}{space}{rest}".rstrip("."), WIDTH) + end + body


def is_subject_of(subject: str, title: str) -> bool:
    """In any style, and also if it was cut short."""
    written, whole = (unprefixed(one_line(text)).casefold().rstrip(".") for text in (subject, title))
    return written == whole or (written.endswith("…") and whole.startswith(written[:-1]))


def subject_of(git: Git, commit: str) -> str:
    return git.text("log", "--max-count=1", "--no-show-signature", "--format=%s", commit, "--")


def last_stage(git: Git) -> StageCommit | None:
    return next(standing_stages(git), None)


def standing_stages(git: Git) -> Iterator[StageCommit]:
    """The stages' commits on this branch that no later one reverts, the newest first."""
    wanted = (f"--grep=^{STAGE_TRAILER}: ", "--grep=^This reverts commit ")
    log = git.text("log", "--topo-order", "--no-show-signature", "-z", "--format=%H %B", *wanted)
    reverted: set[str] = set()
    for commit, _, message in (entry.partition(" ") for entry in log.split("\0")):
        if commit in reverted:
            continue
        reverted.update(_REVERTS.findall(message))
        plan = re.search(rf"^{PLAN_TRAILER}: (.+)$", message, re.M)
        number = re.search(rf"^{STAGE_TRAILER}: (\d+)$", message, re.M)
        if plan and number and not plan[1].startswith("/") and ".." not in plan[1].split("/"):
            yield StageCommit(commit, message.partition("\n")[0], plan[1], int(number[1]))


def made_by(git: Git, step: str) -> bool:
    """Whether this step of a run has already made its commit."""
    messages = git.text("log", f"--max-count={_RECENT_COMMITS}", "--no-show-signature", "--format=%B")
    return f"{STEP_TRAILER}: {step}" in messages.splitlines()
