"""One runner a plan, and one a work tree. The system drops the locks when their holder dies."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from groundwire.foundation.errors import UsageError
from groundwire.foundation.git import Git


@contextmanager
def sole_runner(git: Git, plan: str | None) -> Iterator[None]:
    """The locks are in git's own folder, which every worktree of the repository shares."""
    folder = git.root / git.text("rev-parse", "--git-common-dir") / "groundwire"
    folder.mkdir(exist_ok=True)
    claims = {plan: f"{plan} is already being run."} if plan else {}
    claims[str(git.root)] = f"Another run is already working in {git.root}."
    with ExitStack() as held:
        for name, message in claims.items():
            lock = FileLock(folder / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock", timeout=0)
            try:
                held.enter_context(lock)
            except Timeout:
                raise UsageError(f"{message} Wait for it to end, or see `groundwire status`.") from None
        yield
