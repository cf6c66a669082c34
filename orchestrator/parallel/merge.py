"""Merge green tracks on a branch of their own, and gate them together. No other branch is moved."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from groundwire.base.errors import Blocked, GroundwireError
from groundwire.base.git import Git
from groundwire.base.textfile import write_atomically
from groundwire.orchestrator.agent.session import Crew, Session
from groundwire.orchestrator.gating.gate import GateRequest, run_gate, verify_report
from groundwire.orchestrator.gating.guide import guide_for
from groundwire.orchestrator.parallel.batch import Batch, Conflict, MergeResult, TrackListener
from groundwire.orchestrator.parallel.document_merge import fold_repeated_drafts, merge_document
from groundwire.orchestrator.parallel.names import branch_of, merge_name, track_name
from groundwire.orchestrator.parallel.paperwork import with_paperwork
from groundwire.orchestrator.parallel.worktree_setup import copy_ignored, set_up
from groundwire.orchestrator.parallel.worktrees import check_branch, open_worktree
from groundwire.orchestrator.plans.fields import all_of
from groundwire.orchestrator.plans.plan import Plan
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.events import Gated, GateStarted, Outcome, StageStarted, Warned
from groundwire.orchestrator.runs.exclusion import sole_runner_in_tree
from groundwire.orchestrator.runs.lifecycle import end_run, running
from groundwire.orchestrator.runs.result import result_of
from groundwire.orchestrator.runs.run import Run, RunInfo
from groundwire.orchestrator.track.admission import named
from groundwire.orchestrator.track.commits import hooks_without_run
from groundwire.orchestrator.track.pushing import push
from groundwire.skills.workspace.commits import dirty_paths, require_no_operation
from groundwire.verdicts.comparison.leaks import require_no_secret

TITLE = "The tracks together"

_ROW = "merge"
_TRAILER = "Groundwire-Merge"
# The user's merge settings must not change what a track's merge means.
_MERGE = ("-c", "rerere.enabled=false", "merge", "--no-commit", "--no-squash", "--no-autostash")


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str
    report: str | None = None


def gate_together(batch: Batch, plans: Sequence[Plan], run: Run) -> Verdict:
    """`run` is in the worktree where `plans` have been merged."""
    merged, request = Project.find(run.root), _request(batch, plans)
    run.emit(StageStarted(1, TITLE, 1))
    run.emit(GateStarted())
    guide = guide_for(Session(merged, Crew.gather(merged, (), batch.models), run)) if request.stories else None
    path = run_gate(merged, request, run.folder / "0001-validate", guide=guide)
    report, intact, current, problems = verify_report(merged, path)
    if not (report and intact and current):
        return Verdict("blocked", f"The gate's report does not verify. {' '.join(problems)}", str(path))
    run.emit(Gated.of(report, run.relative(path)))
    if report.verdict == "green":
        return Verdict("green", "The merged tracks pass the gate.", str(path))
    advice = f"Commit a fix in {merged.root}, and the same command gates it."
    return Verdict(report.verdict, " ".join([*(finding.message for finding in report.findings[:3]), advice]), str(path))


def _request(batch: Batch, plans: Sequence[Plan]) -> GateRequest:
    """The terms of every stage that is open in the user's copy of a plan, so each check must hold at the end too."""
    stages = [stage for plan in plans for stage in plan.open_stages]
    globs = (*batch.job.tests_may_change, *(glob for stage in stages for glob in stage.tests_may_change))
    return GateRequest(
        base=with_paperwork(batch.project, None),
        title=TITLE,
        tests_may_change=tuple(dict.fromkeys(globs)),
        check=all_of(list(dict.fromkeys(stage.check for stage in stages if stage.check))),
        stories=tuple(dict.fromkeys(story for stage in stages for story in stage.stories)),
    )


def merge_tracks(batch: Batch, green: Sequence[Plan], listener: TrackListener) -> MergeResult:
    """The branch is named for all the tracks, so that one which turns green later joins it.

    The merge is a run, reported and published like a track's.
    """
    project, name = batch.project, merge_name(batch.names)
    result = MergeResult(outcome="blocked", reason="", branch=branch_of(name))
    with ExitStack() as stack:
        home = project
        try:
            check_branch(project, name, "")
            root = open_worktree(project, name, "")
            stack.enter_context(sole_runner_in_tree(Git(root)))
            home = project.at(root)
        except (GroundwireError, OSError) as error:
            result = replace(result, reason=str(error))
        run = Run.create(home.root, RunInfo(kind="skill", subject=TITLE, branch=result.branch), project.mask)
        with running(home, run, TITLE, [partial(listener.show, _ROW)]):
            try:
                result = result if home is project else _merge_and_gate(batch, green, run, listener)
            except OSError as error:
                raise Blocked(str(error)) from None
            end_run(run, result.outcome, result.reason)
    ended = result_of(run)
    for warning in batch.publish(home, ended, name):
        listener.show(_ROW, Warned(warning))
    return replace(result, outcome=ended.outcome, reason=ended.reason)


