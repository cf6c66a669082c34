import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwire.memory.notes import bans
from groundwire.memory.notes.bans import banned_names
from groundwire.memory.notes.clause import is_written
from groundwire.memory.notes.clauses import clauses_of
from groundwire.memory.notes.parse import parse_note
from groundwire.memory.search.nearness import nearest


def read(decision, more=""):
    text = f"# 3. Tickets\n\n## Context\n\nIt must be said.\n\n## Decision\n\n{decision}\n\n{more}"
    return clauses_of(parse_note(text.encode(errors="replace"), "docs/adr/0003-tickets.md", "adopted")[0])


@pytest.mark.parametrize(
    ("sentence", "names"),
    [
        ("Write `const`, never `var`.", ["var"]),
        ("Nothing under `ferry/` imports `marshal`.", ["marshal"]),
        ("`core` must not depend on `requests` or `httpx`.", ["requests", "httpx"]),
        ("Never call `os.system` from `ferry/api.py`; use `run`.", ["os.system"]),
        ("No `println!`, no `unwrap()` in a library.", ["println!", "unwrap()"]),
        ("No `Handler` calls `eval`.", ["eval"]),
        ("`eval` and `exec` are **banned**.", ["eval", "exec"]),
        ("Lodash must not be used.", ["Lodash"]),
        ("We do not use Redis for queues.", ["Redis"]),
        ("Do not use moment, use `date-fns`.", ["moment"]),
        ("Use `pathlib` instead of `os.path`.", ["os.path"]),
        ("Никогда не используйте `pickle`.", ["pickle"]),
        ("Заборонено використовувати `eval`.", ["eval"]),
        ("禁止使用 `eval`，请使用 `json`。", ["eval"]),
        ("Never bypass `outbox.send`.", []),
        ("Never write a fare without `round_down`.", []),
        ("`round_down` never returns a float.", []),
        ("Events come from the forge, not Jira comments.", []),
        ("`eval` is banned: use `literal_eval`.", ["eval"]),
        ("These are banned: `eval` and `exec`.", ["eval", "exec"]),
        ("TypeScript `enum` is banned: use unions.", ["enum"]),
        ("It is forbidden to use `shelve`.", ["shelve"]),
        ("We use httpx, not requests.", ["requests"]),
        ("We will not use an ORM such as Peewee.", ["Peewee"]),
        ("`requests` (unlike `httpx`) is banned.", ["requests"]),
        ("We decided against Kafka.", ["Kafka"]),
        ("Celery was considered and rejected.", ["Celery"]),
        ("None of our modules imports `yaml`.", ["yaml"]),
        ("Under no circumstances may `pickle` be imported.", ["pickle"]),
        ("Stop using `urllib3` directly.", ["urllib3"]),
        ("Pull in neither `numpy` nor `scipy`.", ["numpy", "scipy"]),
        ("Neither `numpy` nor `scipy` is slow.", []),
        ("Nowhere is `outbox` bypassed.", []),
        ("None of `load` and `dump` takes a path.", []),
    ],
)
def test_a_sentence_bans_what_it_forbids_and_not_what_it_asks_for(sentence, names):
    assert list(banned_names(sentence)) == names


def test_wrapped_lines_are_joined_and_a_dot_in_code_ends_nothing():
    found = read("Fares are kept in `a. B` cents, e.g. Euro\ncents. They must be rounded down.\n\n```\nnever()\n```")
    assert [(clause.text, clause.kind) for clause in found] == [
        ("Fares are kept in `a. B` cents, e.g. Euro cents.", "decision"),
        ("They must be rounded down.", "must"),
    ]


@pytest.mark.parametrize("label", ["**Binding constraints.**", "### Rules", "## Constraints", "Правила:"])
def test_every_item_under_a_label_of_rules_binds(label):
    assert [(each.text, each.kind) for each in read(f"{label}\n\n- Dogs ride free.")] == [("Dogs ride free.", "must")]


@pytest.mark.parametrize(
    "text", ["Never:\n\n- call `eval`", "### Banned\n\n- `eval`", "| Use | Avoid |\n|--|--|\n| `json` | `eval` |"]
)
def test_an_item_under_a_ban_is_never_quoted_without_it(text):
    (clause,) = read(text)
    assert (clause.kind, clause.names) == ("never", ("eval",))
    assert clause.lead and clause.quoted.startswith(clause.lead)


def test_an_option_does_not_reject_what_was_chosen():
    found = read("Jobs are rows in Postgres.", "## Rejected\n\n- Celery: a service more.\n- Postgres with `pgq`: old.")
    assert [clause.names for clause in found if clause.kind == "rejected"] == [("Celery",), ("pgq",)]


def test_the_clause_on_what_is_written_comes_first():
    found = read("Tickets must be printed on paper. Seats are numbered from the bow. Code never imports `marshal`.")
    assert "marshal" in nearest(found, "import marshal")[0].text
    assert "Seats" in nearest(found, "Renumber the seats")[0].text


def test_a_name_is_written_only_as_whole_words():
    assert is_written("eval()", "x = eval(text)") and is_written("export default", "export  default 1")
    assert not is_written("eval", "evaluate(text)") and not is_written("eval()", "literal_eval(text)")


@given(st.lists(st.sampled_from(["never", "use", "`a.b`", "`", "`7`", ". ", ":", "\n", "\n- ", "|", "**", "No", "or"])))
def test_every_clause_is_in_the_note_word_for_word(words):
    text = " ".join(words)
    assert all(clause.text in " ".join(text.split()) for clause in read(text))


def test_passing_over_a_sentence_without_a_cue_loses_no_match():
    patterns = (bans._PROHIBITS, bans._DECLINES, bans._REQUIRES, bans._TRIGGER, bans._PASSIVE)
    words = sorted({word for pattern in patterns for word in re.findall(r"(?<!\\)[^\W\d]+", pattern.pattern)})
    endings = ("", "s", "n't", "not", " not", " to", " of", " out", " than", " against", " using", " limits")
    texts = [f"{lead}{word}{end} it" for lead in ("", "we ", "x is ", "x in ") for word in words for end in endings]
    matching = [text for text in texts if any(pattern.search(text) for pattern in patterns)]
    assert len(matching) > 1000
    assert [text for text in matching if not bans._prose(text)] == []
