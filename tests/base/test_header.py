from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwire.base.errors import UsageError
from groundwire.base.header import MAX_DEPTH, MAX_HEADER_CHARACTERS, split_header


def test_every_scalar_stays_the_text_that_was_typed():
    header = split_header("---\nid: 00123\ntitle: no\ncontent: 1.10\nowner: null\n---\nText\n", "a.md")
    assert header == ({"id": "00123", "title": "no", "content": "1.10", "owner": ""}, "Text\n", 7, [])


def test_invalid_yaml_names_its_line_and_keeps_the_other_keys():
    fields, body, _, [problem] = split_header("---\nid: a\ntitle: Auth: tokens\ntags: [x, y]\n---\nText\n", "a.md")
    assert fields == {"id": "a", "title": "Auth: tokens", "tags": ["x", "y"]}
    assert body == "Text\n"
    assert str(problem).startswith("a.md:3: `title` is not valid YAML")


def test_a_key_that_is_set_twice_is_a_problem():
    fields, _, _, [problem] = split_header("---\nstatus: active\nstatus: draft\n---\n", "a.md")
    assert (fields, problem.line) == ({"status": "active"}, 3)


@pytest.mark.parametrize("source", ["a: 1\n--- b", "a: {[x]: 1}", "a: [{b: 1, b: 2}]"])
def test_yaml_that_has_no_single_reading_is_a_problem(source):
    assert len(split_header(f"---\n{source}\n---\n", "a.md").problems) == 1


def test_the_limit_of_depth_counts_the_header_itself():
    def nested(depth):
        return f"---\na: {'[' * depth}x{']' * depth}\n---\n"

    assert str(split_header(nested(MAX_DEPTH - 1), "a.md").fields).count("[") == MAX_DEPTH - 1
    with pytest.raises(UsageError, match="deeper"):
        split_header(nested(MAX_DEPTH), "a.md")


def test_a_header_that_is_never_closed_is_a_problem():
    fields, body, _, [problem] = split_header("---\nid: a\nText\n", "a.md")
    assert (fields, body) == ({}, "---\nid: a\nText\n")
    assert "never closed" in problem.message


def test_prose_between_two_rules_is_not_a_header():
    text = "---\nA quiet opening.\n---\nMore.\n"
    assert split_header(text, "a.md") == ({}, text, 1, [])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a: &x [1, 2]\nb: [*x, *x]", "a.md:3: YAML aliases"),
        ("a: " + "[" * 5000, f"deeper than {MAX_DEPTH}"),
        ("a: " + "x" * MAX_HEADER_CHARACTERS, "65,536"),
    ],
    ids=["aliases", "nesting", "size"],
)
def test_a_header_past_a_limit_is_refused(source, cause):
    with pytest.raises(UsageError, match=cause):
        split_header(f"---\n{source}\n---\n", "a.md")


@given(st.text(alphabet="ab:-[]{}'\"#&*!|>,? \t\n", max_size=60))
def test_whatever_the_header_holds_the_body_is_kept(source):
    with suppress(UsageError):
        assert split_header(f"---\n{source}\n---\nThe body.\n", "a.md").body.endswith("The body.\n")
