import subprocess
from pathlib import Path

import pytest

from groundwire.foundation.git import Git
from groundwire.orchestrator.plans.reading import read_plan
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.tracks.merging.branches import merge_branch
from groundwire.orchestrator.tracks.merging.documents import merge_document
from groundwire.orchestrator.tracks.merging.merge import merge_tracks
from groundwire.orchestrator.tracks.view import PlainView
from groundwire.testing import ScriptedModel, finish
from tests.orchestrator.tracks.lots import plan, run_plans
from tests.support.parking import FEES, TEST_FEES

NOTE = ".memory/notes/coins.md"
MERGE = "groundwire/merge+gates+signs"


def note(*points, status="draft", tags="coins", more=""):
    header = f"type: note\ntitle: Coins jam\nstatus: {status}\ntags: [{tags}]\nverification: single-source\n{more}"
    return f"---\n{header}---\n## Pitfalls\n\n" + "".join(f"- {point}\n" for point in points)


def branches(repo, gates, signs, permit=""):
    repo.commit({"plans/gates.md": plan("gates") + permit, "plans/signs.md": plan("signs")})
    for name, files in {"gates": gates, "signs": signs}.items():
        repo.git("switch", "--quiet", "--create", f"groundwire/{name}")
        repo.commit(files)
        repo.git("switch", "--quiet", "main")


def merge(repo):
    names = ["gates", "signs"]
    plans = [read_plan(repo.root, name) for name in names]
    return merge_tracks(Project.find(repo.root), names, plans, (), PlainView(names))


def test_a_conflict_is_reported_and_the_same_command_goes_on_once_it_is_resolved(parking):
    branches(parking, {"motto.txt": "Open\n"}, {"motto.txt": "Bright\n"})
    tips = parking.git("rev-parse", "main", "groundwire/gates", "groundwire/signs")
    result = merge(parking)
    assert (result.outcome, result.merged, result.branch) == ("blocked", ("groundwire/gates",), MERGE)
    assert [(each.branch, each.files) for each in result.conflicts] == [("groundwire/signs", ("motto.txt",))]
    assert parking.git("-C", result.worktree, "status", "--porcelain") == ""
    subprocess.run(["git", "merge", "groundwire/signs"], cwd=result.worktree, capture_output=True)
    Path(result.worktree, "motto.txt").write_text("Open and bright\n")
    assert "A merge is under way" in merge(parking).reason
    parking.git("-C", result.worktree, "commit", "--all", "--no-edit")
    assert (merge(parking).outcome, parking.git("show", f"{MERGE}:motto.txt")) == ("green", "Open and bright")
    assert parking.git("rev-parse", "main", "groundwire/gates", "groundwire/signs") == tips


@pytest.mark.slow
def test_tracks_that_are_green_apart_and_wrong_together_are_a_defect(parking):
    uses_barrier = "from parking.barrier import is_open\n\n\ndef test_shut():\n    assert not is_open()\n"
    branches(parking, {"parking/barrier.py": "def is_up():\n    return False\n"}, {"tests/test_shut.py": uses_barrier})
    result = merge(parking)
    assert (result.outcome, len(result.merged)) == ("defect", 2) and Path(result.report).is_file()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("permit", "outcome"), [("", "defect"), ("  - tests may change: tests/test_fees.py\n", "green")]
)
def test_the_merge_has_the_permissions_of_the_plans_stages(parking, permit, outcome):
    dearer = {"parking/fees.py": FEES.replace("200", "300"), "tests/test_fees.py": TEST_FEES.replace("400", "600")}
    branches(parking, dearer, {"sign.txt": "P"}, permit)
    assert merge(parking).outcome == outcome


def test_additions_to_one_draft_are_joined(parking):
    parking.commit({NOTE: note("Wet coins stick.")})
    gates = note("Wet coins stick.", "Frost closes the slot.", tags="coins, winter", more="updated_at: 2026-02-01\n")
    signs = note("Wet coins stick.", "Tokens are too thick.", tags="coins, tokens", more="updated_at: 2026-03-01\n")
    branches(parking, {NOTE: gates}, {NOTE: signs})
    parking.git("switch", "--quiet", "groundwire/gates")
    assert merge_branch(Git(parking.root), "groundwire/signs", "signs") == ()
    merged = Project.find(parking.root).library.get("coins")
    assert (merged.tags, merged.updated_at) == (("coins", "winter", "tokens"), "2026-03-01")
    assert all(point in merged.body for point in ("Wet coins", "Frost closes", "Tokens are"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (note("Use oil.", status="active"), note("Never use oil.", status="active")),
        (note("Old.", status="archived"), note("Old.", status="deprecated")),
    ],
)
def test_a_persons_word_is_never_merged_by_guessing(ours, theirs):
    assert merge_document(NOTE, note("Old.", status="active").encode(), ours.encode(), theirs.encode()) is None


@pytest.mark.slow
def test_two_tracks_that_learn_the_same_lesson_leave_one_corroborated_note(parking):
    parking.write({"plans/gates.md": plan("gates"), "plans/signs.md": plan("signs")})
    lesson = {"title": "Coin slots freeze", "body": "Below zero the coin slot jams.", "anchors": ["entity:Slot"]}
    cast = {"step-done": ScriptedModel([finish(notes=[lesson])] * 2)}
    result = run_plans(parking, "gates", "signs", cast=cast, merge=True)
    assert (result.outcome, [len(track.memory) for track in result.tracks]) == ("green", [1, 1])
    merged = Project.find(Path(result.merge.worktree))
    (kept,) = merged.library.all_named("Coin slots freeze")
    assert (kept.status, kept.verification) == ("draft", "corroborated")
    assert not any(read_plan(merged.root, name).open_stages for name in ("gates", "signs"))
    assert not merged.git.text("status", "--porcelain")


def test_a_repeated_task_is_kept_once_unless_something_refers_to_it(parking):
    def task(id, title):
        return {f".memory/tasks/{id}.md": f"---\nid: {id}\ntype: task\ntitle: {title}\nstatus: draft\n---\nSoon.\n"}

    signs = task("oil-b", "Oil it") | task("paint-b", "Paint it") | {"sign.txt": "See paint-b.\n"}
    branches(parking, task("oil-a", "Oil it") | task("paint-a", "Paint it"), signs)
    parking.git("switch", "--quiet", "groundwire/gates")
    assert merge_branch(Git(parking.root), "groundwire/signs", "signs") == ()
    assert sorted(path.stem for path in parking.root.glob(".memory/tasks/*")) == ["oil-a", "paint-a", "paint-b"]
