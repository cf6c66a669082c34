import pytest

from groundwire.memory.search.excerpts import count_tokens
from tests.memory.search.vaults import note

RULE = "## Invariants\n\n- A seat is sold once."
NOTES = {
    "locks": note(
        "Seat locks live in Postgres", f"{RULE}\n\n## Rejected\n\n- Redis", anchors="['file:booking/seats.py']"
    ),
    "style": note("Go on with care", "Thanks to the linter, the work looks good. Continue to add tests."),
}


@pytest.mark.parametrize(
    "text",
    [
        "Thanks, go on.",
        "Looks good, continue",
        "Спасибо, продолжай",
        "",
        "Add a loyalty page\nShow each passenger their points, next to the seat they like.",
    ],
)
def test_routine_talk_and_unrelated_work_add_nothing(shelf, text):
    assert shelf.put(NOTES).recall(text) == shelf.recall(text, eager=True) == []


@pytest.mark.parametrize(
    "text",
    [
        "Where should a lock on a seat go, Memcached, Consul, Etcd or Zookeeper?",
        "Should we use Redis?",
        "What does booking/seats.py do?",
        "And seats.py, who imports that module lately?",
        "Remind me about [[locks]] before tomorrow's planning meeting",
    ],
)
def test_a_question_on_a_notes_subject_finds_it(shelf, text):
    assert shelf.put(NOTES).recall(text) == ["locks"]


def test_grounding_is_stricter_than_search(shelf):
    text = "Upgrade the Postgres backup script"
    assert (shelf.put(NOTES).search(text), shelf.recall(text)) == (["locks"], [])


def test_an_eager_recall_takes_a_title_with_one_of_three_rare_words_but_not_of_four(shelf):
    shelf.put(NOTES)
    assert (shelf.recall("Reserve seats with Zookeeper"), shelf.recall("Reserve seats with Zookeeper", eager=True)) == (
        [],
        ["locks"],
    )
    assert shelf.recall("Upgrade the Postgres backup script", eager=True) == []


def test_an_eager_recall_takes_three_near_misses_at_most(shelf):
    shelf.put({f"n{n}": note("Seats") for n in range(2)} | {f"m{n}": note("Zookeeper") for n in range(2)})
    shelf.put({f"r{n}": note("Reserve") for n in range(2)})
    assert len(shelf.recall("Reserve seats with Zookeeper", eager=True)) == 3


def test_critical_notes_on_the_file_are_in_whatever_the_limits(shelf):
    anchors = "['file:booking/**']"
    shelf.put({f"c{n}": note(f"Rule {n}", f"## Invariants\n\nNumber {n} holds.", anchors=anchors) for n in range(4)})
    shelf.put({"plain": note("Plain", anchors="['file:booking/seats.py']")})
    found = shelf.library.recall(files=["booking/seats.py"], limit=2, tokens=1)
    assert [each.text for each in found] == [f"[[c{n}]] Rule {n}\nInvariants:\nNumber {n} holds." for n in range(4)]


def test_at_most_five_notes_share_the_budget_and_invariants_come_first(shelf):
    shelf.put({f"n{n}": note("Lifeboat drills", "## Decision\n\n" + "Drill often. " * 500) for n in range(4)})
    shelf.put({f"r{n}": note("Lifeboat drills", RULE) for n in range(3)})
    found = shelf.library.recall("lifeboat drills")
    assert len(found) == 5
    assert found[0].note.critical
    assert 800 < sum(count_tokens(each.text) for each in found) <= 1000


def test_what_was_shown_is_not_replaced_by_weaker_matches(shelf):
    shelf.put({f"n{n}": note("Lifeboat drills") for n in range(8)})
    assert shelf.recall("lifeboat drills", exclude=shelf.recall("lifeboat drills")) == []


def test_specs_and_marked_drafts_ground_but_rules_tasks_and_indexes_do_not(shelf):
    text = "# Wheelchair boarding\n"
    shelf.put(dict.fromkeys(["specs/boarding.md", "specs/RULES.md", "specs/1-x/tasks.md", "adr/README.md"], text))
    shelf.put({".memory/tasks/t.md": text, "lesson": note("Wheelchair boarding", status="draft")})
    firsts = {each.text.partition("\n")[0] for each in shelf.library.recall("wheelchair boarding")}
    assert firsts == {"[[boarding]] Wheelchair boarding (spec)", "[[lesson]] Wheelchair boarding (unverified draft)"}


def test_a_path_that_a_record_names_grounds_it_only_if_it_is_one(shelf):
    shelf.put({"adr/0001-a.md": "# Releases\n\nThe CI/CD job runs `ops/ship.sh`.\n", "ops/ship.sh": ""})
    question = "Write a glossary for new staff that explains berths, tides, manifests, bunkers, pilots and {}"
    assert (shelf.recall(question.format("CI/CD")), shelf.recall(question.format("ops/ship.sh"))) == ([], ["0001-a"])


@pytest.mark.parametrize(
    ("title", "question"),
    [
        ("Очередь писем хранится в таблице", "Какую очередь выбрать для писем?"),
        ("Черга листів живе в таблиці", "Яку чергу обрати для листів?"),
        ("邮件队列使用数据表", "我们应该用哪个队列来发送邮件？"),
    ],
)
def test_questions_in_other_languages_ground_too(shelf, title, question):
    assert shelf.put(NOTES | {"mail": note(title)}).recall(question) == ["mail"]


def test_a_templates_comments_are_neither_searched_nor_shown(shelf):
    shelf.put({"n": note("Lifeboat drills", "<!-- Explain the glacier, as in ice/berg.py -->\n\nWeekly.")})
    assert shelf.search("glacier") == shelf.governing("ice/berg.py") == []
    assert shelf.library.recall("lifeboat drills")[0].text == "[[n]] Lifeboat drills\nWeekly."


@pytest.mark.parametrize("name", ["symbol:test_escape[a/../b]", "symbol:quote\u200b"])
def test_a_name_that_is_no_anchor_does_not_stop_grounding(shelf, name):
    assert shelf.put({"n": note("Entry", anchors="['entity:Cabin']")}).recall(anchors=[name, "entity:Cabin"]) == ["n"]
