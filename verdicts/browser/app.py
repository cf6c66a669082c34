"""The app under test: started in a copy of a tree, waited for, seeded, and always stopped."""

import http.client
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from groundwire.verdicts.browser.driver import Obstacle
from groundwire.verdicts.running.commands import in_copy
from groundwire.verdicts.running.executor import Executor, Site
from groundwire.verdicts.settings import PORT_PLACEHOLDER
from groundwire.verdicts.stories.story import Scenario, Story
from groundwire.verdicts.trees import Tree

_POLL_SECONDS = 0.05
_ANSWER_SECONDS = 2.0
_NOT_READY = (502, 503, 504)
_FREE_THE_PORT = f"Stop it, or put {PORT_PLACEHOLDER} in gate.e2e.url and let the app listen on $PORT."


class Running(Protocol):
    @property
    def exit_code(self) -> int | None: ...


class Starter(Protocol):
    """Keeps a command running inside a block, on the machine's network. Nothing outlives the block, or a kill."""

    def start(
        self, command: str, *, log: Path, cwd: Path, env: Mapping[str, str], writable: Sequence[Path]
    ) -> AbstractContextManager[Running]: ...


class AppFailure(Exception):
    """The app did not start, take its seed, or stay up. `log` is complete once the app has been stopped."""

    def __init__(self, cause: str, log: Path) -> None:
        self.cause, self.log = cause, log


@dataclass
class App:
    """The app that stories are walked in, and its two commands.

    `start` and `seed` run in the sandbox, and always have the network. They get the app's port as `{port}` and `PORT`,
    and its address as `GROUNDWIRE_URL`. `seed` also gets the story's name as `GROUNDWIRE_STORY`, the path's name as
    `GROUNDWIRE_SCENARIO`, and the preconditions as `GROUNDWIRE_PRECONDITIONS`, one on each line.
    """

    executor: Executor
    starter: Starter
    site: Site
    url: str
    log: Path
    _process: Running | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        settings = self.executor.settings.e2e
        with self._start(settings.start, self.log, {}) as self._process:
            if not self._wait(lambda: self._has_exited() or _answers(self.url)):
                cause = f"The app `{settings.start}` did not answer at {settings.url} in {settings.start_seconds:g} s"
                raise AppFailure(cause, self.log)
            self.require_alive()
            yield

    def require_alive(self) -> None:
        if self._process and (code := self._process.exit_code) is not None:
            raise AppFailure(f"The app `{self.executor.settings.e2e.start}` exited {code}", self.log)

    def seed(self, story: Story, scenario: Scenario, log: Path) -> None:
        if not (command := self.executor.settings.e2e.seed):
            return
        told = {
            "GROUNDWIRE_STORY": Path(story.path).stem,
            "GROUNDWIRE_SCENARIO": scenario.name,
            "GROUNDWIRE_PRECONDITIONS": "\n".join(story.preconditions),
        }
        with self._start(command, log, told) as process:
            self._wait(lambda: process.exit_code is not None)
            code = process.exit_code
        if code != 0:
            self.require_alive()
            raise AppFailure(f"The seed `{command}` {'ran out of time' if code is None else f'exited {code}'}", log)

    def _has_exited(self) -> bool:
        return bool(self._process and self._process.exit_code is not None)

    def _start(self, command: str, log: Path, env: Mapping[str, str]) -> AbstractContextManager[Running]:
        origin, site, port = self.executor.origin, self.site, str(urlsplit(self.url).port)
        return self.starter.start(
            in_copy(command.replace(PORT_PLACEHOLDER, port), origin.root, site.root, site.probes),
            log=log,
            cwd=site.root,
            env={**site.env, "PORT": port, "GROUNDWIRE_URL": self.url, "PYTHONUNBUFFERED": "1", **env},
            writable=site.writable,
        )

    def _wait(self, is_over: Callable[[], bool]) -> bool:
        deadline = min(time.monotonic() + self.executor.settings.e2e.start_seconds, self.executor.deadline)
        while not is_over():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True


@contextmanager
def serve(executor: Executor, starter: Starter, tree: Tree, log: Path) -> Iterator[App]:
    """The app of `tree`, answering. Raises `AppFailure`, or `Obstacle` if another program has its port."""
    with (
        executor.site(tree, shared=True) as site,
        _address(executor.settings.e2e.url, executor.settings.timeout) as url,
    ):
        app = App(executor, starter, site, url, log)
        with app.running():
            yield app


@contextmanager
def _address(template: str, patience: float) -> Iterator[str]:
    """An address at which nothing answers."""
    url = template.replace(PORT_PLACEHOLDER, str(_free_port()))
    with _turn_at(urlsplit(url).port, patience) if url == template else nullcontext():
        if _is_taken(url):
            raise Obstacle(f"Something already listens at {url}, and it is not the app under test. {_FREE_THE_PORT}")
        yield url


def _turn_at(port: int | None, patience: float) -> AbstractContextManager[object]:
    """Two gates that both found a fixed port free would both test whichever app got it."""
    from filelock import FileLock

    try:
        return FileLock(Path(tempfile.gettempdir(), f"groundwire-port-{port}.lock"), mode=0o666).acquire(patience)
    except OSError:
        raise Obstacle(f"Another gate holds port {port}. {_FREE_THE_PORT}") from None


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _is_taken(url: str) -> bool:
    parts = urlsplit(url)
    try:
        socket.create_connection((parts.hostname, parts.port or 0), _ANSWER_SECONDS).close()
    except OSError as error:
        return isinstance(error, TimeoutError)
    return True


def _answers(url: str) -> bool:
    """An error page is an answer too: the story then shows it."""
    parts = urlsplit(url)
    try:
        with closing(http.client.HTTPConnection(parts.netloc, timeout=_ANSWER_SECONDS)) as connection:
            connection.request("GET", parts.path or "/")
            return connection.getresponse().status not in _NOT_READY
    except (OSError, http.client.HTTPException):
        return False
