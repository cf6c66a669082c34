"""Checks that can be run, but would miss what their author plainly meant.

The gate runs them as they stand, so that neither an old note nor a new file's name blocks it, and calls their
notes `unchecked`.
"""

import re
from collections.abc import Collection

from groundwire.verdicts.comparison.forbidden import covered
from groundwire.verdicts.evidence import Invariant
from groundwire.verdicts.languages.modules import LIBRARY, missed_own_modules
from groundwire.verdicts.languages.patterns import imported_by
from groundwire.verdicts.languages.syntax import GRAMMARS, grammar_of

_READ_FOR_IMPORTS = ("a.py", "a.js", "a.ts", "a.tsx", "a.go", "a.rs", "a.java", "a.kt")
_RAW_STRING = re.compile(r"""r("{3}|'{3}|["'])((?:(?!\1).)*[A-Za-z]{2}(?:(?!\1).)*)\1""")
# The flags are few, since `/assets/img` is a path.
_BETWEEN_SLASHES = re.compile(r"/((?:\\.|[^\\/])+)/(g?i?m?s?|ig|mi)")
_NOT_A_PATH = re.compile(r"^\^|(?<!\\)\$$|^\\b|\\b$|\\\(")
# A group or a class that serves no purpose in a regular expression, and reads as a call or a subscript.
_CODE = re.compile(
    r"""(?<=\w)(?<!\\\w)(?:\((?:[\w .,'"=:/-]|\\\.)+\)(?![\w?*+{:\]])|\[(?:(["'])\w[\w .-]+\1|\d)\](?![?*+{]))"""
)
_OPERATOR = re.compile(r"[\\|?*+^${]|\[[^\]]*\w-\w")


def why_misspelt(check: Invariant, paths: Collection[str]) -> str:
    """What the check would miss, and the spelling to use. Empty if nothing is plainly wrong."""
    if check.forbid:
        return _regex_mistake(check.forbid)
    if check.pattern:
        return _as_import(check.pattern, covered(check, paths))
    module = check.never_import
    if module and (own := missed_own_modules(module, covered(check, paths), paths)):
        names = " or ".join(f"`{name}`" for name in own[:3])
        return (
            f"`{module}` does not match the project's own module of that name. "
            f"Write {names} for it, or `{LIBRARY}{module}` if you mean a library."
        )
    return ""


def _as_import(pattern: str, files: list[str]) -> str:
    grammars = set(filter(None, map(grammar_of, files))) or GRAMMARS
    for path in _READ_FOR_IMPORTS:
        if grammar_of(path) in grammars and (module := imported_by(pattern, path)):
            return (
                f"the pattern `{pattern}` would miss the other ways to write this import. Use `never_import: {module}`."
            )
    return ""


def _regex_mistake(text: str) -> str:
    if raw := _RAW_STRING.fullmatch(text):
        return f"`{text}` looks for the `r` and the quotes too. Write `{raw[2]}`."
    if (slashed := _BETWEEN_SLASHES.fullmatch(text)) and (slashed[2] or _NOT_A_PATH.search(slashed[1])):
        meant = "".join(f"(?{flag})" for flag in "is" if flag in slashed[2]) + slashed[1]
        return f"`{text}` looks for the slashes too. Write `{meant}`, or `[/]{text[1:]}` if you mean a path."
    if meant := _as_code(text):
        return f"`{text}` does not match that code, since its brackets are not escaped. Write `{meant}`."
    return ""


def _as_code(text: str) -> str:
    if re.search(r"\\\d", text):  # A group that is referred to has a purpose.
        return ""
    if _OPERATOR.search(text):
        return _CODE.sub(lambda found: f"\\{found[0][:-1]}\\{found[0][-1]}", text) if _CODE.search(text) else ""
    is_code = _CODE.search(text) or re.search(r"\w\(\)", text)
    return re.sub(r"[.()\[\]]", r"\\\g<0>", text) if is_code and not re.search(text, text) else ""
