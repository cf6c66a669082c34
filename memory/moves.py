"""Where files went, as git tells it, so that a tie to a path outlives the path."""

from collections.abc import Iterator
from typing import NamedTuple

from groundwire.base.git import Git

COMMITS_READ = 2000
"""Commits that are read for renames and for ties between notes and files."""

# Past this many files in one commit, git looks only for those that moved unchanged.
_LISTING = ("--find-renames", "-l300", "--diff-filter=RD", "--name-status", "--relative", "-z")


class Move(NamedTuple):
    """`new` is empty for a file that was deleted."""

    old: str
    new: str


def committed_moves(git: Git, revisions: str) -> list[Move]:
    """The newest first."""
    words = ("log", f"--max-count={COMMITS_READ}", "--no-merges", "--no-show-signature", "--format=", *_LISTING)
    return list(_read(git.attempt(*words, revisions, "--").stdout))


def staged_moves(git: Git) -> list[Move]:
    return list(_read(git.attempt("diff-index", "--cached", *_LISTING, "HEAD", "--").stdout))


def unstaged_moves(git: Git) -> list[Move]:
    """Git pairs a missing file with an untracked one only once both are in a tree."""
    if not git.attempt("diff-index", "--diff-filter=D", "--name-only", "HEAD", "--").stdout:
        return []
    from groundwire.base.snapshots import snapshot

    return list(_read(git.attempt("diff-tree", "-r", *_LISTING, "HEAD", snapshot(git), "--").stdout))


def _read(listing: bytes) -> Iterator[Move]:
    fields = iter(listing.decode(errors="replace").split("\0"))
    for status in fields:
        if status := status.strip():
            yield Move(next(fields, ""), next(fields, "") if status.startswith("R") else "")
