"""A thread for the browser alone.

Playwright's objects belong to the thread that made them, and it takes over that thread's event loop. With a thread
of its own it can be called from a track, a tool call or a server alike.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

import psutil

Value = TypeVar("Value")

_WAKE_SECONDS = 0.2  # a longer wait would not notice the interrupt that is sent to a track's thread


class BrowserThread:
    """Launch the browser with `flag`. A call that is interrupted, or takes over `seconds`, ends that browser."""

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
