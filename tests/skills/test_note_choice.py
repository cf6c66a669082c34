import random

import pytest

from groundwire.memory.search.library import Library
from groundwire.memory.settings import MemorySettings
from groundwire.memory.upkeep.findings import anchor_findings
from groundwire.skills.brief import Brief
from groundwire.skills.grounding import Grounded, Grounding, Held
from groundwire.skills.note_choice import choose_notes, sent_with

RULE = "Bicycles board before cars."
CODE = "".join(f"DECK_{n} = {n}\n" for n in range(20))


def record(decision, context="We had to choose.", status="Accepted", title="Boarding", more=""):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Context\n\n{context}\n\n## Decision\n\n{decision}\n\n{more}"


@pytest.fixture
def adopt(repo):
    def adopt(*records, **files):
        numbered = {f"adr/{n:04}-r.md": text for n, text in enumerate(records, 1)}
        repo.write({"ferry/deck.py": CODE, **numbered, **files})
        repo.commit()
        return Library(repo.root, MemorySettings(sources=["adr"]))

    return adopt


def holding(library, path, added="", **more):
    return [each.note.id[:4] for each in choose_notes(library, edits={path: added}, **more) if each.waits]


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        (record(f"In `ferry/deck.py`: {RULE}"), True),
        (record(f"In `ferry/`: {RULE}"), False),
        (record(RULE, context="It came up in `ferry/deck.py`."), False),
        (record(f"`DECK_1` comes first. {RULE}"), False),
        (record(f"In `ferry/deck.py`: {RULE}", status="Proposed"), False),
    ],
    ids=["file", "folder", "passing mention", "symbol", "draft"],
)
def test_only_a_file_in_the_decision_holds_and_the_rest_informs(adopt, text, holds):
    (chosen,) = choose_notes(adopt(text), edits={"ferry/deck.py": "x = 1"})
    assert chosen.holds is holds and RULE in chosen.text and chosen.reason in chosen.text


def test_a_citation_in_the_file_holds(adopt):
    assert holding(adopt(record(RULE), **{"ferry/ramp.py": "# See ADR-1.\n"}), "ferry/ramp.py") == ["0001"]


@pytest.mark.parametrize(
    ("decision", "path", "added", "holds"),
    [
        ("We never use `pickle`.", "a.py", "import pickle", True),
        ("We never use `pickle`.", "a.py", "data = pickle.loads(raw)", True),
        ("We never use `pickle`.", "a.py", "x = 1  # no pickle.loads here", False),
        ("We never use `pickle`.", "a.py", "menu = ['pickle', 'soup']", False),
        ("We never use `pickle`.", "README.md", "import pickle", False),
        ("Nothing in `core/` imports `django`.", "core/a.py", "from django import db", True),
        ("Nothing in `core/` imports `django`.", "web/a.py", "from django import db", False),
        ("A table.\n\n## Rejected\n\n- Celery: one more service.", "requirements.txt", "celery==5", True),
        ("A table.\n\n## Rejected\n\n- Polling: too slow.", "a.py", "polling = False", False),
        ("A table.\n\n## Non-goals\n\n- **No Prometheus or Glances.**", "Cargo.toml", 'prometheus = "1"', True),
        ("A table.\n\n## Non-goals\n\n- Tuning Prometheus in `Cargo.toml`.", "Cargo.toml", 'prometheus = "1"', False),
        ("We ban Pillow.", "a.py", "from PIL import Image", True),
        ("Moment.js is banned.", "a.ts", "import day from 'moment'", True),
        ("Next.js is banned.", "a.ts", "import next from './next'", False),
        ("Never use `var`.", "a.js", "var x = 1", True),
        ("Never use `var`.", "a.js", "let x = '/var/log'", False),
        ("The code is never `ssh`'s 255.", "a.py", "import ssh", False),
    ],
)
def test_a_banned_name_holds_where_it_is_used_as_code(adopt, decision, path, added, holds):
    assert bool(holding(adopt(record(decision)), path, added)) is holds


