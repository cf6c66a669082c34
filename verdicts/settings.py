"""The `[gate]` section of groundwire.toml."""

import posixpath
import re
import shlex
from typing import Annotated

import msgspec

RESULTS_PLACEHOLDER = "{junit}"
PORT_PLACEHOLDER = "{port}"

_Text = Annotated[str, msgspec.Meta(min_length=1)]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=3_600)]
_LOCAL_URL = r"http://(?:127\.0\.0\.1|localhost|\[::1\]):(?:\{port\}|([1-9]\d{0,4}))(?:/[!-~]*)?"
_ORIGIN = r"https?://(?:[a-z0-9.-]+|\[::1\])(?::([1-9]\d{0,4}))?"


class BrowserSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`[gate.e2e]`: the app that stories are walked through."""

    start: str = ""
    """The command that serves the app and keeps running. It gets `{port}` and `PORT`."""
    url: str = f"http://127.0.0.1:{PORT_PLACEHOLDER}/"
    """Where the app answers. It must be on this machine."""
    seed: str = ""
    """A command to run before each path of a story."""
    start_seconds: _Seconds = 60
    """The time allowed for the app to answer, and for the seed to end."""
    step_seconds: _Seconds = 10
    """How long a step waits for its control or text."""
    browser: str = ""
    """The Chromium program. Left out, one is looked for."""
    origins: tuple[str, ...] = ()
    """Other origins that pages may reach."""

    def __post_init__(self) -> None:
        if not _is_address(_LOCAL_URL, self.url):
            raise ValueError(f"url must be on this machine and have a port, as in http://127.0.0.1:{PORT_PLACEHOLDER}/")
        if not all(_is_address(_ORIGIN, origin) for origin in self.origins):
            raise ValueError("each of origins must be in small letters and have no path, as in https://example.com")


def _is_address(pattern: str, text: str) -> bool:
    found = re.fullmatch(pattern, text)
    return found is not None and int(found[1] or 0) < 2**16


class Suite(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`[[gate.suites]]`: a test command, and the folder of the project in which it runs. The root's is empty."""

    command: _Text
    """The test command of one of several suites, each of which is a `[[gate.suites]]` table."""
    folder: str = ""
    """The folder in which it runs. Left out, it is the project's root."""

    def __post_init__(self) -> None:
        folder = posixpath.normpath(self.folder.replace("\\", "/"))
        if folder.startswith("/") or folder.split("/")[0] == "..":
            raise ValueError("folder must lie inside the project, as in packages/web")
        msgspec.structs.force_setattr(self, "folder", "" if folder == "." else folder)

    @property
    def line(self) -> str:
        """The command as it is typed at the project's root."""
        return f"(cd {shlex.quote(self.folder)} && {self.command})" if self.folder else self.command

    @property
    def label(self) -> str:
        return f"`{self.command}`" + (f" in {self.folder}" if self.folder else "")


class GateSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`tests` is unset by default, so that reading the settings loads no runner."""

    command: str = ""
    """The test command. With neither this nor `suites`, the gate runs the suites that it finds. A runner that the gate
    does not know can write its results to `{junit}`.
    """
    suites: tuple[Suite, ...] = ()
    build: str = ""
    """The command that builds the project. Each copy runs it before its tests and checks."""
    borrow: tuple[_Text, ...] = ()
    """Globs of files outside git that every copy gets as they are, such as downloaded data."""
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 600
    """The seconds allowed for each run of a command."""
    known_failures: tuple[_Text, ...] = ()
    """Patterns of test ids or files that may keep failing."""
    tests: tuple[_Text, ...] | msgspec.UnsetType = msgspec.UNSET
    """Globs of tests, fixtures and golden files. Setting it replaces the runners' usual names."""
    elsewhere: tuple[_Text, ...] = ()
    """Globs of tests that something else runs, so that the gate does not report them as missing."""
    holdout: tuple[_Text, ...] = ()
    """Globs of tests that the worker cannot read."""
    extra: tuple[_Text, ...] = ()
    """More commands that must exit with 0, such as a linter."""
    gut_seconds: Annotated[float, msgspec.Meta(ge=0, le=3_600)] = 2
    """The time spent on making one changed function at a time do nothing, to see whether a test notices."""
    e2e: BrowserSettings = BrowserSettings()

    @property
    def all_suites(self) -> tuple[Suite, ...]:
        return (Suite(command=self.command), *self.suites) if self.command else self.suites

    @property
    def line(self) -> str:
        """Every suite, as one line for a shell."""
        return " && ".join(suite.line for suite in self.all_suites)
