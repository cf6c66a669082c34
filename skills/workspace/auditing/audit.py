"""Check the project after a command, and undo what the mode forbids.

Without an overlay, a command writes to the project and is audited afterwards, which is slower. A forbidden change is
undone and kept for `groundwire restore`, except inside caches and environments. Only Landlock lets the audit tell your
edits from the command's. Elsewhere, a file that you add meanwhile can be committed, and your edit to a protected file
is undone and kept. With no sandbox, changes to git's state are undone too, and the kept file `dot-git/refs.txt` lists
any dropped commits.
"""

import fcntl
import json
import os
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec

from groundwire.base.disk import DiskFull
from groundwire.base.errors import Blocked, UsageError
from groundwire.base.git import Git
from groundwire.base.snapshots import snapshot
from groundwire.base.state import STATE_FOLDER, state_path
from groundwire.modes.mode import builtin_modes
from groundwire.modes.permissions import Permissions
from groundwire.skills.workspace.auditing.baseline import (
    FORMAT_VERSION,
    Baseline,
    folder_inode,
    is_live,
    loose_files,
    record,
    state_files,
)
from groundwire.skills.workspace.auditing.ledger import Ledger
from groundwire.skills.workspace.auditing.undoing import Losses, WorkTree, restore_git_state
from groundwire.skills.workspace.auditing.watch import Copies, FileState, put_back
from groundwire.skills.workspace.file_kinds import Listing
from groundwire.skills.workspace.guard import Settled, merged
from groundwire.skills.workspace.paths import following_links
from groundwire.skills.workspace.writes.authorship import Authorship
from groundwire.skills.workspace.writes.kept import FOLDER, owner_of

_BEAT_SECONDS = 0.25
# A command can outlive Groundwire's last sign of life by one beat and the supervisor's grace.
_OUTLIVE_NANOSECONDS = 1_500_000_000


def audit_store(git_dir: Path) -> Path:
    """It lies in git's folder, where `git clean` and `rm -r .groundwire` do not reach."""
    store = git_dir / "groundwire-audit"
    store.mkdir(mode=0o700, exist_ok=True)
    return store


