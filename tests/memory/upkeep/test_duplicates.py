import random
from itertools import product

from groundwire.memory.upkeep.duplicates import find_duplicates
from tests.support.notes import Memory, note_text

WORDS = ["".join(letters) for letters in product("bdfgklm", "aiou", "nprtvz", "aiou", "bkm")]


def test_copies_with_a_few_words_changed_are_found_and_half_copies_are_not(tmp_path):
    chance, files, expected = random.Random(0), {}, set()
    for number, size in enumerate([6, 15, 30, 60, 200, 600] * 5):
        words = chance.sample(WORDS, size)
        for name, changed in {"a-first": 0, "b-copy": size // 15, "c-half": size // 2}.items():
            text = chance.sample(words, size - changed) + chance.sample(WORDS, changed)
            title = " ".join(chance.sample(WORDS, 3))
            files[f".memory/notes/{name}-{number}.md"] = note_text(f"# {title}\n\n{' '.join(text)}.")
        expected.add((f"a-first-{number}", f"b-copy-{number}"))
    library = Memory(tmp_path, files).library
    found = find_duplicates(list(library.notes()), library.terms())
    assert {(each.canonical.id, each.copy.id) for each in found} == expected


def test_nearly_all_copies_are_found_where_notes_share_their_common_words(tmp_path):
    chance, files, weights = random.Random(0), {}, [1 / rank for rank in range(1, len(WORDS) + 1)]
    for number in range(200):
        words = chance.choices(WORDS, weights, k=200)
        for name, text in {"first": words, "second": words[14:] + chance.sample(WORDS, 14)}.items():
            title = " ".join(chance.sample(WORDS, 3))
            files[f".memory/notes/{name}-{number}.md"] = note_text(f"# {title}\n\n{' '.join(text)}.")
    library = Memory(tmp_path, files).library
    assert len(list(find_duplicates(list(library.notes()), library.terms()))) >= 190
