"""The wide search: memory and specs, for every file, symbol, entity, citation and sentence in play."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from groundwire.base.display import shorten
from groundwire.memory.notes.note import Note
from groundwire.memory.search.library import Library
from groundwire.memory.search.terms import small_talk, terms
from groundwire.modes.shifts.horizontal import horizontal_shift
from groundwire.orchestrator.reflection.clashes import sentences
from groundwire.skills.rules import RULES_FILE

MAX_SENTENCES = 60
"""Sentences that `mem-explore` searches singly, starting with the latest proposal."""
MAX_UNCOVERED_SENTENCES = 6

_HITS = 8
_TERMS_IN_A_TOPIC = 2


class Sweep(NamedTuple):
    """`notes` are of any status, the most often found first. `pinned` holds the paths of those that must be shown."""

    notes: list[Note]
    pinned: set[str]
    files: list[str]
    uncovered: list[str]


class _Lookup(NamedTuple):
    """`gap` is what to report if nothing current is found."""

    notes: list[Note]
    gap: str = ""


def sweep(library: Library, proposals: Sequence[str], project_files: Sequence[str]) -> Sweep:
    entities = library.entities()
    shifts = [horizontal_shift(text, (), files=project_files, entities=entities) for text in reversed(proposals)]
    files = _distinct(path for shift in shifts if shift for path in shift.files)
    symbols = _distinct(name for shift in shifts if shift for name in shift.symbols)
    citations = _distinct(name for shift in shifts if shift for name in shift.notes)
    about = _distinct(id for shift in shifts if shift for name in shift.entities for id in entities[name])
    cited = [_Lookup(_named(library, [name]), f"`{name}` is cited, and is no current note") for name in citations]
    named = [
        *cited,
        _Lookup(_named(library, about)),
        *(_Lookup(_search(library, anchor=f"file:{path}"), f"The file `{path}`") for path in files),
        *(_Lookup(_about_symbol(library, name), f"The symbol `{name}`") for name in symbols),
    ]
    topics = list(_by_sentence(library, proposals))
    whole = [_Lookup(_search(library, text)) for text in proposals]
    governing = [note for path in files for note in library.governing(path) if note.critical]
    pinned = [*governing, *(note for lookup in cited for note in lookup.notes)]
    notes = _ranked([_Lookup(pinned), *named, *whole, *topics])
    successors = _named(library, _distinct(id for note in notes for id in note.superseded_by))
    notes = list({note.path: note for note in (*notes, *successors)}.values())
    uncovered = _gaps(named) + _gaps(topics)[:MAX_UNCOVERED_SENTENCES]
    return Sweep(notes, {note.path for note in pinned}, files, uncovered)


def _by_sentence(library: Library, proposals: Sequence[str]) -> Iterator[_Lookup]:
    """A long proposal hides its minor subjects from one search. The latest proposals come first."""
    recent = _distinct(sentence for text in reversed(proposals) for sentence in sentences(text))
    for sentence in recent[:MAX_SENTENCES]:
        is_topic = len(set(terms(sentence)) - small_talk()) >= _TERMS_IN_A_TOPIC
        quoted = shorten(sentence, 140).replace("[[", "").replace("]]", "")
        yield _Lookup(_search(library, sentence), f'"{quoted}"' if is_topic else "")


def _about_symbol(library: Library, name: str) -> list[Note]:
    return _search(library, anchor=f"symbol:{name}") or _search(library, anchor=f"env:{name}") or _search(library, name)


def _search(library: Library, query: str = "", anchor: str = "") -> list[Note]:
    if not anchor and not set(terms(query)) - small_talk():
        return []
    hits = library.search(query, anchors=[anchor] if anchor else (), limit=_HITS, include_all=True)
    return [hit.note for hit in hits if _is_knowledge(hit.note)]


def _is_knowledge(note: Note) -> bool:
    """The rules are reported whole, apart from the notes."""
    return note.type not in ("task", "index") and note.path.casefold() != RULES_FILE.casefold()


def _named(library: Library, references: Iterable[str]) -> list[Note]:
    return [note for reference in references if (note := library.get(reference))]


def _ranked(lookups: Sequence[_Lookup]) -> list[Note]:
    """Scores of different searches do not compare, so places are added up instead."""
    votes: Counter[str] = Counter()
    notes = {}
    for lookup in lookups:
        for place, note in enumerate(lookup.notes):
            votes[note.path] += max(_HITS - place, 1)
            notes[note.path] = note
    return [notes[path] for path, _ in votes.most_common()]


def _gaps(lookups: Sequence[_Lookup]) -> list[str]:
    return [lookup.gap for lookup in lookups if lookup.gap and all(note.retired for note in lookup.notes)]


def _distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