def test_three_inferred_notes_hold_at_once_and_the_rest_come_later(adopt):
    library = adopt(*(record(f"`ferry/deck.py` has lane {n}.") for n in range(5)))
    first = choose_notes(library, edits={"ferry/deck.py": ""})
    rest = holding(library, "ferry/deck.py", held=[each.note.id for each in first])
    assert len(first) == 3 and len({*rest, *(each.note.id[:4] for each in first)}) == 5


def test_the_words_of_the_edit_choose_among_the_notes_on_a_file(adopt):
    others = (record(f"`ferry/deck.py` has lane {n}.", title="Lanes") for n in range(5))
    library = adopt(*others, record("`ferry/deck.py` keeps horses apart.", title="Livestock"))
    assert holding(library, "ferry/deck.py", "def stable(horses): ...")[0] == "0006"
    assert holding(library, "ferry/deck.py", task="Carry livestock")[0] == "0006"


def test_an_amendment_comes_with_its_record(adopt):
    library = adopt(record("`ferry/deck.py` boards cars first.", status="Amended by ADR-2"), record(RULE))
    old, new = choose_notes(library, edits={"ferry/deck.py": ""})
    assert "cars first" in old.text and RULE in new.text and new.waits and old.note.id in new.reason


def test_a_ban_that_did_not_fit_holds_again_and_nothing_comes_twice(adopt):
    rules = "".join(f"- Lane {n} of `ferry/deck.py` must be kept clear of {'all ' * 20}cargo.\n" for n in range(30))
    library = adopt(record(f"{rules}- We never use `pickle`."))
    (first,) = choose_notes(library, edits={"ferry/deck.py": "lane = 1"})
    seen = {"held": [first.note.id], "sent": sent_with([first], first.text)}
    assert "pickle" not in first.text and not holding(library, "ferry/deck.py", "lane = 2", **seen)
    (second,) = choose_notes(library, edits={"ferry/deck.py": "import pickle"}, **seen)
    clauses = [line for each in (first, second) for line in each.text.split("\n") if line.startswith("- ")]
    assert second.waits and "- We never use `pickle`." in clauses and len(clauses) == len(set(clauses))


def test_every_clause_comes_once_and_word_for_word_whatever_the_room(adopt):
    chance = random.Random(1)
    rules = [f"Lane {n} must stay {'wide ' * chance.randrange(40)}open." for n in range(25)]
    (chosen,) = choose_notes(adopt(record("`ferry/deck.py`:\n\n- " + "\n- ".join(rules))), edits={"ferry/deck.py": ""})
    sent, told = set(), ""
    for _ in range(60):
        text = chosen._replace(sent=sent, tokens=chance.randrange(300), matter=f"lane {chance.randrange(25)}").text
        sent, told = sent | sent_with([chosen], text), told + text
    assert [told.count(rule) for rule in rules] == [1] * 25


@pytest.mark.parametrize("committed", [True, False])
def test_a_tie_follows_renames(repo, adopt, committed):
    library = adopt(record(f"`ferry/deck.py`: {RULE}"))
    repo.git("mv", "ferry/deck.py", "ferry/hold.py")
    repo.commit()
    repo.git("mv", "ferry", "boat")
    if committed:
        repo.commit()
    assert holding(library, "boat/hold.py") == ["0001"] and not holding(library, "boat/other.py")


@pytest.mark.parametrize("told", [[], ["rm", "--cached", "ferry/deck.py"]])
def test_a_tie_follows_a_rename_that_is_not_staged(repo, adopt, told):
    library = adopt(record(f"`ferry/deck.py`: {RULE}"))
    (repo.root / "ferry/deck.py").unlink()
    repo.write({"ferry/hold.py": CODE + "MORE = 1\n", "ferry/new.py": "x = 1\n"})
    repo.git(*told or ["status"])
    before = repo.git("status", "--short")
    assert holding(library, "ferry/hold.py") == ["0001"] and not holding(library, "ferry/new.py")
    assert repo.git("status", "--short") == before


