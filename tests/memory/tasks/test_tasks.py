from concurrent.futures import ThreadPoolExecutor

import pytest

from groundwire.foundation.errors import UsageError
from groundwire.memory.tasks.index import TASK_INDEX
from groundwire.memory.tasks.tasks import Tasks
from groundwire.memory.writing.draft import NoteChange
from tests.support.notes import Memory, agent


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path, {".memory/decisions/holds.md": "# Stock holds\n\nStock is held."})


@pytest.fixture
def tasks(memory):
    return Tasks(memory.vault)


def test_a_task_leads_to_its_reasons(tasks):
    tasks.add("Tune the timer", links=["holds"], next_action="Measure checkouts", owner="ops")
    [task] = tasks.list(owner="Ops")
    assert (task.task.next_action, [note.id for note in tasks.reasons(task)]) == ("Measure checkouts", ["holds"])


def test_an_escalation_that_every_run_repeats_is_one_task(tasks):
    results = [tasks.add("Choose a lock", body=f"Run {run} stopped.", author=agent(run)) for run in "xxy"]
    assert [result.action for result in results] == ["created", "unchanged", "unchanged"]
    assert [task.status for task in tasks.list()] == ["draft"]


def test_a_finished_task_can_be_set_again(tasks):
    first = tasks.add("Rotate keys")
    tasks.update(first.id, NoteChange(state="done"))
    assert tasks.add("Rotate keys").id != first.id


def test_the_list_and_its_index_put_the_most_pressing_first(memory, tasks):
    for title, priority in (("Sweep", "low"), ("Mend", "high"), ("Paint", "low")):
        tasks.add(title, priority=priority)
    tasks.update("Paint", NoteChange(state="doing"))
    assert [task.title for task in tasks.list()] == ["Paint", "Mend", "Sweep"]
    index = memory.read(TASK_INDEX)
    assert index.index("## Doing") < index.index("|Paint]]") < index.index("|Mend]]") < index.index("|Sweep]]")


def test_two_writers_finish_different_tasks_and_both_changes_survive(memory, tasks):
    ids = [tasks.add(title).id for title in ("Sweep", "Mend")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda id: Tasks(Memory(memory.root).vault).update(id, NoteChange(state="done")), ids))
    assert [memory.get(id).task.state for id in ids] == ["done", "done"]
    assert "## Open" not in memory.read(TASK_INDEX)


def test_a_note_is_not_a_task(tasks):
    with pytest.raises(UsageError, match="no task `holds`"):
        tasks.update("holds", NoteChange(state="done"))


def test_a_title_means_the_unfinished_task_and_is_refused_if_that_is_a_guess(tasks):
    for _ in range(4):
        added = tasks.add("Rotate keys")
        assert tasks.update("Rotate keys", NoteChange(state="done")).id == added.id
    with pytest.raises(UsageError, match="could mean"):
        tasks.update("Rotate keys", NoteChange(state="open"))
