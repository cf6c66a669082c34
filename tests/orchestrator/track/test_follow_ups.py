import pytest
from msgspec.structs import asdict

from groundwire.base.errors import Blocked, UsageError
from groundwire.orchestrator.project import Project
from groundwire.orchestrator.track.follow_ups import follow_up
from groundwire.orchestrator.track.undoing import undo
from groundwire.testing import finish
from tests.support.parking import (
    ADD_CAP,
    ADD_PLATES,
    BOTCH_CAP,
    CAPPED,
    FEES,
    QUICK_GATE,
    TEST_CAP,
    TEST_PLATES,
    Cast,
    run,
    shell,
    write,
)

TASK, LOWER = "Cap the fee", "No, make it twelve euros"
LOWERING = [
    write("parking/fees.py", CAPPED.replace("1500", "1200")),
    write("tests/test_cap.py", TEST_CAP.replace("1500", "1200")),
    finish(),
]
MINE = "# mine\n"


def interrupt(_request):
    raise KeyboardInterrupt


def go_on(repo, cast, text, **more):
    return run(repo, cast, **asdict(follow_up(Project.find(repo.root), text)) | more)


def take_back(repo):
    return undo(Project.find(repo.root))


@pytest.mark.slow
def test_a_follow_up_keeps_the_task_and_undo_spares_edits_from_before_between_and_after(parking):
    parking.write({"before.txt": MINE})
    first = run(parking, Cast(work=ADD_CAP), task=TASK, kind="refactor")
    parking.write({"between.txt": MINE})
    result = go_on(parking, cast := Cast(work=LOWERING), LOWER)
    assert (result.outcome, result.run, cast["prepare"].requests) == ("green", first.run, [])
    assert all(text in cast["work"].requests[0].text for text in (TASK, LOWER, "Kind: refactor", "+def test_cap"))
    assert LOWER in cast["review"].requests[0].text and "between.txt" not in cast["review"].requests[0].text
    parking.write({"parking/fees.py": MINE + parking.read("parking/fees.py")})
    done = take_back(parking)
    assert (done.files, parking.read("parking/fees.py")) == (("parking/fees.py", "tests/test_cap.py"), MINE + FEES)
    assert parking.git("ls-files", "--others", "--exclude-standard").split() == ["before.txt", "between.txt"]
    assert parking.run("restore", "--from", done.kept, ".").code == 0
    assert "1200" in parking.read("tests/test_cap.py")


@pytest.mark.slow
def test_an_interrupted_follow_up_is_said_once_and_has_its_own_budget(parking):
    spent = run(parking, Cast(work=ADD_CAP), task=TASK).usage
    parking.write(
        {"groundwire.toml": f"{QUICK_GATE}[limits]\ntokens = {(spent.input_tokens + spent.output_tokens) * 3 // 2}\n"}
    )
    with pytest.raises(KeyboardInterrupt):
        go_on(parking, cast := Cast(work=[interrupt, *LOWERING]), LOWER)
    said = cast["work"].requests[0].text.count(LOWER)
    assert go_on(parking, cast, LOWER).outcome == "green" and cast["work"].requests[-1].text.count(LOWER) == said


@pytest.mark.slow
def test_a_follow_up_answers_the_question_at_which_the_task_waits(parking):
    run(parking, Cast(work=[finish(question="How high?")]), task=TASK)
    assert go_on(parking, cast := Cast(work=ADD_CAP), "Fifteen euros").outcome == "green"
    assert "How high?\nAnswer: Fifteen euros" in cast["work"].requests[0].text


@pytest.mark.slow
def test_a_committed_task_is_neither_continued_nor_undone(parking):
    with pytest.raises(UsageError, match="no task to continue"):
        go_on(parking, Cast(), LOWER)
    run(parking, Cast(work=ADD_CAP), task=TASK)
    parking.commit()
    with pytest.raises(UsageError, match="has been committed"):
        go_on(parking, Cast(), LOWER)
    with pytest.raises(UsageError, match="git revert"):
        take_back(parking)
    assert parking.read("parking/fees.py") == CAPPED


@pytest.mark.slow
def test_undo_walks_back_through_tasks_and_leaves_a_file_whose_lines_the_person_changed(parking):
    run(parking, Cast(work=ADD_CAP), task=TASK)
    run(parking, Cast(work=ADD_PLATES), task="Normalise plates")
    parking.write({"parking/plates.py": MINE, "tests/test_plates.py": MINE})
    with pytest.raises(Blocked, match="nothing was undone"):
        take_back(parking)
    parking.write({"tests/test_plates.py": TEST_PLATES})
    assert take_back(parking).spared == ("parking/plates.py",)
    assert take_back(parking).title == TASK
    assert (parking.git("status", "--porcelain"), parking.read("parking/plates.py")) == ("?? parking/plates.py", MINE)


@pytest.mark.slow
def test_undo_cancels_the_task_that_a_stopped_stage_left(parking):
    parking.commit({"groundwire.toml": QUICK_GATE + "[limits]\npasses = 1\n"})
    run(parking, Cast(work=BOTCH_CAP))
    assert "Unblock" in parking.run("task", "list").out
    take_back(parking)
    assert "Unblock" not in parking.run("task", "list").out


def test_undo_discards_a_stopped_stage_which_then_starts_afresh(parking):
    with pytest.raises(KeyboardInterrupt):
        run(parking, Cast(work=[*ADD_CAP[:2], interrupt]))
    assert take_back(parking).title == "Cap the daily fee" and parking.git("status", "--porcelain") == ""
    with pytest.raises(KeyboardInterrupt):
        run(parking, Cast(prepare=[interrupt]))


@pytest.mark.slow
def test_undo_takes_back_renames_modes_links_binaries_and_a_file_that_became_a_folder(parking):
    parking.commit({"tool.sh": "true\n", "place": "here\n", "a b/[odd] é.txt": b"one\r\n", "blob": b"\0\1"})
    parking.write({"blob": b"\0mine"})
    before = parking.git("status", "--porcelain")
    command = (
        "mv parking/barrier.py parking/gate.py; chmod +x tool.sh; ln -s tool.sh link; rm place; mkdir place; "
        "echo in > place/inner; rm -r 'a b'; printf '\\0\\2' > blob"
    )
    with pytest.raises(KeyboardInterrupt):
        run(parking, Cast(work=[shell(command), interrupt]), task=TASK)
    assert {"link", "place/inner", "tool.sh", "blob", "a b/[odd] é.txt"} <= set(take_back(parking).files)
    assert (parking.git("status", "--porcelain"), (parking.root / "blob").read_bytes()) == (before, b"\0mine")
