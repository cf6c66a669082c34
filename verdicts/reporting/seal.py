"""A report's last line holds the hash of the rest. That shows an edit, whichever release worded the page."""

import hashlib
import re

_LAST_LINE = b"\nSHA-256 of the text above: `%s`\n"
_SEALED = re.compile(rb"(.*)" + _LAST_LINE % rb"[0-9a-f]{64}", re.S)


def sealed(page: bytes) -> bytes:
    return page + _LAST_LINE % hashlib.sha256(page).hexdigest().encode()


def is_sealed(content: bytes) -> bool:
    found = _SEALED.fullmatch(content)
    return found is not None and sealed(found[1]) == content
