from datetime import date

from toolshed.opening import is_open, next_opening


def test_the_desk_opens_on_tuesdays_and_saturdays():
    assert [day for day in range(1, 8) if is_open(date(2027, 3, day))] == [2, 6]


def test_after_a_sunday_it_opens_on_tuesday():
    assert next_opening(date(2027, 3, 7)) == date(2027, 3, 9)
