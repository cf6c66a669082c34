"""A copy of one version of the project, outside the work tree, with the ignored files that it needs.

The gate runs in copies so that a kill, a leftover or stale bytecode cannot touch the user's tree or the verdict.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from groundwire.base.disk import DiskFull, writing_in
from groundwire.base.folders import clone_file
from groundwire.base.git import Git
from groundwire.base.snapshots import UNTRACKED_EXCLUDES, with_private_index
from groundwire.verdicts.running.borrowing import Borrowing
from groundwire.verdicts.running.ignored import REPORTS, Extras, contents, is_environment
from groundwire.verdicts.running.places import Bytecode, Place, Times, version_of
from groundwire.verdicts.running.provenance import status_of
from groundwire.verdicts.running.submodules import Submodules
from groundwire.verdicts.trees import Tree

MAX_NEIGHBOURS = 200
MAX_CREATED = 1_000
_PACKAGE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest")
_LFS_POINTER = b"version https://git-lfs."


class Origin:
    """The user's checkout, as copies are made from it. No copy gets the `hidden` files, tracked or not."""

    def __init__(
        self,
        versions: Sequence[Tree],
        extras: Extras,
        submodules: Submodules,
        borrowing: Borrowing,
        hidden_among: Callable[[Iterable[str]], set[str]],
    ) -> None:
        tracked = (path for tree in versions for path in (*tree.entries, *submodules.files(tree)))
        self.hidden: Collection[str] = hidden_among({*tracked, *extras.copied})
        self._hidden_among = hidden_among
        self.git = versions[0].git
        self.change, self.base = versions
        self.root = self.git.root.resolve()
        self.extras, self.submodules, self.borrowing = extras, submodules, borrowing
        self.fetched = sorted({path for tree in versions for path in submodules.of(tree)})
        self.copied = list(filter(self.lends, extras.copied))

    def lends(self, path: str) -> bool:
        return path not in self.borrowing.refused or path in self.borrowing.originals

    def source_of(self, path: str) -> Path:
        return self.borrowing.originals.get(path) or self.root / path

    @cached_property
    def around_refused(self) -> set[str]:
        """The folders that cannot be linked whole."""
        folders = {path.rpartition("/")[0] for path in self.borrowing.refused} - {""}
        return folders.union(*(map(str, Path(folder).parents) for folder in folders))

    @cached_property
    def in_large(self) -> list[str]:
        """What the large ignored folders hold, less the hidden files."""
        paths = {path for top in self.extras.large for path in contents(self.root, top) if self.lends(path)}
        return sorted(paths - self._hidden_among(paths))

    @cached_property
    def borrowed(self) -> dict[str, tuple[int, int]]:
        """The time and size of each ignored file that a copy gets, but for reports on earlier runs."""
        inside = (path for top in self.extras.large for path in contents(self.root, top) if self.lends(path))
        paths = {*self.copied, *inside}
        statuses = ((path, status_of(self.source_of(path))) for path in sorted(paths - set(REPORTS.filter(paths))))
        return {path: (status.st_mtime_ns, status.st_size) for path, status in statuses if status}

    @property
    def shared(self) -> list[Path]:
        """The folders that a copy may only link to."""
        return [self.root / path for path in (*self.extras.linked, *self.extras.large, *self.extras.packages)]

    @cached_property
    def checkouts(self) -> list[Path]:
        """This and every other work tree of the repository, innermost first. An editable install may name any."""
        lines = os.fsdecode(self.git.output("worktree", "list", "--porcelain")).splitlines()
        paths = {Path(line.removeprefix("worktree ")).resolve() for line in lines if line.startswith("worktree ")}
        return sorted({self.root, *paths}, key=lambda path: -len(path.parts))

    @cached_property
    def neighbours(self) -> list[Path]:
        """The folders beside the project, which a path such as `../library` may name."""
        try:
            folders = [Path(entry) for entry in os.scandir(self.root.parent) if entry.is_dir()]
        except OSError:
            return []
        return sorted(set(folders) - {self.root})[:MAX_NEIGHBOURS]

    @cached_property
    def repository_files(self) -> dict[str, bytes]:
        """A `.git` that borrows this repository's history, for builds and tests that ask git for a version."""
        shared = (self.git.root / self.git.text("rev-parse", "--git-common-dir")).resolve()
        head = self.git.resolve("HEAD") or "ref: refs/heads/main"
        sha256 = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if len(head) == 64 else ""
        files = {
            "HEAD": f"{head}\n".encode(),
            "config": f"[core]\n{sha256}".encode(),
            "objects/info/alternates": os.fsencode(f"{shared / 'objects'}\n"),
            "packed-refs": self.git.output("for-each-ref", "--format=%(objectname) %(refname)"),
        }
        if (shared / "shallow").exists():
            files["shallow"] = (shared / "shallow").read_bytes()
        return files


