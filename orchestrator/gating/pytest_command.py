"""The pytest command that suits a project: in which environment, with which code on the path, and on which files."""

import os
import re
import shlex
import shutil
import sys
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

_RESULTS = "--junitxml={junit}"
_COLLECTED = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
# Usual names in projects that use unittest.
_PASSED_OVER = re.compile(r"(^|/)(tests?|[^/]*_tests|tests?/test[^/]*)\.py$")
_WIDER_SEARCH = "-o 'python_files=test*.py *_test.py *_tests.py'"
_SETTINGS_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_COMPILED = (".c", ".cc", ".cpp", ".pyx", ".rs", ".f90")


def pytest_command(root: Path, paths: Collection[str], read: Callable[[str], bytes | None]) -> str:
    """Nothing is run to find it, since a project's environment is not to be trusted outside the sandbox."""
    own = next((name for name in (".venv", "venv") if (root / name / "bin/pytest").exists()), "")
    arguments = f"{_WIDER_SEARCH} {_RESULTS}" if _finds_no_file(paths, read) else _RESULTS
    if not (own or os.environ.get("VIRTUAL_ENV")) and (start := _poetry_or_pipenv(paths) or _hatch(read)):
        return f"{start} {arguments}"
    usual = "python" if shutil.which("python") or not shutil.which("python3") else "python3"
    on_path = "PYTHONPATH=src " if _runs_from_src(paths) and not (own and _is_editable(root, own)) else ""
    return f"{on_path}{f'{own}/bin/python' if own else usual} -m pytest {arguments}"


def _finds_no_file(paths: Collection[str], read: Callable[[str], bytes | None]) -> bool:
    """Whether the project has test files, and pytest would pass over them all."""
    if any(map(_COLLECTED.search, paths)) or any(b"python_files" in (read(name) or b"") for name in _SETTINGS_FILES):
        return False
    return any(map(_PASSED_OVER.search, paths))


def _poetry_or_pipenv(paths: Collection[str]) -> str:
    tools = (tool for tool, lock in (("poetry", "poetry.lock"), ("pipenv", "Pipfile.lock")) if lock in paths)
    return next((f"{tool} run python -m pytest" for tool in tools if shutil.which(tool)), "")


def _hatch(read: Callable[[str], bytes | None]) -> str:
    if not shutil.which("hatch"):
        return ""
    environments = _table(read("hatch.toml"), "envs") or _table(read("pyproject.toml"), "tool", "hatch", "envs")
    if "hatch-test" in environments:
        return "hatch test"
    name = next((name for name, settings in environments.items() if "pytest" in str(settings)), "")
    return name and f"hatch run {shlex.quote(f'{name}:python')} -m pytest"


def _table(content: bytes | None, *keys: str) -> dict[str, Any]:
    try:
        table: Any = tomllib.loads((content or b"").decode("utf-8-sig"))
        for key in keys:
            table = table[key]
    except (ValueError, KeyError, TypeError):
        return {}
    return table if isinstance(table, dict) else {}


def _runs_from_src(paths: Collection[str]) -> bool:
    """Whether src/ holds the packages, ready to import. An installed copy of them would never show a change."""
    sources = [path.removeprefix("src/") for path in paths if path.startswith("src/")]
    names = {path.partition("/")[0].removesuffix(".py") for path in sources if path.endswith(".py")}
    needs_build = any(path.endswith(_COMPILED) for path in sources)
    clashes = names & {"__init__", *sys.stdlib_module_names}
    return bool(names) and not (needs_build or clashes or os.environ.get("PYTHONPATH"))


def _is_editable(root: Path, environment: str) -> bool:
    files = (root / environment).glob("lib/python*/site-packages/*.pth")
    source = os.fsencode(root.resolve() / "src")
    return any(file.is_file() and source in file.read_bytes() for file in files)
