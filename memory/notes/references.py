"""Match the many ways of naming a note: by id, alias, title, file name, path or record number."""

import re
import unicodedata
from collections.abc import Iterable

from groundwire.memory.notes.note import Note

CITATION = r"\b(?:ADR|adr)[-_ #]{0,2}\d{1,5}\b"

_NUMBER = re.compile(r"(?:adr-?)?(\d{1,5})")
_NUMBERED_FILE = re.compile(r"(?!\d{4}-\d\d-\d\d)(?:adr-?)?(\d{1,5})(?:-|$)")
_SEPARATORS = re.compile(r"[^\w/+#]+|_")


def name_key(name: str) -> str:
    """`name` without case, spacing or punctuation, so that two spellings of one name are equal."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("ё", "е")
    return "-".join(_SEPARATORS.sub(" ", folded).split()) or folded.strip()


def reference_keys(reference: str) -> list[str]:
    """The keys to look `reference` up by, the most exact first. Brackets, `#heading` and `|label` are ignored."""
    whole = reference.strip().removeprefix("[[").removesuffix("]]").removeprefix("memory://").partition("|")[0]
    keys = [name_key(name.strip().removesuffix(".md")) for name in (whole, whole.partition("#")[0])]
    if number := _NUMBER.fullmatch(keys[-1]):
        keys.append(f"adr-{int(number[1])}")
    return [key for key in dict.fromkeys(keys) if key]


def note_keys(note: Note) -> list[str]:
    """The keys that name `note`, the strongest first. When notes share a key, the one that has it earliest wins."""
    path = note.path.removesuffix(".md")
    stem = path.rpartition("/")[2]
    keys = [name_key(name) for name in (note.id, path, path.removeprefix(".memory/"), stem, *note.aliases, note.title)]
    is_record = note.origin == "adopted" or keys[3].startswith(("adr", "0"))
    if number := _NUMBER.fullmatch(keys[0]) or (is_record and _NUMBERED_FILE.match(keys[3])):
        keys.append(f"adr-{int(number[1])}")
    return list(dict.fromkeys(keys))


def wikilink(note: Note) -> str:
    """A link by file name, which is what Obsidian follows, labelled with the title."""
    label = re.sub(r"[\[\]|]", "", note.title)
    return f"[[{note.path.rpartition('/')[2].removesuffix('.md')}|{label}]]"


class Resolver:
    """Resolves references among notes that are held in memory."""

    def __init__(self, notes: Iterable[Note]) -> None:
        self._named: dict[str, list[tuple[int, Note]]] = {}
        for note in notes:
            for strength, key in enumerate(note_keys(note)):
                self._named.setdefault(key, []).append((min(strength, 1), note))

    def resolve(self, reference: str, near: str = "") -> Note | None:
        """An id wins, then a note in the folder of the path `near`, then an active note."""
        folder = near.rpartition("/")[0]

        def rank(entry: tuple[int, Note]) -> tuple[int, bool, bool, bool]:
            strength, note = entry
            return strength, note.path.rpartition("/")[0] != folder, note.retired, note.status == "draft"

        found = next((self._named[key] for key in reference_keys(reference) if key in self._named), None)
        return min(found, key=rank)[1] if found else None
