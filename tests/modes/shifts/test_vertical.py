import pytest

from benchmarks.shifts.turns import DEVELOPMENT, read_turns
from groundwire.modes.shifts.vertical import is_vertical_shift


@pytest.mark.parametrize("language", ["en", "ru", "uk", "zh"])
def test_nine_in_ten_shifts_are_caught_and_at_most_one_in_ten_other_turns_fires(language):
    turns = [turn for turn in read_turns(DEVELOPMENT) if turn.language == language]
    shifts = [is_vertical_shift(turn.text) for turn in turns if turn.vertical]
    others = [is_vertical_shift(turn.text) for turn in turns if not turn.vertical]
    assert sum(shifts) >= 0.9 * len(shifts) > 0
    assert sum(others) <= 0.1 * len(others)


@pytest.mark.parametrize(
    ("how", "what"),
    [
        ("Let's add a table for that.", "Let's add a table on the terrace."),
        ("Should we cache the rates?", "Why does it cache the rates?"),
        ("Postgres or MySQL?", "I don't care if it's Postgres or MySQL."),
    ],
)
def test_the_same_words_fire_only_when_they_are_about_building(how, what):
    assert is_vertical_shift(how) and not is_vertical_shift(what)


def test_a_pasted_log_neither_fires_nor_hides_the_question_after_it():
    log = "```\n" + "retry the Redis migration\n" * 3000 + "```\n"
    assert not is_vertical_shift(log + "This came up on Monday.")
    assert is_vertical_shift(log + "Should we add an index?")
