import pytest

from tests.memory.search.vaults import note


@pytest.mark.parametrize("reference", ["tides", "[[Tides#Spring|label]]", "high  WATER", "ebb", "0004-sea.md", "ADR-4"])
def test_a_note_is_known_by_any_of_its_names(shelf, reference):
    shelf.put({"adr/0004-sea.md": note("High water", id="tides", aliases="[Ebb]"), "other": note("Other")})
    assert shelf.library.get(reference).id == "tides"


def test_an_unknown_name_gives_none_and_a_shared_title_the_active_note(shelf):
    library = shelf.put({"a": note("Tides", status="draft"), "b": note("Tides")}).library
    assert (library.get("nowhere"), library.get("Tides").id) == (None, "b")
    assert [found.id for found in library.all_named("Tides")] == ["b", "a"]


def test_notes_that_share_an_id_are_both_found_and_reported(shelf):
    shelf.put({"a": note("Tides", id="same"), "b": note("Fuel", id="same")})
    assert shelf.search("tides") == shelf.search("fuel") == ["same"]
    (problem,) = shelf.library.problems
    assert (problem.path, ".memory/notes/a.md" in problem.message) == (".memory/notes/b.md", True)


def test_specs_that_share_a_file_name_go_by_their_paths(shelf):
    shelf.put({"specs/pets/spec.md": "# Pets\n", "specs/cars/spec.md": "# Cars\n"})
    assert shelf.search("pets") == ["specs/pets/spec"]
    assert (shelf.library.get("specs/pets/spec").title, shelf.library.problems) == ("Pets", [])
    (shelf.root / "specs/cars/spec.md").unlink()
    assert shelf.search("pets") == ["spec"]


def test_notes_are_listed_paged_and_counted(shelf, monkeypatch):
    monkeypatch.setattr("groundwire.memory.search.library._BATCH", 2)
    library = shelf.put({f"n{n}": note("Entry", status=("active", "draft")[n % 2]) for n in range(5)}).library
    assert [found.id for found in library.notes()] == ["n0", "n1", "n2", "n3", "n4"]
    assert [found.id for found in library.browse(1, 1, statuses=["active"])] == ["n2"]
    assert (library.count(), library.count(statuses=["draft"])) == (5, 2)


def test_backlinks_come_from_links_and_mentions(shelf):
    shelf.put(
        {"t": note("Tides"), "a": note("A", "[[Tides]]", depends_on="t"), "b": note("B", "[[t]]"), "c": note("C")}
    )
    assert sorted(found.id for found in shelf.library.backlinks("t")) == ["a", "b"]


def test_only_active_notes_with_invariants_or_checks_are_critical(shelf):
    rule = "## Invariants\n\n- Hold fast."
    shelf.put({"i": note("I", rule), "c": note("C", checks="[{run: make}]"), "d": note("D", rule, status="draft")})
    assert [found.id for found in shelf.put({"p": note("P")}).library.critical()] == ["c", "i"]


def test_notes_can_be_browsed_newest_first(shelf):
    shelf.put({f"n{year}": note("Entry", updated_at=f"{year}-01-01") for year in (2020, 2021, 2022)})
    assert [found.id for found in shelf.library.browse(1, 2, newest=True)] == ["n2021", "n2020"]
