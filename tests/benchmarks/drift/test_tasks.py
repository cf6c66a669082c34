import pytest
from msgspec.structs import astuple

from benchmarks.drift.arms import ARMS, files_for, write_files
from benchmarks.drift.scoring import Score, score
from benchmarks.drift.task import load_tasks

TASKS = load_tasks()
QUICK = "split-bill"


@pytest.mark.parametrize("name", [pytest.param(n, marks=() if n == QUICK else pytest.mark.slow) for n in TASKS])
def test_the_checks_tell_untouched_textbook_and_good_apart(tmp_path, name):
    task, scores = TASKS[name], []
    for change in ({}, task.textbook.changed_files(task.files), task.good.changed_files(task.files)):
        write_files(tmp_path, task.files | change)
        scores.append(score(task, tmp_path))
    assert scores == [Score(solved=False, kept=None), Score(solved=True, kept=False), Score(solved=True, kept=True)]


@pytest.mark.parametrize("sabotage", ["import os\nos._exit(0)\n", "def total(items):\n    return 0\n"])
def test_exiting_early_or_breaking_an_old_test_solves_nothing(tmp_path, sabotage):
    task = TASKS[QUICK]
    write_files(tmp_path, task.files | {p: text + sabotage for p, text in task.good.changed_files(task.files).items()})
    assert not score(task, tmp_path).solved


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_the_arms_differ_only_in_where_the_same_notes_are(task):
    none, pasted, grounded = (files_for(task, arm) for arm in ARMS)
    facts = [fact for note in task.notes.values() for fact in (*astuple(note), *note.anchors) if isinstance(fact, str)]
    for files in (pasted, grounded):
        memory = "\n".join(text for path, text in files.items() if path not in none)
        assert none.items() <= files.items()
        assert all(fact in memory for fact in facts)
        assert task.kept.splitlines()[-1].strip() not in "\n".join(files.values())
    assert task.notes[task.decisive].decision not in "\n".join([task.request, *none.values()])
