"""Record everything that a command may not change."""

import os
import re
from itertools import islice
from pathlib import Path

from msgspec import Struct

from groundwire.foundation.git import Git
from groundwire.foundation.snapshots import snapshot
from groundwire.foundation.state import STATE_FOLDER
from groundwire.modes.mode import Mode
from groundwire.modes.permissions import Permissions
from groundwire.skills.workspace.auditing.listing import Listing, is_cache, read_listing
from groundwire.skills.workspace.auditing.refs import Refs, read_refs
from groundwire.skills.workspace.auditing.watch import FileState, Watch, walk

FORMAT_VERSION = 1
MAX_FILES_IN_IGNORED_FOLDER = 5000
MAX_COPIED_BYTES = 200_000_000
UNDONE_FOLDER = "undone"

_OWN_GIT_FILES = """
    HEAD index config.worktree ORIG_HEAD MERGE_HEAD MERGE_MSG MERGE_MODE SQUASH_MSG CHERRY_PICK_HEAD REVERT_HEAD
    BISECT_LOG BISECT_START rebase-merge rebase-apply sequencer info/sparse-checkout index.lock HEAD.lock
""".split()  # noqa: SIM905
_SHARED_GIT_FILES = ("config", "hooks", "info/exclude", "info/attributes", "info/grafts", "objects/info/alternates")
# Groundwire may write these at any moment, from another thread or process.
_LIVE_STATE = r"(?:\.(?:db|sqlite3?)(?:-\w+)?|\.lock|\.jsonl|\.log|\.groundwire-tmp)$"
_ARTIFACTS = (".md", ".txt", ".xml", ".patch", ".diff")


class Baseline(Struct, frozen=True, kw_only=True):
    """It holds the permissions too, since the run that finishes a cut-off audit may be in another mode."""

    version: int = FORMAT_VERSION
    mode: Mode
    protected: tuple[str, ...]
    hidden: tuple[str, ...]
    granted: tuple[str, ...]
    links: dict[str, str]
    folder: str
    tree: str
    listing: Listing
    project: Watch
    git: Watch
    refs: Refs | None
    """None if the sandbox keeps the command from git's state and Groundwire's, so that any change is a person's."""
    state: Watch
    databases: list[str]

    def permissions(self) -> Permissions:
        return Permissions(self.mode, protected=self.protected, hidden=self.hidden, granted=self.granted).with_links(
            self.links
        )

    def files_to_copy(self) -> list[tuple[str, FileState]]:
        """The smallest first, until the allowance is spent. A change to the rest is still noticed."""
        files = sorted((self.git.files | self.project.files | self.state.files).items(), key=lambda item: item[1].size)
        spent = 0
        return [item for item in files if (spent := spent + item[1].size) <= MAX_COPIED_BYTES]


def record(git: Git, git_dir: Path, permissions: Permissions, folder: Path, *, confined: bool) -> Baseline:
    listing = read_listing(git)
    top_level = state_files(git.root)
    artifacts = [path for path, _ in walk([str(folder)]) if path.endswith(_ARTIFACTS)]
    artifacts = [path for path in artifacts if not path.startswith(f"{folder}/{UNDONE_FOLDER}/")]
    return Baseline(
        mode=permissions.mode,
        protected=permissions.protected,
        hidden=permissions.hidden,
        granted=permissions.granted,
        links=permissions.links,
        folder=str(folder),
        tree=snapshot(git),
        listing=listing,
        project=_watch(_guarded_paths(git.root, permissions, listing)),
        git=_watch([] if confined else _git_files(git, git_dir)),
        refs=None if confined else read_refs(git, git_dir),
        state=_watch([] if confined else [path for path in top_level if not is_live(path)] + artifacts),
        databases=[] if confined else [path for path in top_level if re.search(r"\.(db|sqlite3?)$", path)],
    )


def state_files(root: Path) -> list[str]:
    """The files directly in `.groundwire/`."""
    try:
        return [entry.path for entry in os.scandir(root / STATE_FOLDER) if not entry.is_dir()]
    except OSError:
        return []


def is_live(path: str) -> bool:
    return bool(re.search(_LIVE_STATE, path))


def _watch(roots: list[str]) -> Watch:
    return Watch(roots, dict(walk(roots)))


def _guarded_paths(root: Path, permissions: Permissions, listing: Listing) -> list[str]:
    """The protected folders, and every forbidden file of which git has no exact copy."""
    named = permissions.protected_roots
    inside_named = tuple(f"{path}/" for path in named)
    entries = [*listing.modified, *listing.ignored, *(path for path in listing.untracked if not path.endswith("/"))]
    forbidden = [path for path in entries if not is_cache(path) and not permissions.may_write(path)]
    others = [path.rstrip("/") for path in forbidden if not path.startswith(inside_named)]
    small = [path for path in others if not any(islice(walk([f"{root}/{path}"]), MAX_FILES_IN_IGNORED_FOLDER, None))]
    # Under a symlink the file is another path's, which has its own entry if it is in the project.
    direct = [path for path in named if os.path.realpath((root / path).parent) == str((root / path).parent)]
    return [f"{root}/{path}" for path in dict.fromkeys(direct + small)]


def _git_files(git: Git, git_dir: Path) -> list[str]:
    common = git.location("--git-common-dir")
    pointer = [] if (git.root / ".git").is_dir() else [git.root / ".git"]
    files = [*pointer, *(common / name for name in _SHARED_GIT_FILES), *(git_dir / name for name in _OWN_GIT_FILES)]
    return [str(file) for file in files]
