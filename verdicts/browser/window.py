"""One browser context on the app: act in it, and capture what it shows.

There are no steps for uploads, downloads, hovering or dragging, and controls inside frames are not found. Secrets are
painted over in screenshots, but not inside an image, a form field or a closed shadow root.
"""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import Browser, ConsoleMessage, Error, Locator, Page, Request, Response

from groundwire.base.display import shorten
from groundwire.verdicts.browser.driver import ActionFailed, Sight
from groundwire.verdicts.browser.reading import read_page, shown_frames
from groundwire.verdicts.settings import BrowserSettings
from groundwire.verdicts.stories.captures import Capture
from groundwire.verdicts.stories.story import Action

MAX_CONSOLE = 10

WIDTH = 1280
"""Width of the window, in pixels."""
HEIGHT = 720
MAX_HEIGHT = 4000
"""Height of a screenshot, in pixels."""
_POLL_MILLISECONDS = 50
_SETTLE_SECONDS = 5.0  # a page that polls its server is never idle
_IDLE_POLLS = 2
_ENDLESS = ("eventsource", "media")
_CAPTURE_MILLISECONDS = 15_000
_MAX_COVERED = 50
_REFUSED = "ERR_PROXY_CONNECTION_FAILED"

_CLICKED = ("button", "link", "tab", "menuitem", "checkbox", "radio", "switch", "option")
_FILLED = ("textbox", "searchbox", "spinbutton", "combobox")
_TICKED = ("checkbox", "radio", "switch")
_ROLES = {"click": _CLICKED, "fill": _FILLED, "select": ("combobox", "listbox"), "check": _TICKED, "uncheck": _TICKED}
_CONTROL = re.compile(rf"^\s*- '?((?:{'|'.join({*_CLICKED, *_FILLED, 'listbox'})})\b.*?):?$", re.M)
_ORNAMENT = r"[\s*:.!?…+←→‹›«»]*"


