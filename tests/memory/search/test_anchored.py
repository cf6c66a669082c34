import pytest

from tests.memory.search.vaults import note


@pytest.mark.parametrize(
    ("anchor", "inside", "outside"),
    [
        ("file:booking/seats.py", "booking/seats.py", "old/booking/seats.py"),
        ("file:./booking/", "booking/deep/new.py", "bookings/new.py"),
        ("file:booking/**/*.py", "booking/a/b.py", "booking/a/b.ts"),
        ("file:*.sql", "db/init.sql", "db/init.py"),
        ("file:web/[id]/page.tsx", "web/[id]/page.tsx", "web/x/page.tsx"),
        ("file:Dockerfile", "kiosk/Dockerfile", "kiosk/Makefile"),
        ("symbol:booking/seats.py::Seat.hold", "booking/seats.py", "booking/fares.py"),
        ("symbol:booking/seats.py:hold", "booking/seats.py", "booking/fares.py"),
        ("symbol:booking/seats.py#Seat", "booking/seats.py", "booking/fares.py"),
        ("symbol:booking/seats.py", "booking/seats.py", "booking/fares.py"),
        ("file:booking/seats.py::Seat", "booking/seats.py", "booking/fares.py"),
        ("file:booking/seats.py:40-52", "booking/seats.py", "booking/fares.py"),
        ("file:booking/seats.py#L40", "booking/seats.py", "booking/fares.py"),
    ],
)
def test_a_declared_anchor_governs_its_files_alone(shelf, anchor, inside, outside):
    shelf.put({"n": note("Entry", anchors=f"['{anchor}']")})
    assert shelf.governing(inside) == shelf.governing(str(shelf.root / inside)) == ["n"]
    assert shelf.search(anchors=[f"file:{inside}"]) == ["n"]
    assert shelf.governing(outside) == []


def test_a_record_governs_the_paths_and_symbols_that_its_text_names(shelf):
    shelf.put(
        {
            "adr/0001-a.md": "# Holds\n\nOnly `booking/seats.py` and jobs/nightly/ write. SeatTimer releases them.\n",
            "timer.py": "class SeatTimer: ...\n",
            "user.py": "from timer import SeatTimer\n\nSeatTimer()\n",
        }
    )
    held = [path for path in ("booking/seats.py", "jobs/nightly/x.sh", "timer.py", "user.py") if shelf.governing(path)]
    assert held == ["booking/seats.py", "jobs/nightly/x.sh", "timer.py"]


def test_a_bare_file_name_governs_only_where_it_can_mean_one_file(shelf, repo):
    repo.commit(dict.fromkeys(["booking/seats.py", "booking/index.ts", "web/index.ts"], ""))
    shelf.put({"adr/0001-a.md": "# Holds\n\nSee `seats.py` and `index.ts`.\n"})
    assert (shelf.governing("booking/seats.py"), shelf.governing("web/index.ts")) == (["0001-a"], [])


def test_a_folder_that_many_records_name_is_governed_by_none(shelf):
    shelf.put({f"adr/{n}.md": "# Entry\n\nIt lives in `src/`.\n" for n in range(6)})
    assert shelf.governing("src/app.py") == []


def test_drafts_that_name_a_folder_do_not_lift_the_hold_of_an_active_note(shelf):
    shelf.put({f"d{n}": note("Guess", "Mind `jobs/nightly/`.", status="draft") for n in range(6)})
    shelf.put({"adr/1.md": "# Entry\n\nOnly `jobs/nightly/` writes.\n"})
    assert shelf.governing("jobs/nightly/run.py") == ["1"]


def test_a_critical_note_governs_its_folder_however_many_plain_notes_name_it(shelf):
    shelf.put({f"adr/{n}.md": "# Entry\n\nIt lives in `src/`.\n" for n in range(6)})
    shelf.put({"pure": "# Entry\n\n## Invariants\n\n- Nothing in `src/` prints.\n"})
    assert shelf.governing("src/app.py") == ["pure"]


def test_drafts_proposals_specs_and_tasks_govern_nothing(shelf):
    text = "Mind `booking/seats.py`."
    shelf.put({"d": note("D", text, status="draft"), "adr/1.md": note("P", text, status="proposed")})
    shelf.put({"specs/s.md": text, ".memory/tasks/t.md": text})
    assert shelf.governing("booking/seats.py") == []
    assert sorted(shelf.recall(files=["booking/seats.py"])) == ["1", "d", "s"]


