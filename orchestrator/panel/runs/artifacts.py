"""Read the files in a run's folder, and nothing outside it."""

import os
from pathlib import Path

from groundwire.foundation.state import STATE_FOLDER

MAX_SHOWN_BYTES = 100_000

TEXT = "text/plain; charset=utf-8"
PNG = "image/png"
_TEXT_SUFFIXES = (".md", ".txt", ".log", ".xml", ".json", ".jsonl", ".patch", ".diff", ".html")


def runs_folder(root: Path) -> Path:
    return root / STATE_FOLDER / "runs"


def run_file(root: Path, run: str, name: str) -> Path | None:
    """A regular file of the run. None for a name that is absolute, climbs with `..` or passes through a symlink."""
    parts = [run, *name.split("/")]
    if "/" in run or any(part in ("", ".", "..") or "\0" in part for part in parts):
        return None
    real = os.path.join(os.path.realpath(runs_folder(root)), *parts)  # noqa: PTH118
    is_inside = os.path.realpath(real) == real and os.path.isfile(real)  # noqa: PTH113 - it never raises
    return runs_folder(root).joinpath(*parts) if is_inside else None


def name_in_run(run: str, path: str) -> str:
    """The part of a recorded path that lies inside the run's folder, or nothing."""
    return path.partition(f"{STATE_FOLDER}/runs/{run}/")[2]


def media_type(name: str) -> str | None:
    """A picture or plain text, whatever the file holds: a browser never runs it. None for what is not to be shown."""
    return PNG if name.endswith(".png") else TEXT if name.endswith(_TEXT_SUFFIXES) else None


def read_text(path: Path) -> str:
    """A long file gives its start and its end, where a test runner says what went wrong."""
    half = MAX_SHOWN_BYTES // 2
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= MAX_SHOWN_BYTES:
            return file.read().decode(errors="replace")
        start = file.read(half)
        file.seek(size - half)
        end = file.read(half)
    return (start + f"\n\n[{size - 2 * half:,} bytes left out]\n\n".encode() + end).decode(errors="replace")
