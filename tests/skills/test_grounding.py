import pytest

from groundwire.skills.grounding import Grounded, Grounding
from tests.memory.search.vaults import Shelf, note


@pytest.fixture
def grounding(tmp_path):
    notes = {"fares": note("Fares round down", anchors="['symbol:ferry/prices.py::quote']")}
    return Grounding(Shelf(tmp_path).put(notes).library, Grounded(), lambda *_: None)


def test_a_task_that_names_a_symbol_gets_its_notes(grounding):
    task = "Let `quote` accept bicycles, trailers, horses and caravans on winter crossings"
    assert "[[fares]]" in grounding.recall("entry", task)


def test_a_near_miss_is_shown_at_the_entry_alone(grounding):
    assert not grounding.recall("shift", "Halve winter fares")
    assert "[[fares]]" in grounding.recall("entry", "Halve winter fares")