def test_a_symbol_has_the_notes_of_its_class_and_file_but_not_of_its_neighbours(shelf):
    anchors = {"own": "symbol:a/b.py::Seat.hold", "cls": "symbol:a/b.py::Seat", "file": "file:a/b.py"}
    anchors |= {"neighbour": "symbol:a/b.py::fare", "namesake": "symbol:a/c.py::Seat.hold"}
    shelf.put({name: note("Entry", anchors=f"['{anchor}']") for name, anchor in anchors.items()})
    assert shelf.search(anchors=["symbol:a/b.py::Seat.hold"]) == ["own", "cls", "file"]
    assert shelf.search(anchors=["symbol:hold"]) == ["namesake", "own"]
    assert len(shelf.search(anchors=["file:a/"])) == len(shelf.search(anchors=["file:**/*.py"])) == 5


def test_entities_and_environments_are_found_in_any_case(shelf):
    shelf.put({"n": note("Entry", anchors="['entity:Voyage', 'env:staging']")})
    shelf.put({"e": note("Berth", type="entity", aliases="[Cabin]")})
    assert shelf.search(anchors=["entity:voyage"]) == shelf.search(anchors=["env:Staging"]) == ["n"]
    assert shelf.search(anchors=["entity:cabin"]) == ["e"]
    assert shelf.library.entities() == {"Berth": ("e",), "Cabin": ("e",), "Voyage": ("n",)}


@pytest.mark.parametrize("entity", ["CabinBooking", "cabin booking"])
def test_a_note_on_an_entity_informs_on_the_file_that_defines_it(shelf, entity):
    shelf.put({"n": note("Entry", anchors=f"['entity:{entity}']"), "user.py": "from model import CabinBooking\n"})
    shelf.put({"model.py": "class CabinBooking:\n    pass\n"})
    assert shelf.recall(files=["model.py"]) == ["n"]
    assert shelf.governing("model.py") == shelf.recall(files=["user.py"]) == []


def test_a_comment_that_cites_a_record_informs_and_holds_nothing(shelf):
    shelf.put({"adr/0012-tides.md": "# Tides\n", "port.go": "// Rounded down, see ADR-12.\n", "x.py": "adr_12 = 1\n"})
    assert shelf.library.recall(files=["port.go"])[0].reasons == ("a comment in port.go cites it",)
    assert shelf.governing("port.go") == shelf.recall(files=["x.py"]) == []


def test_history_informs_follows_the_branch_and_holds_nothing(shelf, repo):
    first = repo.commit({"adr/0001-tides.md": "# Tides\n", "all.py": ""})
    assert shelf.recall(files=["all.py"]) == []
    repo.commit({"adr/0002-fuel.md": "# Fuel\n", "fuel.py": ""}, "Track bunkers")
    repo.commit({"port.py": ""}, "Round down\n\nAs ADR 1 says.")
    assert (shelf.recall(files=["fuel.py"]), shelf.recall(files=["port.py"])) == (["0002-fuel"], ["0001-tides"])
    assert shelf.governing("port.py") == []
    repo.git("reset", "--hard", first)
    assert shelf.recall(files=["port.py"]) == []


def test_inferred_anchors_name_their_source_and_only_files_that_exist(shelf, repo):
    record = "# Tides\n\nIn `tides.py`, and once in `gone/old.py`.\n"
    repo.commit({"adr/0001-tides.md": record, "sea/tides.py": "", "port.js": "/* ADR-0001 */"})
    repo.commit({"dock.py": ""}, "Follow ADR-1")
    library = shelf.library
    assert library.inferred_anchors(library.get("ADR-1")) == {
        "file:sea/tides.py": "text",
        "file:port.js": "comment",
        "file:dock.py": "history",
    }


def test_what_a_person_adds_to_a_record_takes_effect_and_can_be_taken_back(shelf):
    overlay = ".memory/overlays/adr/0001-a.md"
    shelf.put({"adr/0001-a.md": "# Holds\n"}).library.refresh()
    shelf.put({overlay: "---\nanchors: ['file:seats.py']\n---\n"})
    assert (shelf.governing("seats.py"), shelf.library.count()) == (["0001-a"], 1)
    (shelf.root / overlay).unlink()
    assert shelf.governing("seats.py") == []
