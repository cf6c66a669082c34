from datetime import date

import pytest
from toolshed.loans import lend, take_back

TUESDAY = date(2027, 3, 2)


def test_a_loan_is_due_when_the_desk_is_open():
    assert lend([], "drill", 41, TUESDAY).due == date(2027, 3, 13)


def test_a_tool_that_is_out_cannot_be_lent():
    book = [lend([], "drill", 41, TUESDAY)]
    with pytest.raises(ValueError, match="already out"):
        lend(book, "drill", 7, TUESDAY)


def test_a_tool_that_came_back_can_be_lent_again():
    book = [take_back(lend([], "drill", 41, TUESDAY), TUESDAY)]
    assert lend(book, "drill", 7, TUESDAY).card == 7
