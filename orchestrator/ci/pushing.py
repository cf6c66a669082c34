"""Push a run's branch, never by force."""

from collections.abc import Iterator
from contextlib import contextmanager

from groundwire.foundation.errors import Blocked, GroundwireError, UsageError
from groundwire.foundation.git import Git
from groundwire.skills.workspace.commits import current_branch


def push_target(git: Git) -> tuple[str, str]:
    """The remote and the branch. Ask before the run, so that a night's work does not end in this error."""
    branch = current_branch(git)
    if branch is None:
        raise UsageError("--push needs a branch, and HEAD is detached. Run `git switch -c NAME`, or add --worktree.")
    remotes = git.text("remote").split()
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    configured = [git.attempt("config", "--get", key).stdout.decode().strip() for key in keys]
    for remote in (*configured, "origin", *(remotes if len(remotes) == 1 else ())):
        if remote in remotes:
            return remote, branch
    raise UsageError("--push needs a remote. Run `git remote add origin URL`.")


@contextmanager
def pushing(git: Git) -> Iterator[None]:
    """Push when the body ends, also if it is blocked: the stages that went green must outlive a CI machine."""
    try:
        yield
    except GroundwireError as stop:
        _push(git, f"{stop} ")
        raise
    _push(git, "")


def _push(git: Git, earlier_cause: str) -> None:
    remote, branch = push_target(git)
    done = git.attempt("push", "--quiet", "--", remote, f"refs/heads/{branch}:refs/heads/{branch}")
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise Blocked(f"{earlier_cause}The commits are on {branch}, but the push to {remote} failed: {cause}")
