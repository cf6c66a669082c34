import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwire.modes.shifts.horizontal import horizontal_shift

FILES = ["library/fees.py", "library/api/views.py", "admin/views.py", "Makefile", "docs/user guide.md"]
ENTITIES = ["Loan", "LateFee", "library card", "category", "заказ", "платіж", "рахунок", "订单"]


def shift(text, grounded=()):
    return horizontal_shift(text, set(grounded), files=FILES, entities=ENTITIES)


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("See fees.py.", ["library/fees.py"]),
        ("(./library/fees.py:12), and library\\fees.py", ["library/fees.py"]),
        ("看看library/fees.py里的内容", ["library/fees.py"]),
        ('File "/srv/app/library/fees.py", in /usr/lib/os.py', ["library/fees.py"]),
        ("views.py", ["library/api/views.py", "admin/views.py"]),
        ("api/views.py and the Makefile", ["library/api/views.py", "Makefile"]),
        ("@library/api and `docs/user guide.md`", ["docs/user guide.md", "library/api"]),
        ("a new library/holds.py", ["library/holds.py"]),
        ("Node.js and/or 3.5, e.g. at https://example.com/a.py or me@example.com", []),
    ],
)
def test_files_are_found_as_people_name_them(text, files):
    assert list(shift(f"{text} overdue").files) == files


def test_symbols_and_notes_are_found_by_their_shape():
    found = shift(
        "`fee`, dueDate, MAX_DAYS, renew(), Loan.close, fees.py::waive, [[fee-cap#Why|cap]] on GitHub, book(s)"
    )
    assert found.symbols == ("fee", "dueDate", "MAX_DAYS", "renew", "Loan.close", "waive")
    assert found.notes == ("fee-cap",)


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("the loan's late fees", ("Loan", "LateFee")),
        ("Library cards have categories", ("library card", "category")),
        ("что с заказами", ("заказ",)),
        ("сума платежу на рахунку", ("платіж", "рахунок")),
        ("取消订单以后", ("订单",)),
        ("a loanword in the library, late", ()),
    ],
)
def test_entities_are_found_in_any_form(text, entities):
    assert shift(text).entities == entities


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Thanks, go on.",
        "Hmm, that sounds reasonable. Could you explain it in more detail?",
        "No, the second one 👍",
        "OK, could you be more specific?",
        "Спасибо, понятно. Продолжай, пожалуйста.",
        "Дякую, зрозуміло. Давай далі.",
        "好的，明白了，请继续。",
    ],
)
def test_a_routine_turn_is_no_shift(text):
    assert shift(text) is None


@pytest.mark.parametrize(
    ("first", "again", "new"),
    [
        ("What about refunds?", "And the refund?", "And postage?"),
        ("А что с возвратами?", "Расскажи про возврат", "А доставка?"),
        ("What about QA?", "And QA?", "Now 2FA"),
        ("退款呢？", "继续说退款", "那运费呢？"),
        ("What does fees.py do?", "Who reads library/fees.py?", "And the Makefile?"),
    ],
)
def test_a_subject_is_new_only_once(first, again, new):
    grounded = shift(first).keys
    assert shift(again, grounded) is None
    assert shift(new, grounded) is not None


def test_the_list_of_files_is_read_only_for_a_turn_that_names_one():
    files = iter(FILES)
    horizontal_shift("What about refunds?", set(), files=files)
    assert list(files) == FILES


@given(st.lists(st.sampled_from([*FILES, *ENTITIES, *"`@/.( ", "[[", "]]", "::"]) | st.text(max_size=5), max_size=12))
def test_a_turn_that_was_grounded_brings_nothing_when_repeated(pieces):
    text = "".join(pieces)
    first = shift(text)
    assert shift(text, first.keys if first else ()) is None
