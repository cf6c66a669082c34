"""References to notes in code comments and commit messages."""

import re

_CITATION = re.compile(
    r"\[\[(?P<link>[^\W\d][^\[\]\n]{0,200})\]\]"
    r"|\b(?P<number>(?i:adr)[-_ #/]{0,2}\d{1,6})\b"
    r"|(?<![\w./-])(?P<file>[\w./-]{1,200}\.md)\b"
)
_COMMENT = re.compile(r'(?s:""".*?(?:"""|\Z)|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))|(?:#|//|--|;;).*')


def citations(text: str) -> list[str]:
    """Each `[[id]]`, `ADR-7` and Markdown file that a text cites, once."""
    found = (match["link"] or match["file"] or match["number"].replace("/", "-") for match in _CITATION.finditer(text))
    return list(dict.fromkeys(re.sub(r"^(?:\.{0,2}/)+| ?#(?=\d+$)", "", reference) for reference in found))


def citations_in_comments(code: str) -> list[str]:
    return citations("\n".join(_COMMENT.findall(code)))
