"""The text that a reader of a note sees."""

import re

_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)


def without_comments(text: str) -> str:
    """Templates leave their prompts in comments, which say nothing about the note."""
    return _COMMENT.sub("", text) if "<!--" in text else text
