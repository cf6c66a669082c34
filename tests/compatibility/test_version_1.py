"""What version 1 stored still opens. `v1/` is never edited.

It holds a project's one commit, the uncommitted work of a run that was interrupted in its second pass, and the state
folder. Names that git would act on are spelt without their dot.
"""

import shutil
from pathlib import Path

import pytest

from groundwire.foundation.snapshots import snapshot
from groundwire.memory.journal.handoff import load_handoff
from groundwire.memory.usage import uses
from groundwire.orchestrator.project import Project
from tests.support.model_server import ModelServer
from tests.support.parking import CAPPED, MEND_CAP, Cast, run

V1 = Path(__file__).with_name("v1")


def commit_as_then(repo, monkeypatch):
    """With a fixed time, the commit gets the id that the stored run knows it by."""
    shutil.copytree(V1 / "committed", repo.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (repo.root / "memory").rename(repo.root / ".memory")
    with monkeypatch.context() as patch:
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_DATE", "2026-12-25T00:00:00Z")
        repo.commit()


@pytest.fixture
def stored(repo, monkeypatch):
    commit_as_then(repo, monkeypatch)
    shutil.copytree(V1 / "uncommitted", repo.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    shutil.copytree(V1 / "state", repo.root / ".groundwire")
    (repo.root / ".groundwire/.gitignore").write_text("*\n")
    snapshot(Project.find(repo.root).git)
    return repo


def test_notes_tasks_and_overlays_open_whole(stored):
    library = Project.find(stored.root).library
    note = library.get("Hours round up")
    assert (note.status, note.anchors, note.checks[0].forbid) == ("active", ("file:parking/fees.py",), r"\bround\(")
    assert library.get("Plates are stored without spaces").provenance and library.problems == []
    assert [record.id for record in library.governing("parking/ledger.py")] == ["0001-keep-a-ledger"]
    assert [task["title"] for task in stored.run("task", "list", "--json").json["tasks"]] == ["Price the night rate"]


def test_the_plan_opens(stored):
    stages = stored.run("plan", "show", "--json").json["stages"]
    assert [(stage["title"], stage["done"]) for stage in stages] == [
        ("Charge by the hour", True),
        ("Cap the daily fee", False),
    ]


def test_the_gates_report_still_verifies(stored):
    (report,) = stored.root.glob(".groundwire/runs/*/*-validate/report.md")
    verified = stored.run("verify", str(report), "--json").json
    assert (verified["verdict"], verified["intact"], verified["current"]) == ("defect", True, True)


def test_the_journal_the_handoff_and_the_usage_records_open(stored):
    assert [event.details["verdict"] for event in Project.find(stored.root).journal.since(kinds=["verdict"])] == [
        "defect"
    ]
    assert load_handoff(stored.root).failed
    assert "applied" in {use.event for use in uses(stored.root, "whole-hours")}


def test_the_interrupted_run_is_reported_and_goes_on_from_its_checkpoint(stored):
    assert stored.run("report").out.startswith("# Interrupted: Fair fees")
    cast = Cast(work=MEND_CAP)
    result = run(stored, cast)
    assert (result.outcome, result.stages[0].passes, cast["prepare"].requests) == ("green", 2, [])
    assert "It takes max." in cast["work"].requests[0].text and stored.read("parking/fees.py") == CAPPED


def test_the_conversation_goes_on(stored):
    with ModelServer() as server:
        stored.write({"groundwire.toml": server.settings()})
        assert stored.run("chat", "--continue", stdin="Go on.\n").code == 0
    assert "Residents should park for free." in server.requests[0].text
