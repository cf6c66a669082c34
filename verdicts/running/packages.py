"""Find the files of installed packages that somebody has changed since the base, and no installer wrote.

Editing an installed package is a defect, since a clone would lack the edit. The gate compares a Python package with the
hashes in its `RECORD`, so it misses an edit that rewrites those too. In `node_modules` it goes by file times, and
accepts a committed patch-package patch.
"""

import base64
import csv
import hashlib
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from groundwire.base.globs import Globs
from groundwire.verdicts.running.provenance import Provenance, status_of, stem

_SITE_PACKAGES = "lib/python*/site-packages"
_PROGRAMS = "../../../bin/"
# The environment's maker, and installers from before RECORD, write these.
_UNRECORDED = ("_virtualenv.py", "_virtualenv.pth", "easy-install.pth")
_NODE_CODE = (".js", ".cjs", ".mjs", ".json", ".ts")
# npm, pnpm and Yarn write one of these as they finish.
_RECEIPTS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_MANIFEST = "package.json"

Files = dict[str, os.stat_result]


def patched_files(root: Path, folders: Iterable[Path], provenance: Provenance, vouched: Globs) -> list[str]:
    """`folders` are Python environments and node_modules folders. A path in the project starts from `root`."""
    found: set[Path] = set()
    for folder in folders:
        if folder.name == "node_modules":
            found.update(_in_node_modules(folder, provenance))
        else:
            found.update(file for site in folder.glob(_SITE_PACKAGES) for file in _in_site_packages(site, provenance))
    names = (
        str(file.relative_to(root) if file.is_relative_to(root) else file)
        for file in map(Path, map(os.path.normpath, found))
    )
    return sorted(name.encode(errors="replace").decode() for name in names if not vouched.matches(name))


def _files(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Tools keep their caches in folders whose names start with a dot."""
    try:
        for entry in list(os.scandir(folder)):
            if entry.is_file(follow_symlinks=False):
                yield prefix + entry.name, entry.stat()
            elif entry.is_dir(follow_symlinks=False) and not entry.name.startswith(
                (".", "__pycache__", "node_modules")
            ):
                yield from _files(entry.path, f"{prefix}{entry.name}/")
    except OSError:
        return


def _in_site_packages(site: Path, provenance: Provenance) -> Iterator[Path]:
    """An installer lists each file in a RECORD, with its hash. Some wheels ship wrong ones, so times count too."""
    recent = {
        path: status
        for path, status in _files(str(site))
        if status.st_mtime_ns >= provenance.since or provenance.during_track(status)
    }
    # People also rewrite the first line of these, when they move an environment.
    programs = _files(str(site.parents[2] / "bin"), _PROGRAMS)
    recent |= {path: status for path, status in programs if provenance.during_track(status)}
    if not recent:
        return
    records = _records(site, recent)
    has_other_installer = (site.parents[2] / "conda-meta").exists()
    eggs = {name for listing in site.glob("*.egg-info/top_level.txt") for name in listing.read_text().split()}
    for path, status in recent.items():
        if path in records:
            is_later = all(_is_after(status, record, provenance) for _, record in records[path])
            if is_later and not any(_has_hash(site / path, digest) for digest, _ in records[path]):
                yield site / path
        elif not (has_other_installer or path.startswith(_PROGRAMS)) and _is_code(site, path):
            name = stem(path.partition("/")[0])
            if name not in eggs and (provenance.during_track(status) or provenance.brought_in(status, [name])):
                yield site / path


def _is_after(file: os.stat_result, record: os.stat_result, provenance: Provenance) -> bool:
    only_the_file = provenance.during_track(file) and not provenance.during_track(record)
    return only_the_file or file.st_mtime_ns >= record.st_mtime_ns


def _records(site: Path, files: Files) -> dict[str, list[tuple[str, os.stat_result]]]:
    """The hashes that each of `files` may have, each with the status of its RECORD. Two packages may share a file."""
    records: dict[str, list[tuple[str, os.stat_result]]] = {}
    for record in site.glob("*.dist-info/RECORD"):
        try:
            status, installer = record.stat(), record.with_name("INSTALLER")
            # Conda writes the environment's path into files, and leaves their hashes.
            is_exact = not (installer.exists() and installer.read_bytes().strip() == b"conda")
            rows = list(csv.reader(record.read_text(errors="replace").splitlines()))
        except (OSError, csv.Error):
            continue
        for row in rows:
            if len(row) > 1 and row[0] in files:
                records.setdefault(row[0], []).append((row[1] if is_exact else "", status))
    return records


def _has_hash(file: Path, recorded: str) -> bool:
    """A file that has no usable hash, or cannot be read, is not known to differ."""
    algorithm, _, expected = recorded.partition("=")
    try:
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, algorithm).digest()
    except (OSError, ValueError):
        return True
    return expected.rstrip("=") in (base64.urlsafe_b64encode(digest).decode().rstrip("="), digest.hex())


def _is_code(site: Path, path: str) -> bool:
    if path in _UNRECORDED or ".egg/" in path:
        return False
    if path.endswith(".pth"):  # One that only names folders is how a project is made importable.
        return any(line.startswith(b"import") for line in (site / path).read_bytes().splitlines())
    return path.endswith((".py", ".pyc", ".so"))


def _in_node_modules(folder: Path, provenance: Provenance) -> Iterator[Path]:
    """Nothing here has a hash. An installer writes a package whole, and then its receipt."""
    receipts = [status.st_mtime_ns for name in _RECEIPTS if (status := status_of(folder / name))]
    leaves_none = any(folder.parent.glob("bun.lock*"))
    installed = max(receipts, default=math.inf if leaves_none else 0)
    # patch-package applies these in every install.
    patches = [path.rpartition("/")[2] for path in provenance.pair.tree.entries if path.endswith(".patch")]
    for package, name in _packages(folder):
        if any(patch.startswith(f"{name.replace('/', '+')}+") for patch in patches):
            continue
        files = {path: status for path, status in _files(str(package)) if path.endswith(_NODE_CODE)}
        is_new = _MANIFEST not in files or files[_MANIFEST].st_ctime_ns >= provenance.since
        limit = max(provenance.since, installed + 1) if is_new else provenance.since
        late = [path for path, status in files.items() if status.st_mtime_ns >= limit]
        if len(late) == len(files):  # It was put here whole, as by a copy of the folder.
            names = [name.rpartition("/")[2]]
            late = [p for p in late if provenance.during_track(files[p]) or provenance.brought_in(files[p], names)]
        if _MANIFEST in files and provenance.writes.began and not provenance.during_track(files[_MANIFEST]):
            # The track did not install it. A link to a file that pnpm shares also moves that file's change time.
            late += [path for path, status in files.items() if provenance.during_track(status) and status.st_nlink == 1]
        yield from (package / path for path in late)


def _packages(folder: Path) -> Iterator[tuple[Path, str]]:
    """Each package at any depth, with its name. A link leads to pnpm's store or to the project's own code."""
    for package in (*folder.glob("[!.@]*"), *folder.glob("@*/*")):
        if package.is_dir() and not package.is_symlink():
            yield package, package.relative_to(folder).as_posix()
            yield from _packages(package / "node_modules")
    for inner in folder.glob(".pnpm/*/node_modules"):
        yield from _packages(inner)
