"""Chromium under Playwright, able to reach the app and nothing else.

The browser runs outside Groundwire's sandbox. As root, and in many containers, it runs without its own sandbox too.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Browser, Error, Playwright, sync_playwright

from groundwire.base.display import shorten
from groundwire.verdicts.browser.driver import Obstacle, Sight, Tab, find_chromium
from groundwire.verdicts.browser.window import Window
from groundwire.verdicts.settings import BrowserSettings
from groundwire.verdicts.stories.story import Action

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--disable-auto-reload"),
    *("--disable-background-networking", "--disable-component-update"),
)
_NO_PROXY = "outside-the-app.invalid"
_GONE = "The browser crashed or stopped answering. See that the machine has memory to spare, and run the gate again."
_LAUNCH_MILLISECONDS = 60_000
_SPARE_SECONDS = 120
_WAKE_SECONDS = 0.2  # a longer wait would not notice the interrupt that is sent to a track's thread

Value = TypeVar("Value")


class BrowserThread:
    """Launch the browser with `flag`. A call that is interrupted, or takes over `seconds`, ends that browser.

    Playwright's objects belong to the thread that made them, and it takes over that thread's event loop. With a thread
    of its own it can be called from a track, a tool call or a server alike.
    """

    def __init__(self, seconds: float) -> None:
        self.flag = f"--groundwire-{os.urandom(8).hex()}"
        self._seconds = seconds
        self._pool = ThreadPoolExecutor(1, "browser")

    def call(self, function: Callable[[], Value]) -> Value:
        future, deadline = self._pool.submit(function), time.monotonic() + self._seconds
        try:
            while not future.done() and time.monotonic() < deadline:
                wait([future], _WAKE_SECONDS)
        finally:
            if not future.done():
                self._end_browser()  # nothing else makes the call return
        return future.result()

    def tidy(self, function: Callable[[], None]) -> None:
        """For clean-up, when the browser may be gone already."""
        with suppress(Exception):
            self.call(function)

    def close(self) -> None:
        self._pool.shutdown()

    def _end_browser(self) -> None:
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if self.flag in " ".join(child.cmdline()):
                    child.kill()


@dataclass
class _Tab:
    thread: BrowserThread
    window: Window

    def perform(self, action: Action) -> None:
        self.thread.call(lambda: self.window.perform(action))

    def look(self, until: Callable[[str], bool] | None = None) -> Sight:
        return self.thread.call(lambda: self.window.look(until))

    def controls(self) -> list[str]:
        return self.thread.call(self.window.controls)


@dataclass
class Chromium:
    _thread: BrowserThread
    _browser: Browser
    _open: Callable[[], Window]

    @property
    def version(self) -> str:
        return self._browser.version

    @contextmanager
    def tab(self) -> Iterator[Tab]:
        """Raises `Obstacle` if the browser itself has gone, since the app is not to blame for what then fails."""
        try:
            window = self._thread.call(self._open)
        except Error:
            raise Obstacle(_GONE) from None
        try:
            yield _Tab(self._thread, window)
        finally:
            self._thread.tidy(window.close)
        if not self._browser.is_connected():
            raise Obstacle(_GONE)


@contextmanager
def launch(settings: BrowserSettings, url: str, mask: Callable[[str], str]) -> Iterator[Chromium]:
    """A browser for the app at `url`. Raises `Obstacle` if it cannot start. It ends with the block, or with a kill."""
    with closing(BrowserThread(settings.step_seconds * 2 + _SPARE_SECONDS)) as thread:
        playwright = thread.call(lambda: sync_playwright().start())
        try:
            flags = [*_QUIET, *_confinement([url, *settings.origins]), thread.flag]
            browser = thread.call(lambda: _launch(playwright, find_chromium(settings.browser), flags))
            yield Chromium(thread, browser, lambda: Window(browser, url, settings, mask))
        finally:
            thread.tidy(playwright.stop)


def _launch(playwright: Playwright, program: str | None, flags: list[str]) -> Browser:
    def attempt(*, sandbox: bool) -> Browser:
        return playwright.chromium.launch(
            executable_path=program, args=flags, chromium_sandbox=sandbox, timeout=_LAUNCH_MILLISECONDS
        )

    if os.geteuid() != 0:  # Chromium's own sandbox does not work for root, nor in many containers
        with suppress(Error):
            return attempt(sandbox=True)
    try:
        return attempt(sandbox=False)
    except Error as error:
        raise Obstacle(
            f"The browser {program} cannot start: {shorten(error.message, 300)} "
            "Mend it, or name another in gate.e2e.browser and commit that."
        ) from None


def _confinement(allowed: Sequence[str]) -> list[str]:
    """Send all else to a proxy whose name is never looked up. Unlike a route, that holds for redirects and sockets."""
    addresses = [urlsplit(address) for address in allowed]
    direct = [
        each.netloc if each.port else f"{each.netloc}:{443 if each.scheme == 'https' else 80}" for each in addresses
    ]
    return [
        f"--proxy-server=http://{_NO_PROXY}",
        f"--proxy-bypass-list=<-loopback>;{';'.join(direct)}",
        f"--host-resolver-rules=MAP {_NO_PROXY} ~NOTFOUND",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ]
