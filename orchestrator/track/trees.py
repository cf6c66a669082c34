"""The git operations of the track: derive and compare trees, and commit what needs no gate."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from groundwire.foundation.errors import Blocked
from groundwire.foundation.git import Git
from groundwire.foundation.snapshots import changes, with_private_index
from groundwire.orchestrator.track.commit_messages import conventional
from groundwire.skills.workspace.commits import CommitOutcome, commit_paths


def with_files(git: Git, tree: str, files: Mapping[str, bytes | None]) -> str:
    """`tree` with each file replaced, or removed where its content is None."""
    with tempfile.TemporaryDirectory(prefix="groundwire-index-") as scratch:
        private = with_private_index(git, Path(scratch, "index"))
        private.output("read-tree", tree)
        for path, content in files.items():
            if content is None:
                private.output("update-index", "--force-remove", "--", path)
            else:
                blob = private.text("hash-object", "-w", "--stdin", "--path", path, stdin=content)
                private.output("update-index", "--add", "--cacheinfo", "100644", blob, path)
        return private.text("write-tree")


def differing_paths(git: Git, old: str, new: str) -> list[str]:
    """Every path that differs, both names of a rename included."""
    return sorted({path for change in changes(git, old, new) for path in (change.path, change.old_path) if path})


def commit_in_either_form(git: Git, paths: Sequence[str], message: str, kind: str = "") -> CommitOutcome:
    """A message that a hook rejects is offered once more, as a conventional commit of this kind of stage."""
    outcome = commit_paths(git, paths, message)
    if outcome.message_rejected and (reworded := conventional(message, kind)) != message:
        return commit_paths(git, paths, reworded)
    return outcome


def commit_paperwork(git: Git, paths: Sequence[str], message: str) -> str | None:
    """Commit files that need no gate, taking in what a hook reformats. None if there is nothing to commit."""
    if not paths:
        return None
    outcome = commit_in_either_form(git, paths, message)
    if outcome.edited:
        outcome = commit_in_either_form(git, paths, message)
    if outcome.rejection or outcome.edited:
        cause = outcome.rejection or f"they keep changing {', '.join(outcome.edited)}"
        raise Blocked(f"The repository's commit hooks rejected `{message.splitlines()[0]}`: {cause}")
    return outcome.commit
