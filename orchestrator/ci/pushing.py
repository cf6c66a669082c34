"""Push a run's branch, never by force."""

import os
from collections.abc import Iterator

from groundwire.foundation.errors import UsageError
from groundwire.foundation.git import Git
from groundwire.skills.workspace.commits import provider_keys

_GIVE_UP_ON_A_STALL = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120")


def push_remote(git: Git, branch: str | None) -> str:
    """Ask before the run, so that a night's work does not end in this error."""
    if branch is None:
        raise UsageError("--push needs a branch, and HEAD is detached. Run `git switch -c NAME`, or add --worktree.")
    remotes = git.text("remote").split()
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    configured = [git.attempt("config", "--get", key).stdout.decode().strip() for key in keys]
    for remote in (*configured, "origin", *(remotes if len(remotes) == 1 else ())):
        if remote in remotes:
            return remote
    raise UsageError("--push needs a remote. Run `git remote add origin URL`.")


def push(git: Git, branch: str | None) -> str | None:
    """Returns why it failed. A pre-push hook gets no provider key."""
    remote, ref = push_remote(git, branch), f"refs/heads/{branch}"
    keyless = git.with_env(**dict.fromkeys(provider_keys(), ""))
    done = keyless.attempt(
        *_GIVE_UP_ON_A_STALL, *_from_main_checkout(git, remote), "push", "--quiet", "--", remote, f"{ref}:{ref}"
    )
    cause = done.stderr.decode(errors="replace").strip()
    return f"The commits are on {branch}, but the push to {remote} failed: {cause}" if done.returncode else None


def _from_main_checkout(git: Git, remote: str) -> Iterator[str]:
    """Options for a remote with a relative path, which git would look for beside a linked worktree."""
    checkout = git.location("--git-common-dir").parent
    for url in git.text("remote", "get-url", "--push", "--all", "--", remote).splitlines():
        if not os.path.exists(git.root / url) and os.path.exists(checkout / url):  # noqa: PTH110 (never raises)
            yield from ("-c", f"url.{(checkout / url).resolve()}.insteadOf={url}")
