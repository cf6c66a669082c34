"""Find a project's `.env` files and read their variables."""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from groundwire.foundation.errors import UsageError
from groundwire.foundation.textfile import read_document

TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist", ".defaults")

_MAX_DEPTH = 4
_MAX_FOLDERS = 1000
_MAX_BYTES = 256_000
_SKIPPED_FOLDERS = frozenset({"node_modules", "venv", "vendor", "target", "build", "dist", "__pycache__"})
_ASSIGNMENT = r"""(?m)^[ \t]*+(?:export[ \t]++)?([\w.]++)[ \t]*+=[ \t]*+(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|(.*))"""


def project_variables(root: Path) -> Iterator[tuple[str, str]]:
    """The names and values in every readable `.env` file near the root. Templates are left out."""
    for path in _env_files(root):
        try:
            yield from parse_variables(read_document(path, max_bytes=_MAX_BYTES).text)
        except UsageError:
            continue


def parse_variables(text: str) -> Iterator[tuple[str, str]]:
    for name, double_quoted, single_quoted, bare in re.findall(_ASSIGNMENT, text):
        yield name, double_quoted or single_quoted or re.split(r"\s#", bare)[0].strip()


def _env_files(root: Path) -> Iterator[Path]:
    """Breadth first and bounded, because a hook may wait for this in a huge repository."""
    folders = deque([(str(root), 0)])
    for _ in range(_MAX_FOLDERS):
        if not folders:
            return
        folder, depth = folders.popleft()
        for entry in _entries(folder):
            name = entry.name.lower()
            if entry.is_dir(follow_symlinks=False):
                if depth < _MAX_DEPTH and not name.startswith(".") and name not in _SKIPPED_FOLDERS:
                    folders.append((entry.path, depth + 1))
            elif (name.startswith(".env") or name.endswith(".env")) and not name.endswith(TEMPLATE_ENDINGS):
                yield Path(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
