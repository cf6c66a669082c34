"""Merge green tracks on a branch of their own, and gate them together. No other branch is moved."""

import os
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from groundwire.foundation.errors import Blocked, GroundwireError
from groundwire.foundation.git import Git
from groundwire.foundation.state import STATE_FOLDER
from groundwire.orchestrator.ci import github
from groundwire.orchestrator.ci.publish import publish_gate
from groundwire.orchestrator.gating.gate import GateRequest, run_gate, verify_report
from groundwire.orchestrator.plans.plan import Plan, Stage
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.runs.events import GateStarted, Outcome, RunEnded
from groundwire.orchestrator.terminal.lines import Line
from groundwire.orchestrator.track.admission import named
from groundwire.orchestrator.track.exclusion import sole_runner_in_tree
from groundwire.orchestrator.tracks.furnishing.ignored import lend_ignored
from groundwire.orchestrator.tracks.furnishing.paperwork import with_paperwork
from groundwire.orchestrator.tracks.furnishing.setup import set_up
from groundwire.orchestrator.tracks.merging.branches import abandon_cut_off_merge, merge_branch
from groundwire.orchestrator.tracks.names import branch_of, merge_name, track_name
from groundwire.orchestrator.tracks.results import Conflict, MergeResult
from groundwire.orchestrator.tracks.view import View
from groundwire.orchestrator.tracks.worktrees import check_branch, open_worktree
from groundwire.skills.workspace.commits import dirty_paths, require_no_operation

_ROW = "merge"


class _Verdict(NamedTuple):
    outcome: Outcome
    reason: str
    report: str | None = None


def merge_tracks(
    project: Project, names: Sequence[str], green: Sequence[Plan], tests_may_change: Sequence[str], view: View
) -> MergeResult:
    """`names` are all the tracks, so that one which turns green later joins the same branch."""
    name = merge_name(names)
    try:
        check_branch(project, name, "")
        git = Git(open_worktree(project, name, ""))
        with sole_runner_in_tree(git):
            result = _merge_and_gate(project, git, branch_of(name), green, tests_may_change, view)
    except (GroundwireError, OSError) as error:
        result = MergeResult(outcome="blocked", reason=project.mask(str(error)), branch=branch_of(name))
    if result.outcome == "blocked":
        github.annotate(project.root, "error", "Groundwire: the merge is blocked", result.reason)
    view.show(_ROW, RunEnded(result.outcome, result.reason))
    return result


def _merge_and_gate(
    project: Project, git: Git, branch: str, green: Sequence[Plan], permitted: Sequence[str], view: View
) -> MergeResult:
    _require_clean(git)
    before = git.resolve("HEAD")
    merged, conflicts = _merge_all(git, project.require_commit(), green, view)
    verdict = _Verdict("blocked", "No track could be merged.")
    if merged:
        view.show(_ROW, GateStarted())
        lend_ignored(project, git.root)
        set_up(Project.find(git.root), again=git.resolve("HEAD") != before)
        stages = [stage for plan in merged.values() for stage in plan.open_stages]
        verdict = _gate(Project.find(git.root), _request(project, stages, permitted))
    if conflicts:
        advice = " ".join(_how_to_resolve(git.root, conflict) for conflict in conflicts)
        verdict = verdict._replace(outcome="blocked", reason=f"{advice} As for the rest: {verdict.reason}")
    take = f" To take them: git merge {shlex.quote(branch)}" if verdict.outcome == "green" else ""
    return MergeResult(
        outcome=verdict.outcome,
        reason=verdict.reason + take,
        branch=branch,
        worktree=str(git.root),
        commit=git.resolve("HEAD"),
        merged=tuple(merged),
        conflicts=tuple(conflicts),
        report=verdict.report,
    )


def _merge_all(git: Git, head: str, green: Sequence[Plan], view: View) -> tuple[dict[str, Plan], list[Conflict]]:
    """The user's `head` comes first, since it may have moved. A track that conflicts keeps no other out."""
    if files := merge_branch(git, head, head[:10]):
        raise Blocked(_how_to_resolve(git.root, Conflict(head[:10], files)))
    merged, conflicts = {}, []
    for plan in green:
        track = branch_of(track_name(plan.path))
        if files := merge_branch(git, f"refs/heads/{track}", track):
            conflicts.append(Conflict(track, files))
            view.say(_ROW, Line("conflict", f"{track}: {named(files)}", "red"))
        else:
            merged[track] = plan
            view.say(_ROW, Line("merged", track))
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


def _request(project: Project, stages: Sequence[Stage], permitted: Sequence[str]) -> GateRequest:
    """The base and the permissions are the user's own, whatever the branches now say."""
    globs = (*permitted, *(glob for stage in stages for glob in stage.tests_may_change))
    stories = (story for stage in stages for story in stage.stories)
    return GateRequest(
        base=with_paperwork(project, None),
        title="The tracks together",
        tests_may_change=tuple(dict.fromkeys(globs)),
        stories=tuple(dict.fromkeys(stories)),
    )


def _gate(merged: Project, request: GateRequest) -> _Verdict:
    name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
    path = run_gate(merged, request, merged.root / STATE_FOLDER / "reports" / name)
    report, intact, current, problems = verify_report(merged, path)
    if not (report and intact and current):
        return _Verdict("blocked", f"The gate's report does not verify. {' '.join(problems)}", str(path))
    publish_gate(merged, report, path)
    if report.verdict == "green":
        return _Verdict("green", "The merged tracks pass the gate.", str(path))
    findings = " ".join(finding.message for finding in report.findings[:3])
    return _Verdict(
        report.verdict, f"{findings} Commit a fix in {merged.root}, and the same command gates it.", str(path)
    )
