"""Personal data that has a shape. A name or a street has none, which is one reason why dreams are drafts."""

import re

PLACEHOLDER = "[personal-data]"

_SHAPES = re.compile(
    r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?!example\.(?:com|org|net)\b)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}\b"  # email
    r"|(?<![\w+])\+\d(?:[ ()-]{0,2}\d){8,14}\b|(?<![\w-])(?:\(\d{3}\) ?|\d{3}-)\d{3}-\d{4}(?![\w-])"  # telephone
    r"|(?<![\w-])\d{4}(?:[ -]\d{4}){3}(?![\w-])|(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])"  # card, social security
    r"|\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4})(?: ?\d{4}){2,6}(?: ?\d{1,3})?\b"  # bank account
    r"|(?:(?<![\w.])/(?:home|Users)/|\b[A-Z]:\\Users\\)[\w.-]+"  # a home folder bears its owner's name
)


def without_personal_data(text: str) -> str:
    return _SHAPES.sub(PLACEHOLDER, text)
