"""Take back the last task or stage. History is never rewritten, and a person's edits are never lost."""

import os
import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from groundwire.base.display import one_line
from groundwire.base.errors import Blocked, Refusal, UsageError
from groundwire.base.git import Git
from groundwire.base.snapshots import changes, snapshot, with_private_index
from groundwire.base.textfile import write_atomically
from groundwire.memory.notes.layout import VAULT
from groundwire.memory.writing.draft import NoteChange
from groundwire.orchestrator.plans.parse import parse_plan
from groundwire.orchestrator.plans.ticks import set_status, untick
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.exclusion import sole_runner_in_tree
from groundwire.orchestrator.runs.run import Run
from groundwire.orchestrator.runs.summary import summarize
from groundwire.orchestrator.track import commit_messages
from groundwire.orchestrator.track.admission import named, paperwork
from groundwire.orchestrator.track.commit_messages import StageCommit, is_subject_of
from groundwire.orchestrator.track.commits import commit_paperwork, differing_paths, hooks_without_run
from groundwire.orchestrator.track.own_work import Work, reverted, track_runs, update_left, work_of
from groundwire.orchestrator.track.preflight import recover
from groundwire.orchestrator.track.progress import load_progress
from groundwire.skills.workspace.commits import dirty_paths, require_identity, require_no_operation
from groundwire.skills.workspace.writes.kept import lock_worktree_while_kept, new_batch, place_in, remove_empty_folders


class Undone(Struct, frozen=True):
    """A committed stage has `reverted` and `commit`. Uncommitted work has the `files` that were taken back.

    Their last versions are in the kept store as `kept`. Those that are `spared` hold a person's edits, and stay.
    """

    title: str
    plan: str
    reverted: str | None = None
    commit: str | None = None
    files: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    kept: str = ""

    def describe(self) -> str:
        subject = f"`{one_line(self.title)}`" + (f" of {self.plan}" if self.plan else "")
        if self.reverted and self.commit:
            return f"Undid {subject}. Commit {self.commit[:10]} reverts {self.reverted[:10]}."
        if self.reverted:
            return f"Undid {subject}. Its change was already gone."
        lines = [f"Undid the uncommitted work on {subject}: {named(self.files)}."]
        lines += [f"Left as they are, since your edits are mixed in: {named(self.spared)}."] if self.spared else []
        lines += [f"`groundwire restore --from {self.kept} .` in the root brings the files back."] if self.kept else []
        return "\n".join(lines)


def undo(project: Project) -> Undone:
    """Notes stay: what a run taught holds even when its code goes."""
    project.require_commit()
    require_no_operation(project.git)
    with sole_runner_in_tree(project.git):
        project, _ = recover(project)
        work = _last_uncommitted(project)
        return _take_back(project, work) if work else _revert_stage(project)


def _last_uncommitted(project: Project) -> Work | None:
    """The newest work that is still in the tree, unless a committed stage is newer."""
    now = snapshot(project.git)
    for run in track_runs(project):
        if run.info.kind == "plan" and run.info.status == "green":
            return None
        work = work_of(project, run, now)
        if work.paths:
            return work
        if any(stage.commit for stage in summarize(run.events()).stages):
            return None
        if work.committed and run.info.kind == "task":  # Whoever means this task must not lose other work instead.
            update_left(run, over=True)
            raise UsageError(
                f"You have committed the last task, `{_title(run)}`, so use `git revert` for it. "
                "Another `undo` takes back what came before."
            )
    return None


