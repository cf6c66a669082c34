import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from groundwire.memory.search import database
from groundwire.memory.search.library import Library
from groundwire.memory.settings import MemorySettings
from tests.memory.search.vaults import Shelf, note

INDEX = ".groundwire/index.sqlite"


def settle():
    """Let the files grow old enough for their stamps to be trusted."""
    time.sleep(0.06)


def execute(shelf, statement):
    with closing(sqlite3.connect(shelf.root / INDEX)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def indexed(shelf):
    shelf.put({"a": note("Anchors"), "b": note("Buoys")})
    settle()
    shelf.library.refresh()
    return shelf


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(indexed):
    path = indexed.root / ".memory/notes/b.md"
    before = path.stat()
    path.write_text(note("Ropes"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    settle()
    assert (indexed.search("ropes"), indexed.search("buoys")) == (["b"], [])


def test_edits_in_quick_succession_are_each_seen(shelf):
    library = shelf.library
    for number in range(10):
        shelf.put({"a": note(f"Take {number}")})
        library.refresh()
        assert library.get("a").title == f"Take {number}"


def test_unchanged_files_leave_the_index_alone(indexed):
    before = (indexed.root / INDEX).read_bytes()
    assert indexed.search("buoys") == ["b"]
    assert (indexed.root / INDEX).read_bytes() == before


def test_a_branch_switch_is_followed(shelf, repo):
    repo.commit({".memory/a.md": "# Anchors\n", ".memory/b.md": "# Buoys\n"})
    repo.git("switch", "--create", "other")
    repo.commit({".memory/a.md": None, ".memory/moved.md": "# Anchors\n", ".memory/b.md": "# Ropes\n"})
    assert (shelf.search("anchors"), shelf.search("buoys")) == (["moved"], [])
    repo.git("switch", "main")
    assert (shelf.search("anchors"), shelf.search("buoys")) == (["a"], ["b"])


def test_an_updated_index_ranks_as_a_new_one_does(indexed):
    indexed.put({"a": note("Buoys and ropes", "Ropes fray."), "c": note("Ropes")})
    (indexed.root / ".memory/notes/b.md").unlink()
    updated = indexed.library.search("buoys ropes anchors")
    shutil.rmtree(indexed.root / ".groundwire")
    assert len(updated) == 2
    assert indexed.library.search("buoys ropes anchors") == updated


def test_the_size_of_a_batch_changes_no_result(shelf, monkeypatch):
    shelf.put({name: note(f"Ropes of {name}", "Ropes fray. " * len(name)) for name in ("a", "bb", "ccc")})
    whole = shelf.library.search("ropes")
    shutil.rmtree(shelf.root / ".groundwire")
    monkeypatch.setattr("groundwire.memory.search.indexing._BATCH_CHARACTERS", 20)
    assert len(whole) == 3
    assert shelf.library.search("ropes") == whole


def test_a_comment_is_not_searched_though_it_spans_a_heading(shelf):
    shelf.put({"a": note("Ropes", "They fray. <!-- tar\n## Old\ntwine\n--> Wax them.")})
    assert [bool(shelf.library.search(word)) for word in ("fray", "tar", "twine", "wax")] == [True, False, False, True]


def test_a_copied_vault_works(indexed, tmp_path):
    shutil.copytree(indexed.root / ".memory", tmp_path / "elsewhere/.memory")
    assert Shelf(tmp_path / "elsewhere").search("buoys") == ["b"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: b"rubbish" * 500,
        lambda old: old[: len(old) // 2],
        lambda old: old[:16384].ljust(len(old), b"\xff"),
    ],
    ids=["emptied", "overwritten", "cut short", "inner pages"],
)
def test_a_damaged_file_is_rebuilt(indexed, damage):
    path = indexed.root / INDEX
    path.write_bytes(damage(path.read_bytes()))
    assert indexed.search("buoys") == ["b"]
    assert execute(indexed, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize(
    "statement",
    ["UPDATE records SET content = x'00'", "DELETE FROM records", "DROP TABLE terms", "UPDATE texts SET body = 1"],
)
def test_damage_that_shows_in_mid_query_is_repaired(indexed, statement):
    library = indexed.library
    library.refresh()
    execute(indexed, statement)
    assert [hit.note.id for hit in library.search("buoys")] == ["b"]


def test_an_index_of_another_version_is_rebuilt(indexed):
    execute(indexed, "UPDATE notes SET id = 'stale'")
    execute(indexed, "PRAGMA user_version = 1")
    assert indexed.search("buoys") == ["b"]
    assert execute(indexed, "PRAGMA user_version") == [(database.FORMAT,)]


def test_an_index_deleted_under_a_running_process_comes_back(indexed):
    library = indexed.library
    library.refresh()
    shutil.rmtree(indexed.root / ".groundwire")
    library.refresh()
    assert execute(indexed, "SELECT count(*) FROM notes") == [(2,)]


def test_search_works_where_the_index_cannot_be_made(shelf):
    (shelf.root / ".groundwire").write_text("in the way")
    assert shelf.put({"b": note("Buoys")}).search("buoys") == ["b"]


def test_search_sees_edits_where_the_index_cannot_be_written(indexed, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.01)
    with closing(sqlite3.connect(indexed.root / INDEX)) as stuck:
        stuck.execute("BEGIN IMMEDIATE")
        assert indexed.put({"c": note("Buoys")}).search("buoys") == ["b", "c"]


def test_a_project_with_no_notes_gets_no_state_folder(shelf):
    assert shelf.search("buoys") == shelf.recall(files=["a.py"]) == []
    assert not (shelf.root / ".groundwire").exists()


def test_many_may_refresh_at_once(shelf):
    def write_and_find(number):
        return shelf.put({f"n{number}": note(f"Pier{number}")}).search(f"pier{number}")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write_and_find, range(16))) == [[f"n{number}"] for number in range(16)]
    assert execute(shelf, "SELECT count(*) FROM notes") == [(16,)]


def test_links_are_followed_but_not_in_circles_or_to_other_files(shelf, tmp_path):
    shelf.put({"a": note("Anchors"), "../team/t.md": "# Team\n", "top.md": "# Top\n", "key.pem": "private"})
    vault = shelf.root / ".memory"
    links = {"up": "..", "same": "notes", "self": "self", "gone.md": "nowhere", "key.md": "../key.pem"}
    for name, target in (links | {"team": tmp_path / "team"}).items():
        (vault / name).symlink_to(target)
    os.mkfifo(vault / "pipe.md")
    assert [found.path for found in shelf.library.notes()] == [".memory/notes/a.md", ".memory/team/t.md"]


def test_a_bad_note_is_named_and_hides_no_other(shelf):
    bad = {"binary": b"\0\1", "huge": "x" * 1_000_001, "header": "---\ntags: [\n---\nBuoys float.\n", "odd\udcff": "x"}
    shelf.put(bad | {"b": note("Buoys")})
    assert shelf.search("buoys") == ["b", "header"]
    assert {problem.path.split("/")[-1] for problem in shelf.library.problems} == {
        "binary.md",
        "huge.md",
        "header.md",
        "odd?.md",
    }
    assert shelf.put({"binary": "# Mended\n"}).library.problems[0].path.endswith("header.md")


def test_a_missing_source_is_named(shelf):
    (problem,) = Library(shelf.root, MemorySettings(sources=("decisions",))).problems
    assert (problem.path, "memory.sources" in problem.message) == ("decisions", True)


def test_a_source_whose_records_are_not_markdown_gets_a_warning(shelf):
    assert shelf.library.problems == []
    [problem] = shelf.put({"adr/0001-tides.adoc": "= Tides\n"}).library.problems
    assert problem.path == "adr" and ".adoc" in problem.message


@pytest.mark.parametrize(
    ("link", "target"),
    [(".memory/a.md", "adr/diary.md"), (".memory/team", "adr"), (".memory", "adr"), ("specs", "adr"), ("docs", ".")],
)
def test_a_clone_links_to_nothing_outside_it_until_the_place_is_a_source(repo, tmp_path, link, target):
    (outside := tmp_path / "home" / "adr").mkdir(parents=True)
    (outside / "diary.md").write_text("# Diary\n")
    (repo.root / link).parent.mkdir(exist_ok=True)
    (repo.root / link).symlink_to(outside.parent / target)

    def read(*more):
        library = Library(repo.root, MemorySettings(sources=("docs/adr", *more)))
        refusals = [problem for problem in library.problems if "leads out of the project" in problem.message]
        return [found.title for found in library.notes()], len(refusals)

    assert read() == (["Diary"], 0)  # The person's own link.
    repo.git("add", link)
    assert read() == ([], 1)
    assert read(str(outside.parent / target)) == (["Diary"], 0)


def test_a_note_is_not_written_through_a_clones_link(repo, tmp_path):
    (outside := tmp_path / "elsewhere").mkdir()
    (repo.root / ".memory").symlink_to(outside)
    repo.git("add", ".memory")
    ran = repo.run("mem", "add", "--type", "note", "--title", "Fees are capped", "--body", "The fee has a daily cap.")
    assert ran.code == 2 and "leads out of the project" in ran.err and not list(outside.iterdir())
