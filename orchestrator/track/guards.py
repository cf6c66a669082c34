"""Keep out of a stage's commit what neither the worker nor the track put there."""

import re
from collections.abc import Sequence

from groundwire.foundation.errors import Blocked
from groundwire.foundation.git import Git
from groundwire.foundation.snapshots import snapshot
from groundwire.foundation.textfile import write_atomically
from groundwire.orchestrator.track.admission import named, paperwork_of
from groundwire.orchestrator.track.track import Track
from groundwire.orchestrator.track.trees import differing_paths
from groundwire.skills.workspace.commits import current_branch


def require_same_branch(track: Track) -> None:
    if current_branch(track.session.project.git) != (branch := track.session.run.info.branch):
        raise Blocked(f"The work tree left {branch or 'its detached HEAD'} during the run. Switch back to go on.")


def require_undisturbed(track: Track) -> None:
    """A task commits nothing, so only a plan's run minds what a person does meanwhile."""
    if track.plan is None:
        return
    project, mark = track.session.project, track.session.mark
    require_same_branch(track)
    if project.require_commit() != mark.read().head:
        raise Blocked("A commit was made while the stage ran. Look at it: the same command takes it as the new base.")
    now, papers = snapshot(project.git), paperwork_of(project, track.plan)
    theirs = [path for path in mark.edited_by_others(now) if not papers.matches(path)]
    if theirs and (edits := sorted(set(theirs).intersection(differing_paths(project.git, "HEAD", now)))):
        raise Blocked(
            f"These files were edited during the run, and not by it: {named(edits)}. "
            "Run the same command with --keep-edits to make them part of the stage, or move them away first."
        )
    if submodules := edited_submodules(project.git):
        raise Blocked(f"The stage's commit cannot hold the edits in the submodule {named(submodules)}. Settle them.")


def edited_submodules(git: Git) -> list[str]:
    if not (git.root / ".gitmodules").exists():
        return []
    rows = git.paths("status", "--porcelain=v2", "-z", "--ignore-submodules=untracked", "--no-renames")
    return [row.split(" ", 8)[8] for row in rows if re.match(r"1 .. S.M", row)]


def undo_overreach(track: Track, before: str, committed: Sequence[str]) -> None:
    """Commit hooks can run the worker's code. They may reformat what is being committed, and otherwise do as it may."""
    assert track.plan
    session, git = track.session, track.session.project.git
    after = snapshot(git)
    may_write = session.permissions(session.crew.modes["code"], plan=track.plan.path).may_write
    forbidden = [
        path
        for path in differing_paths(git, before, after)
        if not may_write(path) and (path not in committed or _words(git, before, path) != _words(git, after, path))
    ]
    for path in forbidden:
        if (theirs := git.file_at(after, path)) is not None:
            write_atomically(session.run.folder / "undone" / path, theirs)
        if (content := git.file_at(before, path)) is None:
            (git.root / path).unlink()
        else:
            write_atomically(git.root / path, content)
    if forbidden:
        kept = session.run.relative(session.run.folder / "undone")
        raise Blocked(f"A commit hook changed {named(forbidden)}. That was undone, and kept in {kept}. Check the hook.")


def _words(git: Git, tree: str, path: str) -> list[bytes]:
    return re.findall(rb"[\w\x80-\xff]+", git.file_at(tree, path) or b"")
