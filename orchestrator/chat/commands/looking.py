"""/diff and /status: where the work stands, from git and the runs' records. The model is told of neither."""

import shlex
from pathlib import PurePosixPath

from groundwire.base.display import in_short, shorten
from groundwire.base.errors import GroundwireError, UsageError
from groundwire.base.snapshots import Change, changes, patch, snapshot
from groundwire.orchestrator.chat.commands.memory import current_plan
from groundwire.orchestrator.chat.commands.options import read_options
from groundwire.orchestrator.chat.conversation import Conversation
from groundwire.orchestrator.chat.screen import Reported
from groundwire.orchestrator.runs.run import recent_runs
from groundwire.skills.workspace.commits import current_branch

MAX_FILES = 200
MAX_LINES = 2_000
"""Lines of a diff that the chat shows."""
MAX_WIDTH = 1_000
MAX_NAMED = 8


def diff(chat: Conversation, line: str) -> None:
    """New files count, staged or not. A hidden file is only named."""
    options, git = read_options(line, {"base": True}), chat.project.git
    head, base = chat.project.require_commit(), options.one("base")
    if not (old := git.resolve(f"{base}^{{commit}}") if base else head):
        raise UsageError(f"--base {shorten(base, 80)} is no commit of this repository.")
    now, wanted = snapshot(git), _paths(options.text)
    found = [change for change in changes(git, old, now) if not wanted or _is_under(change, wanted)]
    if not found:
        where = f" in {options.text}" if wanted else ""
        chat.report(f"Nothing{where} differs from {base or 'HEAD. /diff --base HEAD~1 adds the last commit'}.")
        return
    hidden = [change for change in found if not all(map(chat.reading.may_read, change.paths))]
    shown = [change for change in found if change not in hidden]
    paths = [name for change in shown[:MAX_FILES] for name in change.paths]
    lines = chat.project.mask(patch(git, old, now, paths)).split("\n")[:-1] if paths else []
    if lines:
        cut = (text if len(text) <= MAX_WIDTH else f"{text[:MAX_WIDTH]}…" for text in lines[:MAX_LINES])
        chat.show(Reported("\n".join(cut), is_diff=True))
    remarks = [f"Changed: {_listed(found)}."]
    remarks += [f"Hidden, and not shown: {_listed(hidden)}."] if hidden else []
    if len(lines) > MAX_LINES or len(shown) > MAX_FILES:
        remarks.append(f"A diff stops at {MAX_LINES:,} lines or {MAX_FILES} files. /diff PATH shows a part.")
    chat.report("\n".join(remarks))


def status(chat: Conversation, line: str) -> None:
    if line:
        raise UsageError("/status takes no text.")
    state, plan = chat.state, current_plan(chat)
    rows = {
        "project": str(chat.project.root),
        "mode": f"{state.mode} /{state.skill}" if state.skill else state.mode,
        "model": chat.session.crew.models.name(chat.model_key),
        "worker": chat.session.crew.models.name("work"),
        **_of_git(chat),
    }
    if plan:
        rows["plan"] = f"{plan.path}, {len(plan.stages) - len(plan.open_stages)} of {len(plan.stages)} stages done"
        rows["next stage"] = shorten(plan.open_stages[0].title, 100) if plan.open_stages else ""
    runs = recent_runs(chat.project.root, chat.project.mask)
    if run := next((run for run in runs if run.info.kind in ("task", "plan")), None):
        rows["last run"] = f"{'killed' if run.was_killed else run.info.status}: {shorten(run.info.subject, 100)}"
        rows["its report"] = run.relative(run.report_path) if run.report_path.exists() else ""
    rows["tokens"] = f"{chat.usage.charged_tokens:,} here, {state.spawned.charged_tokens:,} in runs"
    chat.report("\n".join(f"{name:<14}{text}" for name, text in rows.items() if text))


def _of_git(chat: Conversation) -> dict[str, str]:
    git = chat.project.git
    try:
        head = chat.project.require_commit()
    except GroundwireError as error:  # A conversation needs no repository.
        return {"git": str(error)}
    found = changes(git, head, snapshot(git))
    return {"branch": f"{current_branch(git) or 'none'}, at {head[:10]}", "uncommitted": _listed(found) or "nothing"}


def _paths(text: str) -> list[str]:
    try:
        return [word.removeprefix("@") for word in shlex.split(text)]
    except ValueError as error:
        raise UsageError(f"The paths cannot be read: {error}.") from None


def _is_under(change: Change, paths: list[str]) -> bool:
    return any(PurePosixPath(name).is_relative_to(path) for name in change.paths for path in paths)


def _listed(found: list[Change]) -> str:
    return in_short([shorten(change.path, 200) for change in found], MAX_NAMED)
