"""The web example as a repository, and a mark for tests that need a browser."""

from pathlib import Path

import psutil
import pytest

from groundwire.verdicts.browser.driver import browser_obstacles

EXAMPLE = Path(__file__).parents[2] / "examples/web"
STORY = "specs/stories/take-a-ticket.md"
PAGE = "repaircafe/page.html"

needs_browser = pytest.mark.skipif(bool(browser_obstacles("")), reason=" ".join(browser_obstacles("")))


def settings(**e2e):
    """The example's app, with a test command that costs nothing."""
    keys = {"start": "python -m repaircafe.server", "seed": "python -m repaircafe.seed", "step_seconds": 4} | e2e
    return "[gate]\ncommand = 'true'\n[gate.e2e]\n" + "".join(f"{key} = {value!r}\n" for key, value in keys.items())


def open_cafe(repo, files=None):
    paths = [path for path in EXAMPLE.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    repo.commit({path.relative_to(EXAMPLE).as_posix(): path.read_bytes() for path in paths} | (files or {}))
    return repo


def dead_button(repo):
    return repo.read(PAGE).replace('id="join"', 'id="ticket"')


def started_by(pid=None):
    """The live processes below this one, or below `pid`."""
    return [child for child in psutil.Process(pid).children(recursive=True) if is_alive(child)]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
