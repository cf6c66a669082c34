"""Chrome on macOS and Playwright's own browser are stand-in files in their folders. Neither has been run."""

import pytest

from groundwire.verdicts.browser import driver


def program(path):
    path.parent.mkdir(parents=True)
    path.touch(0o755)
    return str(path)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PLAYWRIGHT_BROWSERS_PATH", raising=False)
    monkeypatch.setattr(driver, "_NAMES", ())
    monkeypatch.setattr(driver, "_MAC_APPS", ("Test Chrome",))
    return tmp_path


@pytest.mark.parametrize(
    "place",
    [
        "Applications/Test Chrome.app/Contents/MacOS/Test Chrome",
        ".cache/ms-playwright/chromium-1200/chrome-linux64/chrome",
        ".cache/ms-playwright/chromium_headless_shell-1150/chrome-linux/headless_shell",
        "Library/Caches/ms-playwright/chromium-1150/chrome-mac/Chromium.app/Contents/MacOS/Chromium",
        "Library/Caches/ms-playwright/chromium_headless_shell-1200/chrome-headless-shell-mac-arm64/chrome-headless-shell",
    ],
)
def test_a_browser_is_found_where_no_path_leads(home, place):
    assert driver.find_chromium("") is None
    assert program(home / place) == driver.find_chromium("")


def test_playwrights_newest_build_is_taken_and_none_from_the_project(home, repo, monkeypatch):
    monkeypatch.chdir(repo.root)
    for store, is_taken in ((home / "browsers", True), (repo.root / "browsers", False)):
        monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(store))
        _, newest = (program(store / f"chromium-{build}/chrome-linux/chrome") for build in (999, 1200))
        assert driver.find_chromium("") == (newest if is_taken else None)
