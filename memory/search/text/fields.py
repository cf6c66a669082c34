"""The three views of a note that are indexed, from the most telling to the fullest."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from groundwire.memory.anchors.anchor import Anchor, is_glob
from groundwire.memory.notes.markdown import without_comments
from groundwire.memory.notes.note import Note
from groundwire.memory.search.terms import term_string, terms

_GIST_TERMS = 60
_GIST_CHARACTERS = 15 * _GIST_TERMS
_SETS_THE_SCENE = re.compile(r"context|problem|abstract|summary|motivation|контекст|проблем|背景|问题", re.I)


class Fields(NamedTuple):
    """`head` names the subject, `gist` adds how each key part opens, and `body` is all. A space follows each term."""

    head: str
    gist: str
    body: str


def fields_of(note: Note, anchors: Sequence[Anchor]) -> Fields:
    """`anchors` are the declared ones, whose names say what the note is about."""
    hook = note.hook
    title = terms(note.title)
    names = terms(f"{note.id} {_stem(note.path)}")
    labels = [*note.aliases, *note.tags, hook.challenge, hook.technique, *hook.kinds, *(a.name for a in anchors)]
    subject = title + [term for term in dict.fromkeys(names) if term not in title] + terms(" ".join(labels))
    head = "".join(f"{term} " for term in subject)
    parts = dict.fromkeys((_opening(note), note.decision, note.rejected, note.invariants, note.pitfalls))
    gist = "".join(_first_terms(part) for part in parts if part)
    files = [_stem(anchor.path) for anchor in anchors if not is_glob(anchor.path)]
    body = term_string(" ".join([without_comments(note.body), note.task.next_action if note.task else "", *files]))
    return Fields(head, head + gist, head + body)


def _first_terms(text: str) -> str:
    found = term_string(text[:_GIST_CHARACTERS])
    return found.removesuffix(found.split(" ", _GIST_TERMS)[-1])


def _opening(note: Note) -> str:
    """The statement of the problem, or failing that the start of the text."""
    scene = (s.text for s in note.sections if s.level > 1 and _SETS_THE_SCENE.search(s.heading))
    return without_comments("\n".join(scene)).strip() or without_comments(note.body)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
