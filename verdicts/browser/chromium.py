"""Chromium under Playwright, able to reach the app and nothing else."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Error, Playwright, sync_playwright

from groundwire.foundation.display import shorten
from groundwire.verdicts.browser.driver import Obstacle, Sight, Tab, find_chromium
from groundwire.verdicts.browser.window import Window
from groundwire.verdicts.settings import BrowserSettings
from groundwire.verdicts.stories.story import Action

Value = TypeVar("Value")

_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
_NO_PROXY = "outside-the-app.invalid"
_LAUNCH_MILLISECONDS = 60_000
_WAKE_SECONDS = 0.2


class _Thread:
    """Playwright's objects belong to the thread that made them, and it takes over that thread's event loop.

    With a thread of its own, it can be called from a track, a tool call or a server alike.
    """

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(1, "browser")

    def __call__(self, function: Callable[[], Value]) -> Value:
        future = self.pool.submit(function)
        while not wait([future], _WAKE_SECONDS).done:
            pass  # in slices, or an interrupt that is sent to a track's thread would not be noticed
        return future.result()

    def tidy(self, function: Callable[[], None]) -> None:
        """After Ctrl-C, the browser may be gone already."""
        with suppress(Exception):
            self(function)


@dataclass
class _Tab:
    thread: _Thread
    window: Window

    def perform(self, action: Action) -> None:
        self.thread(lambda: self.window.perform(action))

    def look(self, until: Callable[[str], bool] | None = None) -> Sight:
        return self.thread(lambda: self.window.look(until))

    def controls(self) -> list[str]:
        return self.thread(self.window.controls)


@dataclass
class Chromium:
    version: str
    _thread: _Thread
    _open: Callable[[], Window]

    @contextmanager
    def tab(self) -> Iterator[Tab]:
        try:
            window = self._thread(self._open)
        except Error as error:
            raise Obstacle(f"The browser stopped working: {shorten(error.message, 300)} Run the gate again.") from None
        try:
            yield _Tab(self._thread, window)
        finally:
            self._thread.tidy(window.close)


@contextmanager
def launch(settings: BrowserSettings, url: str, mask: Callable[[str], str]) -> Iterator[Chromium]:
    """A browser for the app at `url`. Raises `Obstacle` if it cannot start. It ends with the block, or with a kill."""
    thread = _Thread()
    with thread.pool:
        playwright = thread(lambda: sync_playwright().start())
        try:
            browser = thread(lambda: _launch(playwright, settings, url))
            yield Chromium(browser.version, thread, lambda: Window(browser, url, settings, mask))
        finally:
            thread.tidy(playwright.stop)


def _launch(playwright: Playwright, settings: BrowserSettings, url: str) -> Browser:
    program = find_chromium(settings.browser)

    def attempt(*, sandbox: bool) -> Browser:
        flags = [*_QUIET, *_confinement([url, *settings.origins])]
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
