"""Temporary folders for copies. They lie outside the project, so that no tool finds it by looking upwards."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "groundwire-gate-"
_ABANDONED_SECONDS = 7 * 86_400  # well past the longest gate.timeout


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    _remove_abandoned()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _remove_abandoned() -> None:
    """A gate that is killed cannot remove its copy."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if time.time() - folder.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
