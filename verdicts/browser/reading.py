"""What a person can read on a page, in its frames and its shadow roots too.

Text in a canvas, or in a frame from an unlisted origin, is not read. If a page is too long or one of its frames does
not answer, `Expect no text` is blocked.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.sync_api import Error, Frame, Page

MAX_TEXT = 200_000
"""Characters read from a page."""
_FRAME_MILLISECONDS = 3_000

# A page's scripts cannot reach a closed shadow root, so the browser hands each one over.
_REVEAL = 'function () { (globalThis[Symbol.for("groundwire.roots")] ??= new WeakMap()).set(this.host, this) }'
# innerText counts transparent text, such as a message that waits to fade in. An animation hides it for the one
# reading without touching the document, so the page's scripts see no change. innerText also stops at a shadow root,
# so a page that has one is walked in the order in which it is drawn.
_READABLE = """root => {
  const shadow = element => element.shadowRoot ?? globalThis[Symbol.for("groundwire.roots")]?.get(element);
  const drawn = (node, parent) => {
    if (node.nodeType === Node.TEXT_NODE) {
      return parent.visibility === "visible" ? node.data.replace(/\\s+/g, " ") : "";
    }
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("textarea, iframe, canvas, video, audio, noscript")) {
      return "";
    }
    const style = getComputedStyle(node);
    if (style.opacity === "0" || !(style.display === "contents" || node.checkVisibility())) return "";
    if (node.matches("br, select")) return `\\n${node.innerText}\\n`;
    const assigned = node.assignedNodes?.() ?? [];
    const folded = node.matches("details:not([open])") ? node.querySelectorAll(":scope > summary") : null;
    const children = folded ?? (assigned.length ? assigned : (shadow(node) ?? node).childNodes);
    const text = [...children].map(child => drawn(child, style)).join("");
    return /^(inline|contents)/.test(style.display) ? text : `\\n${text}\\n`;
  };
  const elements = [...root.querySelectorAll("body, body *")];
  if (elements.some(shadow)) return drawn(root).replace(/\\s*\\n\\s*/g, "\\n").trim();
  const hiding = elements
    .filter(element => element !== document.body && getComputedStyle(element).opacity === "0")
    .map(element => element.animate({visibility: ["hidden", "hidden"]}, 1000));
  const text = root.innerText ?? root.textContent;
  hiding.forEach(animation => animation.cancel());
  return text;
}"""
# A frame that waits to be scrolled to is loaded now, since a visitor may scroll.
_SHOWN = """frame => {
  const {width, height} = frame.getBoundingClientRect();
  const shown = width > 1 && height > 1 && frame.checkVisibility({checkOpacity: true, checkVisibilityCSS: true});
  if (shown && frame.loading === "lazy") frame.loading = "eager";
  return shown;
}"""


class Reading(NamedTuple):
    """`unread` names a part of the page that the text lacks."""

    text: str
    unread: str = ""


def read_page(page: Page, milliseconds: float) -> Reading:
    """Hidden or transparent elements and the values of fields are no part of the text."""
    root = page.locator(":root")
    texts, unread = [root.inner_text(timeout=milliseconds)], ""
    frames = list(shown_frames(page.main_frame))
    targets: list[Page | Frame] = [page, *frames]
    for target in targets:
        with suppress(Error):  # only a frame in a process of its own has a session of its own
            _reveal_closed_roots(page, target)
    with suppress(Error):  # unlike inner_text, it does not follow a page that goes on to another
        texts = [root.evaluate(_READABLE, timeout=milliseconds)]
    for frame in frames:
        try:
            texts.append(frame.locator(":root").evaluate(_READABLE, timeout=_FRAME_MILLISECONDS))
        except Error:
            unread = unread if frame.is_detached() else "one of its frames does not answer"
    text = "\n".join(filter(None, texts))
    if len(text) > MAX_TEXT:
        unread = f"its text is longer than {MAX_TEXT:,} characters"
    return Reading(text[:MAX_TEXT].encode(errors="replace").decode(), unread)


def shown_frames(parent: Frame) -> Iterator[Frame]:
    """The frames that a visitor sees, but for those that show the browser's own error page."""
    for frame in parent.child_frames:
        try:
            shown = frame.frame_element().evaluate(_SHOWN)
        except Error:  # it was removed meanwhile
            continue
        if shown and not frame.url.startswith("chrome-error:"):
            yield frame
            yield from shown_frames(frame)


def _reveal_closed_roots(page: Page, target: Page | Frame) -> None:
    session = page.context.new_cdp_session(target)
    try:
        nodes: list[dict[str, Any]] = [session.send("DOM.getDocument", {"depth": -1, "pierce": True})["root"]]
        while nodes:
            node = nodes.pop()
            nodes += [*node.get("children", ()), *node.get("shadowRoots", ())]
            nodes += filter(None, [node.get("contentDocument")])
            if node.get("shadowRootType") == "closed":
                found = session.send("DOM.resolveNode", {"backendNodeId": node["backendNodeId"]})["object"]
                session.send("Runtime.callFunctionOn", {"objectId": found["objectId"], "functionDeclaration": _REVEAL})
    finally:
        session.detach()
