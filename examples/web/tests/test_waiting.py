import pytest
from repaircafe.waiting import PLACES, Refused, join


def test_a_repair_joins_at_the_end():
    waiting = join(join([], "Toaster", "Electronics"), " Coat ", "Clothes")
    assert [repair["item"] for repair in waiting] == ["Toaster", "Coat"]


def test_a_repair_needs_an_item():
    with pytest.raises(Refused, match="what is broken"):
        join([], " ", "Clothes")


def test_a_full_bench_takes_no_more():
    with pytest.raises(Refused, match="full"):
        join([{"item": "Lamp", "bench": "Electronics"}] * PLACES, "Radio", "Electronics")