def _merge_and_gate(batch: Batch, green: Sequence[Plan], run: Run, listener: TrackListener) -> MergeResult:
    git, head, branch = Git(run.root), batch.project.require_commit(), branch_of(merge_name(batch.names))
    _require_clean(git)
    before = git.resolve("HEAD")
    drop_abandoned_merges(git, head, [branch_of(name) for name in batch.names])
    merged, conflicts = _merge_all(git, head, green, listener)
    verdict = Verdict("blocked", "No track could be merged.")
    if merged:
        copy_ignored(batch.project, git.root)
        set_up(Project.find(git.root), again=git.resolve("HEAD") != before)
        verdict = gate_together(batch, list(merged.values()), run)
    outcome, reason = verdict.outcome, verdict.reason
    if conflicts:
        advice = " ".join(_how_to_resolve(git.root, conflict) for conflict in conflicts)
        outcome, reason = "blocked", f"{advice} As for the rest: {reason}"
    if outcome == "green":
        reason += f" To take them: git merge {shlex.quote(branch)}"
        if batch.job.push and (failure := push(hooks_without_run(batch.project.at(git.root), ""), branch)):
            outcome, reason = "blocked", f"{failure} {reason}"
    return MergeResult(
        outcome=outcome,
        reason=reason,
        branch=branch,
        worktree=str(git.root),
        commit=git.resolve("HEAD"),
        merged=tuple(merged),
        conflicts=tuple(conflicts),
        report=verdict.report,
    )


def _merge_all(
    git: Git, head: str, green: Sequence[Plan], listener: TrackListener
) -> tuple[dict[str, Plan], list[Conflict]]:
    """The user's `head` comes first, since it may have moved. A track that conflicts keeps no other out."""
    if files := merge_branch(git, head, head[:10]):
        raise Blocked(_how_to_resolve(git.root, Conflict(head[:10], files)))
    merged, conflicts = {}, []
    for plan in green:
        track = branch_of(track_name(plan.path))
        if files := merge_branch(git, f"refs/heads/{track}", track):
            conflicts.append(Conflict(track, files))
            listener.say(_ROW, "conflict", f"{track}: {named(files)}")
        else:
            merged[track] = plan
            listener.say(_ROW, "merged", track)
    return merged, conflicts


def _require_clean(git: Git) -> None:
    abandon_cut_off_merge(git)
    require_no_operation(git)
    if dirty := dirty_paths(git):
        raise Blocked(f"{git.root} has uncommitted changes: {named(dirty)}. Commit them there, or undo them.")


def _how_to_resolve(root: Path, conflict: Conflict) -> str:
    return (
        f"{conflict.branch} conflicts in {named(conflict.files)}, and was left out. "
        f"Run `git -C {shlex.quote(str(root))} merge {shlex.quote(conflict.branch)}`, resolve and commit it, "
        "and the same command goes on."
    )


def holds(git: Git, revision: str) -> bool:
    return git.succeeds("merge-base", "--is-ancestor", revision, "HEAD")


def abandon_cut_off_merge(git: Git) -> None:
    """Take back a merge of ours that a kill left open. One that a person began is theirs to finish."""
    git_dir = git.location("--git-dir")
    message = git_dir / "MERGE_MSG"
    if (git_dir / "MERGE_HEAD").exists() and message.exists() and _TRAILER.encode() in message.read_bytes():
        git.output("reset", "--quiet", "--hard")


def drop_abandoned_merges(git: Git, head: str, tracks: Sequence[str]) -> None:
    """Start again from `head` if an earlier call merged a commit that it and the `tracks` no longer have."""
    current = [head, *filter(None, (git.resolve(f"refs/heads/{track}") for track in tracks))]
    log = ("rev-list", "--first-parent", "HEAD", *(f"^{commit}" for commit in current))
    ours = git.text(*log, "--merges", f"--grep=^{_TRAILER}: ").split()
    if not ours or not git.text("rev-list", "--max-count=1", *(f"{commit}^2" for commit in ours), "--not", *current):
        return
    if git.text(*log).split() != ours:
        raise Blocked(
            f"The merge in {git.root} holds an abandoned version of a track, and commits of yours. "
            f"Save what you need, run `git reset --hard {head[:12]}` there, and the same command merges again."
        )
    git.output("reset", "--quiet", "--hard", head)


def merge_branch(git: Git, revision: str, label: str) -> tuple[str, ...]:
    """Commit the merge into a clean worktree. Or else change nothing, and return the files that conflict."""
    if holds(git, revision):
        return ()
    message = f"Merge {label}\n\n{_TRAILER}: {label}"
    try:
        done = git.attempt(*_MERGE, "--no-ff", "--message", message, revision)
        if not git.resolve("MERGE_HEAD"):
            cause = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise Blocked(f"git cannot merge {label} in {git.root}: {cause}")
        unmerged = git.paths("diff", "--name-only", "-z", "--diff-filter=U")
        if conflicts := tuple(path for path in unmerged if not _resolve(git, path)):
            return conflicts
        fold_repeated_drafts(git)
        require_no_secret(git, ["HEAD", "MERGE_HEAD"], git.write_tree())
        git.output("commit", "--quiet", "--message", message)
        return ()
    finally:
        abandon_cut_off_merge(git)


def _resolve(git: Git, path: str) -> bool:
    if not path.startswith(".memory/"):
        return False
    base, ours, theirs = (git.file_at(f":{stage}", path) for stage in (1, 2, 3))
    merged = merge_document(path, base, ours, theirs) if ours and theirs else None
    if merged:
        write_atomically(git.root / path, merged)
        git.output("add", "--force", "--", path)
    return merged is not None
