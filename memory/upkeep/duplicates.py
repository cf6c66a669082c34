"""Find notes that say the same, without comparing every pair."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, combinations
from typing import NamedTuple
from zlib import crc32

from groundwire.memory.notes.layout import is_personal
from groundwire.memory.notes.note import Note
from groundwire.memory.search.terms import term_string
from groundwire.memory.writing.canonical import NEAR_DUPLICATE, SELF_CONTAINED_WORDS, are_siblings, task_name
from groundwire.memory.writing.statements import rough_vocabulary, stems

_SAMPLED_TERMS = 32
_RARE_TERMS = 6
_COMPARISONS = 10


class Duplicate(NamedTuple):
    canonical: Note
    copy: Note
    same_title: bool


def find_duplicates(notes: Sequence[Note], terms: Mapping[str, str]) -> Iterator[Duplicate]:
    """Each note of the vault that repeats the title, or nearly all the words, of a note with a better claim.

    `terms` are the index's, by path. A sample of them finds the few pairs whose words are then compared in full.
    """
    ranked = sorted(filter(_is_comparable, notes), key=_claim)
    samples = [_sample(note, terms.get(note.path, "")) for note in ranked]
    counts = {term: count for term, count in Counter(chain.from_iterable(samples)).items() if count > 1}
    words_of = cache(lambda place: rough_vocabulary(" ".join(section.text for section in ranked[place].sections)))
    titled: dict[tuple[bool, tuple[str, ...]], Note] = {}
    holders: dict[tuple[int, ...], list[int]] = {}
    for place, (note, sample) in enumerate(zip(ranked, samples, strict=True)):
        # Two texts that share most of their words nearly always share two of their rarest.
        rare = sorted(filter(counts.get, sample), key=counts.__getitem__)[:_RARE_TERMS]
        pairs = list(combinations(sorted(rare), min(len(rare), 2)))
        namesake = titled.setdefault(
            (True, (task_name(note.title),)) if note.task else (False, stems(note.title)), note
        )
        near = dict.fromkeys(other for pair in pairs if pair in holders for other in holders[pair][:_COMPARISONS])
        likely = (other for other in near if 3 * len(set(sample).intersection(samples[other])) >= len(sample))
        alike = (ranked[other] for other in likely if _share_most(words_of(place), words_of(other)))
        twin = next((other for other in alike if not _are_distinct(note, other, words_of(place))), None)
        if note.origin == "vault" and namesake is not note:
            yield Duplicate(namesake, note, True)
        elif note.origin == "vault" and twin:
            yield Duplicate(twin, note, False)
        else:
            for pair in pairs:
                holders.setdefault(pair, []).append(place)


def _sample(note: Note, terms: str) -> Sequence[int]:
    """The smallest hashes, so that like texts have like samples. A copy's own title would pass for its rarest words."""
    if note.sections and note.sections[0].level == 1:
        terms = terms.removeprefix(term_string(note.sections[0].heading))
    hashes = set(map(crc32, terms.encode().split()))
    ceiling = (2 * _SAMPLED_TERMS << 32) // (len(hashes) or 1)  # Sorting the rest would take as long as hashing.
    return array("L", sorted([each for each in hashes if each < ceiling])[:_SAMPLED_TERMS])


def _is_comparable(note: Note) -> bool:
    finished = note.task is not None and note.task.state in ("done", "cancelled")
    proposal = note.status == "draft" and (note.merge_into or note.supersedes)
    return not (note.retired or finished or proposal or note.origin == "spec" or note.type == "index")


def _claim(note: Note) -> tuple[bool, bool, bool, bool, bool, str, str]:
    """The note that stays is shared, active, outside the vault, guarded and confirmed; else the oldest."""
    return (
        is_personal(note.path),
        note.status != "active",
        note.origin == "vault",
        not note.checks,
        note.verification != "confirmed",
        note.created_at,
        note.path,
    )


def _share_most(own: set[str], theirs: set[str]) -> bool:
    return len(own) >= SELF_CONTAINED_WORDS and len(own & theirs) >= NEAR_DUPLICATE * len(own | theirs)


def _are_distinct(note: Note, other: Note, said: set[str]) -> bool:
    return bool(note.task or other.task) or are_siblings(note.title, other.title, said)