class Pending:
    """A baseline kept on disk while its command runs, so that a later run can finish the audit after a kill.

    The file is locked. The lock dies with its process, and the file's time says when that was.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b")
        self._closed = threading.Event()
        self._release = weakref.finalize(self, _release, self._file.close, self._closed)
        fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    @classmethod
    def open(cls, store: Path) -> "Pending":
        return cls(store / f"{time.time_ns()}-{os.urandom(4).hex()}.json")

    @classmethod
    def abandoned(cls, store: Path) -> Iterator["Pending"]:
        """Those whose process is gone, the newest first."""
        for path in sorted(store.glob("*.json"), reverse=True):
            with suppress(BlockingIOError):
                yield cls(path)

    @property
    def is_alone(self) -> bool:
        return list(self._path.parent.glob("*.json")) == [self._path]

    @property
    def journal(self) -> Path:
        return self._path.with_suffix(".journal")

    def touched(self) -> set[str] | None:
        """The paths that the command may have changed. None if the sandbox cannot tell."""
        return set(os.fsdecode(self.journal.read_bytes()).split("\0")) if self.journal.exists() else None

    @property
    def last_beat(self) -> int:
        return os.fstat(self._file.fileno()).st_mtime_ns

    def save(self, baseline: Baseline) -> None:
        # The standard encoder, because a file's name need not be valid Unicode.
        self._file.write(json.dumps(msgspec.to_builtins(baseline)).encode())
        self._file.flush()
        threading.Thread(target=_beat, args=(self._path, self._closed), daemon=True).start()

    def load(self) -> Baseline | None:
        """None if the kill came while it was written, which is before the command started."""
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["version"] > FORMAT_VERSION:
                raise UsageError(f"{self._path} was written by a newer Groundwire. Upgrade, or delete the file.")
            return msgspec.convert(stored, Baseline)
        except (ValueError, TypeError, KeyError, msgspec.ValidationError):
            return None

    def abandon(self) -> None:
        self._release()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
        self.journal.unlink(missing_ok=True)
        self._release()


def _beat(path: Path, closed: threading.Event) -> None:
    while not closed.wait(_BEAT_SECONDS):
        with suppress(OSError):
            os.utime(path)


def _release(close: Callable[[], None], closed: threading.Event) -> None:
    closed.set()
    close()


class Audit:
    """Call `begin` before anything that may change the project, and `finish` after it. It needs a git repository.

    `confined` says that the sandbox keeps the command from `.git` and `.groundwire`, which then go unwatched, and
    from the paths that `denied` lists.
    """

    def __init__(
        self,
        permissions: Permissions,
        authorship: Authorship,
        folder: Path,
        *,
        confined: bool = False,
        denied: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        self._root, self._authorship, self._confined = authorship.root, authorship, confined
        self._git, self._denied = Git(self._root), denied
        self._permissions = following_links(self._root, permissions)
        self._folder = folder.resolve()
        self._open: tuple[Pending, Baseline] | None = None
        self._tree = ""

    def before(self, path: str) -> bytes | None:
        return self._git.file_at(self._tree, path)

    @cached_property
    def store(self) -> Path:
        """The audit's own folder, which holds copies of hidden files."""
        return audit_store(self._git_dir)

    @property
    def journal(self) -> Path | None:
        return self._open[0].journal if self._open else None

    def begin(self) -> None:
        state_path(self._root)
        pending = Pending.open(self.store)
        try:
            denied = self._denied() if self._confined else None
            baseline = record(
                self._authorship, self._git_dir, self._permissions, self._folder, denied, pending.last_beat
            )
            files = baseline.files_to_copy(self._root)
            try:
                _copies(self._git_dir).save(files, prune=pending.is_alone)
            except DiskFull:
                raise Blocked(_no_room(self._root, self.store, files)) from None
            pending.save(baseline)
        except BaseException:
            pending.discard()
            raise
        self._open, self._tree = (pending, baseline), baseline.tree

    def finish(self) -> Settled:
        assert self._open, "begin() comes first"
        (pending, baseline), self._open = self._open, None
        return _settle(self._authorship, self._git_dir, pending, baseline, until=None)

    @cached_property
    def _git_dir(self) -> Path:
        return self._git.location("--git-dir")


@contextmanager
def undoing_all(root: Path, folder: Path) -> Iterator[list[str]]:
    """Undo all that the block does to the project, for the run or report of `folder`. The list then has the paths."""
    authorship = Authorship(root, owner_of(root.resolve(), folder.resolve()))
    audit, undone = Audit(Permissions(builtin_modes()["diagnosis"]), authorship, folder), list[str]()
    audit.begin()
    try:
        yield undone
    finally:
        undone += audit.finish().undone


def recover_audits(root: Path) -> Settled | None:
    """Finish the audits of this work tree that a kill cut off, each by the permissions that it began with.

    What the command changed becomes its run's work. What a person has changed since the kill is left alone.
    Returns None if there was no such audit.
    """
    git = Git(root.resolve())
    git_dir = git.location("--git-dir")
    results = []
    for pending in Pending.abandoned(audit_store(git_dir)):
        if baseline := pending.load():
            author = Authorship(git.root, Path(baseline.author or owner_of(git.root, Path(baseline.folder))))
            results.append(_settle(author, git_dir, pending, baseline, pending.last_beat + _OUTLIVE_NANOSECONDS))
        pending.discard()
    return merged(results) if results else None


def _no_room(root: Path, store: Path, files: Mapping[str, FileState]) -> str:
    sizes: Counter[str] = Counter()
    for path, state in files.items():
        sizes[path.removeprefix(f"{root}/").partition("/")[0]] += state.size
    [(largest, size)] = sizes.most_common(1)
    return (
        f"The command did not run. With no overlay, each file that git does not hold is copied first, and {store} has "
        f"no room for {sizes.total() / 1e6:,.0f} MB. {root / largest} takes {size / 1e6:,.0f} MB of that. "
        "Free some space, or move it out of the project, and run the same command again."
    )


