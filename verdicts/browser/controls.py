"""Find a control by the name that a person would read on it."""

import json
import re
from functools import reduce
from typing import Any

from playwright.sync_api import Locator, Page

from groundwire.verdicts.stories.story import Action

_CLICKED = ("button", "link", "tab", "menuitem", "checkbox", "radio", "switch", "option")
_FILLED = ("textbox", "searchbox", "spinbutton", "combobox")
_TICKED = ("checkbox", "radio", "switch")
_ROLES = {"click": _CLICKED, "fill": _FILLED, "select": ("combobox", "listbox"), "check": _TICKED, "uncheck": _TICKED}
_CONTROL = re.compile(rf"^\s*- '?((?:{'|'.join({*_CLICKED, *_FILLED, 'listbox'})})\b.*?):?$", re.M)
_ORNAMENT = r"[\s*:.!?…+←→‹›«»]*"


def find(page: Page, action: Action) -> Locator | None:
    """The visible control as the page is now. A whole name wins over a name that only holds the words."""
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


def listed(outline: str) -> list[str]:
    """The controls in Playwright's outline of a page."""
    return _CONTROL.findall(outline)


def _by_role(page: Page, action: Action, name: re.Pattern[str]) -> Locator:
    roles: tuple[Any, ...] = _ROLES[action.verb]
    return reduce(Locator.or_, (page.get_by_role(role, name=name) for role in roles))
