from hypothesis import given
from hypothesis import strategies as st

from groundwire.memory.notes.note import Check, Note
from groundwire.memory.notes.parse import parse_note
from groundwire.memory.search.excerpts import count_tokens, excerpt, excerpts

PROSE = "The reasons go on at some length. " * 60


def make(**fields):
    return Note(id="n", path="n.md", title="Title", digest="", **fields)


def test_every_rejected_option_survives_a_long_decision():
    options = ["Polling", "Webhooks", "Carrier pigeons", "Shared database"]
    text = excerpt(make(decision=PROSE, rejected="\n".join(f"- {name}: {PROSE}" for name in options)), 120)
    assert all(name in text for name in options)
    assert count_tokens(text) <= 120


def test_options_that_cannot_fit_are_counted():
    assert excerpt(make(rejected="\n".join(f"- Option number {n}" for n in range(50))), 0).endswith("and 47 more")


def test_the_parts_come_in_order_of_urgency():
    note = make(decision="D", rejected="R", pitfalls="P", invariants="I", checks=(Check(run="make lint"),))
    assert excerpt(note, 100).split("\n") == [
        "[[n]] Title",
        "Invariants:",
        "I",
        "Checks: `make lint` must pass",
        "Pitfalls: P",
        "Decision: D",
        "Rejected: R",
    ]


def test_what_cannot_be_trusted_is_marked():
    assert "proposed" in excerpt(make(status="draft", origin="adopted"), 50)
    assert "(superseded by m)" in excerpt(make(status="superseded", superseded_by=("m",)), 50)
    assert "(expired on 2020-01-01)" in excerpt(make(expires="2020-01-01"), 50)


def test_a_spec_is_shown_by_the_passage_that_was_asked_about():
    spec, _ = parse_note(f"# Travel\n\n{PROSE}\n\n## Pets\n\nDogs ride free.\n".encode(), "specs/travel.md", "spec")
    assert "Pets: Dogs ride free." in excerpt(spec, 60, {"dog"})


@given(st.text(min_size=1), st.text(), st.integers(0, 200))
def test_invariants_are_kept_word_for_word(invariants, decision, tokens):
    assert invariants in excerpt(make(invariants=invariants, decision=decision), tokens)


@given(st.lists(st.tuples(st.text(), st.integers(0, 300)), min_size=1, max_size=6), st.integers(100, 600))
def test_notes_without_invariants_keep_to_the_budget(parts, tokens):
    notes = [make(decision=text * times, rejected=f"- {text}\n" * times) for text, times in parts]
    assert 0 < sum(map(count_tokens, excerpts(notes, tokens))) <= tokens
