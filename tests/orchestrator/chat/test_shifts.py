import pytest

from groundwire.testing import call, say, together
from tests.orchestrator.chat.talking import HOW, WISH, talk
from tests.support.parking import BARRIER_INVARIANT, INVARIANT, RULE, note


def test_a_file_is_grounded_on_its_first_mention_and_a_routine_turn_adds_nothing(parking):
    held = talk(parking, "", "/help", "What does barrier.py do?", "Thanks, go on.", "Who reads parking/barrier.py?")
    assert held.shifts == [{"event": "shift", "axis": "horizontal", "turn": 3, "notes": ["fail-open"]}]
    assert held.requests[1].last == "Thanks, go on."
    assert held.requests[-1].text.count(BARRIER_INVARIANT) == 1
    assert held.err.count("[[fail-open]]") == 1


def test_a_bare_how_question_is_about_the_files_that_came_before_it(parking):
    held = talk(parking, "See parking/fees.py.", "How should we implement it?")
    assert held.shifts[-1] == {"event": "shift", "axis": "vertical", "turn": 2, "notes": ["whole-hours"]}
    assert held.requests[-1].text.count(INVARIANT) == 1


def test_an_answer_to_the_models_question_shifts_like_any_turn(parking):
    asking = together(say("One thing first."), call("ask_user", question="What do you have in mind?"))
    held = talk(parking, "Hello.", HOW, chat=[asking])
    assert held.turns("vertical") == [2] and held.state.mode == "architect"
    assert INVARIANT in held.requests[1].last
    assert held.out.startswith("One thing first.")


def test_a_trigger_that_finds_no_note_is_still_an_event(parking):
    held = talk(parking, "Gardeners water tulips.")
    assert [(shift["axis"], shift["notes"]) for shift in held.shifts] == [("horizontal", [])]
    assert "<memory>" not in held.requests[0].last


def test_the_model_shifts_by_naming_a_file_by_reading_one_and_by_declaring(parking):
    for step in (
        "That is the job of parking/barrier.py today.",
        call("read_file", path="./parking/barrier.py"),
        call("shift", to="subject", about="the barrier when the power fails"),
    ):
        held = talk(parking, "Hello.", "Thanks.", chat=[step])
        assert [(shift["turn"], shift["notes"]) for shift in held.shifts if shift["notes"]] == [(1, ["fail-open"])]
        assert held.requests[-1].text.count(BARRIER_INVARIANT) == 1
        assert held.state.mode == "ask"


def test_a_model_that_only_declares_shifts_is_stopped(parking):
    held = talk(parking, WISH, chat=[call("shift", to="subject")] * 20)
    assert "repeating itself" in held.err
    assert len(held.requests) < 20


def test_a_note_or_a_rule_that_changes_on_disk_is_shown_again(parking):
    changed = {
        ".memory/decisions/whole-hours.md": note("whole-hours", "Hours", "Half hours count.", "parking/fees.py"),
        "specs/RULES.md": "- Names are in English.\n",
    }
    held = talk(parking, "What is in parking/fees.py?", lambda: parking.write(changed), "Thanks.", "Thanks.")
    assert INVARIANT in held.requests[0].text and RULE in held.requests[0].text
    assert "Half hours count." in held.requests[1].last and "Names are in English." in held.requests[1].last
    assert held.requests[2].last == "Thanks."


def test_attachments_honour_hidden_paths_and_line_ranges(parking):
    parking.write({".env": "GATE_PIN=lantern", "a b.txt": "one\ntwo\nthree\n"})
    held = talk(parking, 'See @parking/fees.py, @.env, @../outside.txt and @"a b.txt:2-2". Ask @maria or a@b.org.')
    sent = held.requests[0].text
    assert "def fee_cents" in sent and INVARIANT in sent
    assert "two" in sent.partition('<file path="a b.txt">')[2] and "three" not in sent.partition("a b.txt")[2]
    assert "lantern" not in sent
    assert held.err.count("Not attached") == 2


@pytest.mark.parametrize("before", [(), ("/architect",)])
@pytest.mark.parametrize(
    "line",
    [
        "Should we drive the barrier over MQTT, gRPC or a REST endpoint?",
        "Какой протокол выбрать для barrier, MQTT или gRPC?",
    ],
)
def test_a_how_question_that_shares_one_word_with_an_invariant_raises_it_but_owes_it_nothing(parking, before, line):
    held = talk(parking, *before, line, chat=["Let's use MQTT for it."])
    assert held.shifts[-1]["notes"] == ["fail-open"]
    [request] = held.requests
    assert BARRIER_INVARIANT in request.text


def test_a_how_question_that_shares_no_word_with_the_memory_raises_nothing(parking):
    assert talk(parking, "Should we use Redis or Memcached?").shifts[-1]["notes"] == []


def test_a_note_that_a_compaction_dropped_is_raised_by_the_next_mention(parking):
    header = "---\nid: tests-by-hand\nanchors: ['file:run_tests.py']\n---\n"
    parking.write({".memory/runner.md": header + "The runner needs no plugin."})
    held = talk(parking, "See run_tests.py.", *[WISH * 20] * 3, "/compact", "Thanks.", "See run_tests.py.")
    assert ["needs no plugin" in request.text for request in held.requests[-3:]] == [True, False, True]


def test_a_compaction_that_drops_no_note_leaves_every_subject_grounded(parking):
    held = talk(parking, "See parking/fees.py.", "/compact", "See parking/fees.py.")
    assert held.turns("horizontal") == [1]