class Window:
    """Use it only in the thread that launched `browser`. It follows a link that opens a new tab."""

    def __init__(self, browser: Browser, url: str, settings: BrowserSettings, mask: Callable[[str], str]) -> None:
        self._url, self._seconds, self._mask = url, settings.step_seconds, mask
        self._origins = {_origin(address) for address in (url, *settings.origins)}
        self._console: list[str] = []
        self._loading: set[Request] = set()
        self._status = 0
        self._context = browser.new_context(
            viewport={"width": WIDTH, "height": HEIGHT}, accept_downloads=False, reduced_motion="reduce"
        )
        self._context.set_default_timeout(self._seconds * 1000)
        self._context.on("console", self._on_console)
        self._context.on("weberror", lambda problem: self._note(f"Uncaught {problem.error.stack or problem.error}"))
        self._context.on("dialog", lambda dialog: dialog.accept())
        self._context.on("request", lambda request: self._loading.add(request))
        self._context.on("requestfinished", lambda request: self._loading.discard(request))
        self._context.on("requestfailed", self._on_failure)
        self._context.on("response", self._on_response)
        self._first = self._context.new_page()

    @property
    def _page(self) -> Page:
        return (self._context.pages or [self._first])[-1]

    def close(self) -> None:
        self._context.close()

    def perform(self, action: Action) -> None:
        try:
            self._perform(action)
            self._settle()
        except Error as error:
            if "net::ERR" in error.message:  # the browser's error page comes late, and would cut the next step short
                with suppress(Error):
                    self._page.wait_for_url("chrome-error://**", timeout=_SETTLE_SECONDS * 1000)
            raise ActionFailed(f"the browser could not {action}: {self._explained(error)}") from None
        if _origin(self._page.url) not in self._origins:
            raise ActionFailed("it leads out of the app, or to a page that does not load")

    def look(self, until: Callable[[str], bool] | None = None) -> Sight:
        deadline = time.monotonic() + self._seconds
        raw, unread, picture, error = "", "", b"", ""
        try:
            raw, unread = read_page(self._page, _CAPTURE_MILLISECONDS)
            while until and not until(self._mask(raw)) and time.monotonic() < deadline:
                self._page.wait_for_timeout(_POLL_MILLISECONDS)
                raw, unread = read_page(self._page, _CAPTURE_MILLISECONDS)
            picture = self._picture(raw)
        except Error as failure:
            error = f"the page cannot be read: {self._explained(failure)}"
        if _origin(self._page.url) not in self._origins:
            error = error or "the browser is no longer on a page of the app"
        console, self._console = tuple(self._console), []
        url, text = self._cleaned(self._page.url), self._mask(raw)
        capture = Capture(url=url, text=text, unread=unread, status=self._status, error=error, console=console)
        return Sight(capture, picture)

    def controls(self) -> list[str]:
        try:
            return _CONTROL.findall(self._cleaned(self._page.locator("body").aria_snapshot()))
        except Error:
            return []

    def _perform(self, action: Action) -> None:
        if action.verb == "go":
            self._go(action.target)
        elif action.verb == "press":
            self._page.locator(":focus").or_(self._page.locator("body")).last.press(action.target)
        elif action.verb == "click":
            self._find(action).click()
        elif action.verb == "fill":
            self._find(action).fill(action.value)
        elif action.verb == "select":
            self._find(action).select_option(action.value)
        else:
            self._find(action).set_checked(action.verb == "check")

    def _go(self, target: str) -> None:
        with suppress(ValueError):
            if _origin(address := urljoin(self._url, target.replace("\\", "/"))) == _origin(self._url):
                self._page.goto(address, timeout=max(self._seconds * 1000, _CAPTURE_MILLISECONDS))
                return
        raise ActionFailed(f"{shorten(target, 100)} is outside the app")

    def _find(self, action: Action) -> Locator:
        deadline = time.monotonic() + self._seconds
        while True:
            self._await_scripts()
            if found := _find_control(self._page, action):
                return found
            if time.monotonic() >= deadline:
                raise ActionFailed(f'the page has nothing named "{action.target}" to {action.verb}')
            self._page.wait_for_timeout(_POLL_MILLISECONDS)

    def _settle(self) -> None:
        """One request often leads to the next, so a single idle moment is not enough."""
        deadline, idle = time.monotonic() + _SETTLE_SECONDS, 0
        while idle < _IDLE_POLLS and time.monotonic() < deadline:
            self._page.wait_for_timeout(_POLL_MILLISECONDS)
            self._await_scripts()
            idle = 0 if any(request.resource_type not in _ENDLESS for request in self._loading) else idle + 1
        self._loading.clear()
        self._page.wait_for_load_state()

    def _await_scripts(self) -> None:
        """Let the page's scripts have their turn. It times out on a page that hangs, where a search would not."""
        self._page.locator(":root").get_attribute("lang", timeout=_CAPTURE_MILLISECONDS)

    def _picture(self, text: str) -> bytes:
        """Each element whose text holds a secret is painted over."""
        secret = [line.strip() for line in text.splitlines() if self._mask(line) != line][:_MAX_COVERED]
        cells = [cell for line in secret for cell in line.split("\t") if cell.strip()]
        frames = [self._page.main_frame, *shown_frames(self._page.main_frame)] if cells else []
        return self._page.screenshot(
            full_page=True,
            clip={"x": 0, "y": 0, "width": WIDTH, "height": MAX_HEIGHT},
            mask=[frame.get_by_text(cell) for frame in frames for cell in cells],
            animations="disabled",
            timeout=_CAPTURE_MILLISECONDS,
        )

    def _on_console(self, message: ConsoleMessage) -> None:
        source = message.location.get("url", "")
        if message.type == "error" and _REFUSED not in message.text and not source.endswith("/favicon.ico"):
            self._note(f"{message.text} ({source})" if source else message.text)

    def _on_failure(self, request: Request) -> None:
        self._loading.discard(request)
        if _REFUSED in (request.failure or ""):
            self._note(f"Not loaded, since gate.e2e.origins does not list it: {request.url}")

    def _on_response(self, response: Response) -> None:
        with suppress(Error):  # the request of a worker or a new tab has no frame
            if response.request.is_navigation_request() and response.frame.parent_frame is None:
                self._status = response.status

    def _note(self, error: str) -> None:
        if len(self._console) < MAX_CONSOLE:
            self._console.append(shorten(self._cleaned(error), 300))

    def _explained(self, error: Error) -> str:
        """Playwright's first line, and the last cause in its log, such as "element is not enabled"."""
        if _REFUSED in error.message:
            return "it leads out of the app"
        first, *log = (line.strip("- ") for line in error.message.splitlines())
        causes = [line for line in log if "element is" in line.partition(",")[0] or "intercepts" in line]
        return shorten(self._cleaned(" ".join([first, *causes[-1:]])), 300).rstrip(".")

    def _cleaned(self, text: str) -> str:
        """Addresses in the app become paths, since its port differs from run to run."""
        return self._mask(text.replace(_origin(self._url), ""))


def _origin(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc}"


def _find_control(page: Page, action: Action) -> Locator | None:
    """The visible control by the name that a person would read on it. A whole name wins over a part of one."""
    words = r"\s+".join(map(re.escape, action.target.split()))
    whole = re.compile(f"^{_ORNAMENT}{words}{_ORNAMENT}$", re.I)
    if action.verb == "click":
        others = page.get_by_text(whole).or_(page.get_by_title(whole))
    else:
        named = page.locator(f"[name={json.dumps(action.target, ensure_ascii=False)}]")
        others = page.get_by_label(whole).or_(page.get_by_placeholder(whole)).or_(named)
    for candidates in (_by_role(page, action, whole), others):
        visible = candidates.filter(visible=True)
        if visible.count() >= abs(action.nth):
            return visible.nth(action.nth - 1 if action.nth > 0 else action.nth)
    partly = _by_role(page, action, re.compile(rf"(^|\s){words}($|[\s:*])", re.I))
    return partly if action.nth == 1 and partly.count() == 1 else None


def _by_role(page: Page, action: Action, name: re.Pattern[str]) -> Locator:
    roles: tuple[Any, ...] = _ROLES[action.verb]
    return reduce(Locator.or_, (page.get_by_role(role, name=name) for role in roles))