def _take_back(project: Project, work: Work) -> Undone:
    git, root, run = project.git, project.root, work.run
    if not work.separable:
        raise Blocked(
            f"Your edits are mixed with the work on `{_title(run)}` in {named(work.entangled)}, "
            "so nothing was undone. Take out by hand what you do not want."
        )
    changed = changes(git, work.now, work.without)
    batch = new_batch(root, f"{datetime.now(UTC):%Y%m%d-%H%M%S}-undo", "taken-back")
    gone = {change.old_path or change.path for change in changed if change.old_path or change.status == "deleted"}
    with tempfile.TemporaryDirectory(prefix="groundwire-index-") as scratch:
        private = with_private_index(git, Path(scratch, "index"))
        private.output("read-tree", work.without)
        for path in work.separable:
            if (file := root / path).is_symlink() or file.is_file():
                shutil.copy2(file, place_in(batch, path), follow_symlinks=False)
        for path in gone:
            (root / path).unlink()
            remove_empty_folders(root / path, root)
        back = b"".join(os.fsencode(path) + b"\0" for path in work.separable if path not in gone)
        private.output("checkout-index", "--force", "-z", "--stdin", stdin=back)
    update_left(run, over=True)
    lock_worktree_while_kept(root)
    if renames := {change.old_path: change.path for change in changed if change.old_path}:
        project.vault.follow_renames(renames)
    if (progress := load_progress(run.folder)) and progress.state["escalation"]:
        with suppress(UsageError, Refusal):  # The person may have removed it.
            project.tasks.update(progress.state["escalation"], NoteChange(state="cancelled"))
    plan = run.info.subject if run.info.kind == "plan" else ""
    kept = f"{batch.parent.name}/{batch.name.partition('-')[0]}" if batch.exists() else ""
    return Undone(_title(run), plan, files=work.separable, spared=work.entangled, kept=kept)


def _title(run: Run) -> str:
    summary = summarize(run.events())
    return summary.stages[-1].title if summary.stages else summary.title


def _revert_stage(project: Project) -> Undone:
    git = project.git
    require_identity(git)
    stage = commit_messages.last_stage(git)
    if stage is None:
        raise UsageError("There is no stage to undo on this branch, and no task's uncommitted work.")
    if not git.resolve(f"{stage.commit}^"):
        raise UsageError("This clone is too shallow to show what the stage changed. Run `git fetch --unshallow`.")
    papers = paperwork([])
    if dirty := [path for path in dirty_paths(git) if path == stage.plan or not papers.matches(path)]:
        raise UsageError(
            f"Uncommitted work is in the way: {named(dirty)}. "
            f"To revert the stage `{one_line(stage.title)}`, commit or discard that work first."
        )
    hooks = hooks_without_run(project, stage.plan)
    hooks.require_sandbox()
    reopened = _reopened(project.root, stage)
    tree = _without(git, stage)
    git.attempt("update-index", "-q", "--refresh")
    git.output("read-tree", "-m", "-u", "HEAD", tree)
    renames = {change.old_path: change.path for change in changes(git, "HEAD", tree) if change.old_path}
    paths = [*differing_paths(git, "HEAD", tree), *project.vault.follow_renames(renames)]
    if reopened is not None:
        write_atomically(project.root / stage.plan, reopened)
    try:
        made = commit_paperwork(hooks, [*paths, stage.plan], commit_messages.for_undo(stage))
    except Blocked as error:
        raise Blocked(
            f"{error}\nThe revert is in the work tree, uncommitted. Discard it, or commit it with the line "
            f"`This reverts commit {stage.commit}.` in the message."
        ) from None
    return Undone(stage.title, stage.plan, stage.commit, made)


def _reopened(root: Path, stage: StageCommit) -> bytes | None:
    """The plan with the stage's box open. None if the plan or the stage has since been removed."""
    if not (path := root / stage.plan).is_file():
        return None
    content = path.read_bytes()
    plan = parse_plan(content, stage.plan)
    same = [found.number for found in plan.stages if found.done and is_subject_of(stage.title, found.title)]
    if not same:
        return None
    content = untick(content, stage.plan, min(same, key=lambda number: abs(number - stage.number)))
    return set_status(content, stage.plan, "active") if plan.status == "completed" else content


def _without(git: Git, stage: StageCommit) -> str:
    """HEAD's tree less the stage's change."""
    before = f"{stage.commit}^"
    paths = [p for p in differing_paths(git, before, stage.commit) if p != stage.plan and not p.startswith(f"{VAULT}/")]
    if tree := reverted(git, "HEAD", stage.commit, before, paths):
        return tree
    later = sorted(set(paths) & set(differing_paths(git, stage.commit, "HEAD")))
    raise Blocked(
        f"Later commits changed the same lines in {named(later)}, so nothing was undone. "
        f"Run `git revert {stage.commit[:12]}` and settle the conflict."
    )
