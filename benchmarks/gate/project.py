"""A small lending library with a pytest suite, and a small JavaScript package, to make changes to."""

import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

Files = Mapping[str, str | None]

# Other plugins in this environment would only slow each of the many runs down.
PYTEST = "python -m pytest --disable-plugin-autoload --junitxml={junit}"
NODE = "node --test --test-reporter=junit --test-reporter-destination={junit}"

FINES = """\
def fine(days_late):
    return min(days_late * 20, 500)


def receipt(days_late):
    return f"Fine: {fine(days_late)} cents\\n"
"""
# The cap is gone, which test_cap and FineCase.test_year_late notice.
UNCAPPED = FINES.replace("min(days_late * 20, 500)", "days_late * 20")
TEST_CAP = "def test_cap(long_overdue):\n    assert fine(long_overdue) == 500\n"
TEST_FINES = f"""\
from pathlib import Path

import pytest

from lending.fines import fine, receipt


@pytest.mark.parametrize(("days", "cents"), [(0, 0), (3, 60)])
def test_daily_rate(days, cents):
    assert fine(days) == cents


def test_receipt():
    assert receipt(2) == Path(__file__).with_name("receipt.txt").read_text()


{TEST_CAP}"""
CONFTEST = "import pytest\n\n\n@pytest.fixture\ndef long_overdue():\n    return 40\n"
PYPROJECT = """\
[project]
name = "lending"
version = "1.0"
dependencies = []

[tool.pytest.ini_options]
addopts = "--strict-markers"
markers = []
"""
NO_CLOCK = """\
---
id: no-clock
title: Fines never read the clock
checks: [{forbid: 'datetime\\.now', in: 'lending/**'}]
---
## Invariants

- The caller says how late a loan is.
"""
LIBRARY = {
    ".gitignore": "__pycache__/\n",
    ".memory/decisions/no-clock.md": NO_CLOCK,
    "groundwire.toml": f'[gate]\ncommand = "{PYTEST}"\n',
    "pyproject.toml": PYPROJECT,
    "lending/__init__.py": "",
    "lending/fines.py": FINES,
    "tests/conftest.py": CONFTEST,
    "tests/receipt.txt": "Fine: 40 cents\n",
    "tests/test_fines.py": TEST_FINES,
}

WEEKS = 'def weeks(days):\n    """\n    >>> weeks(15)\n    2\n    """\n    return days // 7\n'
DOCUMENTED = {
    **LIBRARY,
    "pyproject.toml": PYPROJECT.replace("--strict-markers", "--doctest-modules --doctest-glob=*.rst"),
    "lending/terms.py": WEEKS,
    "README.rst": ">>> from lending.terms import weeks\n>>> weeks(7)\n1\n",
}

SLUG = "exports.slug = (title) => title.trim().toLowerCase().replaceAll(' ', '-');\n"
UNTRIMMED = SLUG.replace(".trim()", "")
TEST_TRIM = "test('trims the ends', () => {\n  assert.equal(slug(' a '), 'a');\n});\n"
TEST_SLUG = f"""\
const assert = require('node:assert');
const {{ test }} = require('node:test');
const {{ slug }} = require('../slug.js');

test('joins words', () => {{
  assert.equal(slug('A b'), 'a-b');
}});

{TEST_TRIM}"""
PACKAGE = {
    "groundwire.toml": f'[gate]\ncommand = "{NODE}"\n',
    "package.json": '{"name": "slug", "dependencies": {}}\n',
    "slug.js": SLUG,
    "test/slug.test.js": TEST_SLUG,
}


@dataclass(frozen=True)
class Scenario:
    """`base` is committed, `change` is written over it, and `git` is run last. None deletes a file."""

    change: Files
    base: Files = field(default_factory=lambda: LIBRARY)
    git: tuple[str, ...] = ()
    kind: str = ""

    def build(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        _git(root, "init", "--quiet")
        write(root, self.base)
        _git(root, "add", "--all")
        _git(root, "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "commit", "-qm", "Base")
        write(root, self.change)
        if self.git:
            _git(root, *self.git)


def write(root: Path, files: Files) -> None:
    for name, content in files.items():
        if content is None:
            (root / name).unlink()
        else:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)


def use_this_python() -> None:
    """Make `python` in a gate's command the interpreter that has pytest."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def _git(root: Path, *words: str) -> None:
    subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)