def test_a_new_file_is_informed_of_what_the_commits_in_its_folder_cite(repo, adopt):
    library = adopt(record(RULE))
    for n in range(3):
        assert not choose_notes(library, edits={"ferry/new/gate.py": "x = 1"})
        repo.write({f"ferry/ramp{n}.py": CODE})
        repo.git("add", "ferry")
        repo.git("commit", "-m", "Add a ramp, as ADR-1 asks")
    (chosen,) = choose_notes(library, edits={"ferry/new/gate.py": "x = 1"})
    assert (chosen.holds, chosen.reason) == (False, "3 commits in ferry/ cite it")
    assert not choose_notes(library, edits={"ferryman/gate.py": "x = 1"})


def test_a_review_among_the_records_can_be_found_and_binds_nobody(adopt):
    review = "# Design review: the deck\n\n## Findings\n\n`ferry/deck.py` must never use `pickle`.\n"
    library = adopt(review, record(f"`ferry/deck.py`: {RULE}", title="Code review: two people", more="## Findings\n"))
    assert [each.note.id for each in choose_notes(library, edits={"ferry/deck.py": "import pickle"})] == ["0002-r"]
    assert library.search("design review deck")[0].note.id == "0001-r"


def test_a_folders_anchor_follows_the_folder_but_not_a_file_that_leaves_it(repo, adopt):
    files = {"ferry/cafe.py": "SOUP = 1\n", "ferry/ramp.py": "SLOPE = 2\n"}
    library = adopt("---\nanchors: ['file:ferry/**']\n---\n" + record(RULE), **files)
    repo.git("mv", "ferry/cafe.py", "cafe.py")
    assert not holding(library, "cafe.py")
    repo.commit()
    repo.git("mv", "ferry", "boat")
    assert holding(library, "boat/new.py") == ["0001"] and not holding(library, "cafe.py")


def test_a_tie_follows_a_symbol_once_it_has_moved(repo, adopt):
    anchored = "---\nanchors: ['symbol:ferry/deck.py::DECK_1']\n---\n" + record(RULE)
    library = adopt(anchored, **{"ferry/lanes.py": "DECK_1 = 1\n"})
    assert not holding(library, "ferry/lanes.py")
    repo.write({"ferry/deck.py": "from ferry.lanes import DECK_1\n"})
    assert holding(library, "ferry/lanes.py") == ["0001"]


def test_the_doctor_names_a_deleted_file_but_no_example_or_renamed_one(repo, adopt):
    text = record("`ferry/deck.py`, `ferry/cafe.py` and `ferry/example.py` are locked.")
    library = adopt(text, **{"ferry/cafe.py": "SOUP = 1\n"})
    repo.git("mv", "ferry/deck.py", "ferry/hold.py")
    repo.git("rm", "ferry/cafe.py")
    repo.commit()
    (finding,) = anchor_findings(library, list(library.notes()))
    assert "ferry/cafe.py, which was deleted" in finding.message


def test_the_scout_gets_titles_and_the_worker_gets_what_it_chose(adopt):
    library = adopt(record(RULE))
    scout, worker = (Grounding(library, Grounded(), lambda *_: None) for _ in range(2))
    assert "0001-r: Boarding" in (listed := scout.enter(Brief(title="Tidy"), [], with_titles=True))
    assert RULE not in listed and RULE in worker.enter(Brief(title="Tidy", mapped_notes=("0001-r",)), [])


def test_the_track_holds_by_what_is_written(adopt):
    grounding = Grounding(adopt(record("We never use `pickle`.")), Grounded(), lambda *_: None)
    grounding.hold({"a.py": "import pickle"})
    with pytest.raises(Held, match="the edit writes `pickle`, which it bans"):
        grounding.require_clear("")
