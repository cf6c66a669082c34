"""The test runner's part of a file that also holds other things, such as pyproject.toml."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

_PACKAGE_KEYS = ("jest", "jest-junit", "vitest", "mocha", "ava", "tap", "c8", "nyc")
_TEST_SCRIPT = re.compile(r"(pre|post)?test\b")
_PYTEST_INI = re.compile(r"^\[(?:tool:)?pytest\].*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)


def is_shared(path: str) -> bool:
    return path.rpartition("/")[2] in _GRAFTS


def graft(path: str, host: bytes | None, donor: bytes | None) -> bytes | None:
    """`host` with the runner's section of `donor`. It is `host` itself if their sections agree.

    None stands for a file that is absent. If either cannot be parsed, the whole of `donor` is taken.
    """
    try:
        texts = [(content or b"").decode("utf-8-sig") for content in (host, donor)]
        grafted = _GRAFTS[path.rpartition("/")[2]](*texts)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return donor
    return host if grafted is None else grafted.encode()


def _pyproject(host: str, donor: str) -> str | None:
    document = tomllib.loads(host)
    wanted = tomllib.loads(donor).get("tool", {}).get("pytest")
    if document.get("tool", {}).get("pytest") == wanted:
        return None
    import tomlkit

    document.setdefault("tool", {}).pop("pytest", None)
    if wanted is not None:
        document["tool"]["pytest"] = wanted
    return tomlkit.dumps(document)


def _ini(host: str, donor: str) -> str | None:
    present, wanted = ("\n".join(part.strip() for part in _PYTEST_INI.findall(text)) for text in (host, donor))
    return None if present == wanted else f"{_PYTEST_INI.sub('', host)}\n{wanted}\n"


def _package(host: str, donor: str) -> str | None:
    present, wanted = json.loads(host or "{}"), json.loads(donor or "{}")
    grafted = _swapped(present, wanted, _PACKAGE_KEYS.__contains__)
    scripts = _swapped(present.get("scripts", {}), wanted.get("scripts", {}), _TEST_SCRIPT.match)
    if scripts or "scripts" in present:
        grafted["scripts"] = scripts
    return None if grafted == present else json.dumps(grafted, indent=2)


def _swapped(host: dict[str, Any], donor: dict[str, Any], is_runners: Callable[[str], object]) -> dict[str, Any]:
    kept = {key: value for key, value in host.items() if not is_runners(key)}
    return kept | {key: value for key, value in donor.items() if is_runners(key)}


_GRAFTS = {"pyproject.toml": _pyproject, "setup.cfg": _ini, "tox.ini": _ini, "package.json": _package}
