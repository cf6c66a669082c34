"""Gather the files of a run or a gate that are fit to upload."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from groundwire.foundation.errors import UsageError
from groundwire.foundation.textfile import write_atomically

MARKER = ".groundwire-artifacts"


def check_destination(folder: Path) -> None:
    """It will ignore itself in git, so it must hold nothing of the user's."""
    if folder.exists() and not (folder / MARKER).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"--artifacts {folder} is not an empty folder. Name a new one.")


def gather(folder: Path, files: Mapping[str, bytes], copies: Mapping[str, Path]) -> None:
    """Write `files`, and copy the folders in `copies` without what concerns held-out tests."""
    for name, content in {MARKER: b"", ".gitignore": b"*\n", **files}.items():
        write_atomically(folder / name, content)
    for name, source in copies.items():
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("*holdout*"), dirs_exist_ok=True)
