"""Find the forbidden patterns that a change brings in."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from groundwire.foundation.globs import Globs
from groundwire.verdicts.evidence import Invariant, Violation


def covered(invariant: Invariant, paths: Iterable[str]) -> list[str]:
    """A check that names no files covers them all, except the notes, which have to spell the pattern out."""
    globs = Globs(invariant.paths or ("*", "!/.memory/"))
    return [path for path in globs.filter(paths) if path != invariant.note_path]


def new_violations(invariant: Invariant, before: Mapping[str, str], after: Mapping[str, str]) -> list[Violation]:
    """The matches in `after` that `before` lacks. Both map the changed files that it covers to their text.

    An old match stays old when its line moves, to another file too, or is edited in a file that gains no match.
    """
    old, new = list(_matches(invariant, before)), list(_matches(invariant, after))
    unclaimed = Counter(match.text for match in old)
    staying = Counter((match.path, match.text) for match in old)
    fresh = []
    for match in sorted(new, key=lambda match: (match.path, match.text) not in staying):
        if unclaimed[match.text]:
            unclaimed[match.text] -= 1
        else:
            fresh.append(match)
    edited = Counter(match.path for match in old if unclaimed[match.text] > 0)
    gained = Counter(match.path for match in fresh)
    return sorted((match for match in fresh if gained[match.path] > edited[match.path]), key=lambda m: (m.path, m.line))


def _matches(invariant: Invariant, texts: Mapping[str, str]) -> Iterator[Violation]:
    pattern = re.compile(invariant.forbid, re.MULTILINE)
    for path, text in texts.items():
        line, position = 1, 0
        for match in pattern.finditer(text):
            line, position = line + text.count("\n", position, match.start()), match.start()
            start = max(text.rfind("\n", max(position - 200, 0), position) + 1, position - 200)
            yield Violation(invariant, path, line, text[start : position + 200].partition("\n")[0].strip())