def _settle(authorship: Authorship, git_dir: Path, pending: Pending, baseline: Baseline, until: int | None) -> Settled:
    """If this is cut off in turn, the baseline stays on disk for `recover_audits`."""
    try:
        result = _undo(authorship, git_dir, baseline, until, pending.touched())
    except BaseException:
        pending.abandon()
        raise
    pending.discard()
    return result


def _undo(
    authorship: Authorship, git_dir: Path, baseline: Baseline, until: int | None, touched: set[str] | None
) -> Settled:
    if not (git_dir / "objects").exists() and not (git_dir / "commondir").exists():
        raise Blocked(f"A command destroyed {git_dir}. Restore the repository, and install bubblewrap.")
    git, copies = Git(authorship.root), _copies(git_dir)
    denied = {path for path, inode in baseline.denied.items() if folder_inode(git.root, path) == inode}
    ledger = Ledger(git.root, git_dir, authorship.run, copies, until, denied, touched)
    _restore_kept_store(git.root, baseline, copies, ledger)
    rewritten = False
    if baseline.refs:
        _restore_state_folder(git.root, baseline, ledger)
        rewritten = restore_git_state(git, git_dir, baseline.git, baseline.refs, copies, ledger)
    if not git.succeeds("cat-file", "-e", baseline.tree):
        if until is None:
            raise Blocked("A command pruned git's objects, so its changes cannot be checked. Look at `git status`.")
        return Settled(unrestored=(".",))
    # Undoing changes the times of folders, so they are read first.
    later = set() if until is None else _changed_later(git, baseline, ledger)
    tree = WorkTree(git, baseline, copies, ledger)
    stays = tree.restore(everything=rewritten)
    changed = tuple(path for path in stays if path not in later and not ledger.is_out_of_reach(git.root / path))
    written, replaced = set(changed), {}
    if baseline.loose:
        losses = Losses(git.root, baseline, baseline.loose, copies, ledger)
        # The snapshots have dealt with all else.
        unseen = Listing([], [path for path in tree.listing.untracked if path.endswith("/")], tree.listing.ignored)
        losses.settle(loose_files(authorship, unseen), everything=rewritten)
        written |= {path for path in losses.written - later if ledger.blames_command(git.root / path)}
        replaced = losses.replaced
    authorship.adopt(sorted(written), replaced)
    undone, unrestored = tuple(sorted(ledger.undone - ledger.unrestored)), tuple(sorted(ledger.unrestored))
    return Settled(
        changed, undone, unrestored, ledger.kept, rewritten, tuple(tree.new_ignored), tuple(sorted(replaced))
    )


def _changed_later(git: Git, baseline: Baseline, ledger: Ledger) -> set[str]:
    paths = git.paths("diff-tree", "-r", "-z", "--name-only", baseline.tree, snapshot(git))
    paths += baseline.loose.files if baseline.loose else ()
    return {path for path in paths if ledger.may_be_later(git.root / path)}


def _restore_kept_store(root: Path, baseline: Baseline, copies: Copies, ledger: Ledger) -> None:
    """`git clean -fdx` takes it along."""
    for path, state in baseline.kept.items():
        if not os.path.lexists(path) and (copy := copies.find(path, state)):
            with ledger.undoing(f"{STATE_FOLDER}/{FOLDER}"):
                (root / STATE_FOLDER / FOLDER).mkdir(mode=0o700, parents=True, exist_ok=True)
                put_back(Path(path), copy, state)


def _restore_state_folder(root: Path, baseline: Baseline, ledger: Ledger) -> None:
    new = [path for path in state_files(root) if path not in baseline.state.files and not is_live(path)]
    for path in [*new, *baseline.state.touched()]:
        ledger.revert(path, baseline.state.files.get(path))
    ledger.unrestored |= {ledger.label(Path(path)) for path in baseline.databases if not os.path.lexists(path)}


def _copies(git_dir: Path) -> Copies:
    return Copies(audit_store(git_dir) / "copies")