def _check_out(git: Git, tree: Tree) -> None:
    """A file of Git LFS that the user's checkout has not fetched stays a pointer, and costs no download."""
    git.with_env(GIT_LFS_SKIP_SMUDGE="1").output("read-tree", "--reset", "-u", "--no-recurse-submodules", tree.at_hand)
    if not any(path.endswith(".gitattributes") for path in tree.entries):
        return
    stored = git.with_env(GIT_LITERAL_PATHSPECS="0").paths("ls-files", "-z", "--", ":(attr:filter=lfs)")
    if fetched := [path for path in stored if not _is_pointer(tree.git.root / path)]:
        for path in fetched:  # Git would take the pointer for up to date.
            Path(git.env["GIT_WORK_TREE"], path).unlink()
        names = b"".join(os.fsencode(path) + b"\0" for path in fetched)
        git.with_env(GIT_LFS_SKIP_SMUDGE="0").output("checkout-index", "--index", "-z", "--stdin", stdin=names)


def _is_pointer(file: Path) -> bool:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return stream.read(len(_LFS_POINTER)) == _LFS_POINTER
    return False


class Copy:
    """`tree`, checked out at `root` in `place`. It shares environments, and with `links_large` more."""

    def __init__(self, origin: Origin, tree: Tree, place: Place, *, links_large: bool) -> None:
        self.tree, folder = tree, place.scratch
        self.root = folder / "copy" / origin.root.name
        self.root.mkdir(parents=True)
        for neighbour in origin.neighbours:
            self.root.with_name(neighbour.name).symlink_to(neighbour)
        self._origin = origin
        self._watched: list[Path] = []
        self.opened_watched = False
        # The original repository does the checkout, so that its filters and line-end settings apply.
        self._git = with_private_index(origin.git, folder / "index").with_env(GIT_WORK_TREE=str(self.root))
        _check_out(self._git, tree)
        for number, (path, inner) in enumerate(origin.submodules.of(tree).items()):
            git = with_private_index(inner.git, folder / f"index-{number}").with_env(
                GIT_WORK_TREE=str(self.root / path)
            )
            _check_out(git, inner)
        tracked = {*tree.entries, *origin.submodules.files(tree)}
        # Even tracked bytecode may be older than its source.
        bytecode = {path for path in tracked if path.endswith(".pyc") and "__pycache__/" in path}
        self._removed = bytecode.union(tracked.intersection(origin.hidden))
        for path in self._removed:
            with contextlib.suppress(IsADirectoryError, PermissionError):  # a submodule's empty folder
                (self.root / path).unlink()
        self._kept = self._restore(place.memory) if place.memory else None
        self._make_repository(folder / "index")
        for paths, bring in (
            (origin.copied, self._copy),
            (origin.extras.linked, self._link),
            (origin.in_large, self._bring)
            if not links_large
            else (self._whole_parts(origin.extras.large), self._share),
            (origin.extras.packages, self._mirror_packages),
        ):
            for path in paths:
                try:
                    with writing_in(self.root / path.partition("/")[0]):
                        if path not in origin.hidden and self._make_room(path):
                            bring(path)
                except DiskFull:
                    raise
                except OSError:
                    continue  # A file may vanish or be unreadable. A test that needs it then fails, and says so.

    def watch(self, paths: Iterable[str]) -> None:
        """Set back the time of last access, which the system then moves if a command opens the file."""
        for place in (self.root / path for path in paths):
            if status := status_of(place):
                os.utime(place, ns=(0, status.st_mtime_ns), follow_symlinks=False)
                self._watched.append(place)

    def note_reads(self) -> None:
        """Call it after a command, and before git reads the copy."""
        self.opened_watched |= any(not (status := status_of(place)) or status.st_atime_ns for place in self._watched)

    def close(self) -> None:
        if self._kept:
            times, bytecode = self._kept
            intact = times.save()
            if self.tree in (self._origin.change, self._origin.base):
                bytecode.offer(intact, version_of(self.tree), beside=version_of(self._origin.change))

    def _restore(self, memory: Path) -> tuple[Times, Bytecode]:
        blobs = {path: entry.id for path, entry in self.tree.entries.items()}
        for top, inner in self._origin.submodules.of(self.tree).items():
            blobs |= {f"{top}/{path}": entry.id for path, entry in inner.entries.items()}
        times = Times(memory, self.root, blobs, max((time for time, _ in self._origin.borrowed.values()), default=0))
        self._git.attempt("update-index", "-q", "--refresh")
        bytecode = Bytecode(memory, self.root, version_of(self._origin.base))
        bytecode.restore(blobs)
        return times, bytecode

    def modified(self) -> tuple[str, ...]:
        """The files of the tree that were changed or removed since the checkout."""
        paths = self._git.paths("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules")
        return tuple(path for path in paths if path not in self._removed)

    def created(self) -> list[str]:
        """The new files that git would take for part of a change."""
        return self._git.paths("ls-files", "-z", "--others", "--exclude-standard", *UNTRACKED_EXCLUDES)[:MAX_CREATED]

    def _make_repository(self, index: Path) -> None:
        folder = self.root / ".git"
        for name in ("objects/info", "refs"):
            (folder / name).mkdir(parents=True)
        for name, content in self._origin.repository_files.items():
            (folder / name).write_bytes(content)
        shutil.copy2(index, folder / "index")

    def _make_room(self, path: str) -> bool:
        """Whether `path` is free. The tree's own files come first; an empty folder, as for a submodule, gives way."""
        place = self.root / path
        if not place.parent.resolve().is_relative_to(self.root):
            return False
        place.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):
            place.rmdir()
        return not os.path.lexists(place)

    def _copy(self, path: str) -> None:
        source = self._origin.source_of(path)
        if source.is_symlink():
            self._copy_link(path)
        elif source.is_dir():
            (self.root / path).mkdir()
        else:
            clone_file(source, self.root / path)
            shutil.copystat(source, self.root / path)

    def _bring(self, path: str) -> None:
        if path.rpartition("/")[2] == "node_modules":
            self._mirror_packages(path)
        elif is_environment(self._origin.root / path):
            self._link(path)
        else:
            self._copy(path)

    def _whole_parts(self, paths: Iterable[str]) -> Iterator[str]:
        """The largest parts of `paths` that hold nothing which is refused."""
        for path in paths:
            if path in self._origin.around_refused:
                yield from self._whole_parts(f"{path}/{inner.name}" for inner in (self._origin.root / path).iterdir())
            elif self._origin.lends(path) and any(contents(self._origin.root, path)):
                yield path

    def _share(self, path: str) -> None:
        if path in self._origin.borrowing.originals:
            self._copy(path)
        else:
            self._link(path)

    def _link(self, path: str) -> None:
        (self.root / path).symlink_to(self._origin.root / path)

    def _copy_link(self, path: str) -> None:
        """A link into the project leads into the copy, as a workspace's package must."""
        source = self._origin.root / path
        target = Path(os.path.normpath(source.parent / self._origin.source_of(path).readlink()))
        if target.is_relative_to(self._origin.root):
            target = self.root / target.relative_to(self._origin.root)
        (self.root / path).symlink_to(target)

    def _mirror_packages(self, path: str) -> None:
        """Link each package on its own, so that workspace links can be turned and caches stay in the copy."""
        (self.root / path).mkdir()
        for source in (self._origin.root / path).iterdir():
            inner = f"{path}/{source.name}"
            if source.is_symlink() and not (self._origin.root / path).is_symlink():
                self._copy_link(inner)
            elif source.is_dir() and (source.name == ".bin" or source.name.startswith("@")):
                self._mirror_packages(inner)
            elif source.name not in _PACKAGE_CACHES:
                self._link(inner)
