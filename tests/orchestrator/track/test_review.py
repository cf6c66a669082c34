from pathlib import Path

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic import BaseModel

import groundwire
from groundwire.skills.subagent import Subagent
from groundwire.testing import call, finish
from tests.support.parking import ADD_CAP, BOTCH_CAP, CAPPED, MEND_CAP, PLAN, QUICK_GATE, Cast, write

ONE_PASS = {"groundwire.toml": QUICK_GATE + "[limits]\npasses = 1\n"}
DOCUMENT = [write("TARIFF.md", "Fifteen a day.\n"), finish()]


def auditor(name="audit", mode="reconnaissance", **more):
    return Subagent(name, instructions="Look for what is missing.", mode=mode, **more)


def documented(change):
    return [] if "TARIFF.md" in change.files else ["Describe the cap in TARIFF.md."]


def autopilot(repo, cast, *reviewers, **more):
    return groundwire.autopilot(root=repo.root, model=cast, reviewers=reviewers, **more)


@pytest.mark.slow
def test_an_objection_goes_back_to_the_worker_as_a_pass(parking):
    seen, cast = [], Cast(work=[*ADD_CAP, *DOCUMENT], audit=[finish("No.", objections=["Say which day."])])
    result = autopilot(parking, cast, documented, auditor(), seen.append)
    assert (result.outcome, result.stages[0].passes, cast["diagnose"].requests) == ("green", 2, [])
    assert "- documented: Describe the cap in TARIFF.md.\n- audit: Say which day." in cast["work"].requests[-1].text
    assert (
        "+def day_fee_cents" in cast["audit"].requests[0].text and "Added the cap" not in cast["audit"].requests[0].text
    )
    assert (seen[0].task, seen[0].files) == ("Cap the daily fee", ("parking/fees.py", "tests/test_cap.py"))
    assert "Objections" not in Path(result.report).read_text()


@pytest.mark.slow
def test_a_reviewer_is_not_shown_the_note_that_quotes_its_last_objection(parking):
    def thrifty(change):
        return ["Too dear."] if "Too dear" in change.diff or "TARIFF.md" not in change.files else []

    parking.commit(ONE_PASS)
    assert autopilot(parking, Cast(work=ADD_CAP), thrifty).outcome == "defect"
    assert autopilot(parking, Cast(work=DOCUMENT), thrifty).stages[0].verdict == "green"


@pytest.mark.slow
def test_an_objection_that_stands_is_a_defect(parking):
    head, lines = parking.commit(ONE_PASS), []
    result = autopilot(parking, Cast(work=ADD_CAP), lambda _: "Too dear.", on_progress=lines.append)
    assert (result.outcome, result.stages[0].verdict, parking.head) == ("defect", "defect", head)
    assert "Too dear." in result.reason and "## Objections" in Path(result.report).read_text()
    assert any("review" in line and "Too dear." in line for line in lines)


@pytest.mark.slow
def test_no_reviewer_is_asked_without_a_green_gate(parking):
    parking.commit(ONE_PASS)
    seen = []
    assert (autopilot(parking, Cast(work=BOTCH_CAP), seen.append).outcome, seen) == ("defect", [])


@pytest.mark.slow
@pytest.mark.parametrize("reviewer", [lambda _: 1 / 0, lambda _: False, lambda _: [3]])
def test_a_reviewer_that_fails_blocks_and_is_asked_again(parking, reviewer):
    head, seen = parking.head, []
    result = autopilot(parking, Cast(work=ADD_CAP), reviewer)
    assert (result.outcome, parking.head) == ("blocked", head) and "`<lambda>` failed" in result.reason
    cast = Cast()
    assert (autopilot(parking, cast, seen.append).outcome, len(seen), cast["work"].requests) == ("green", 1, [])


@pytest.mark.slow
def test_a_subagent_that_does_not_finish_passes_nothing(parking):
    result = autopilot(parking, Cast(work=ADD_CAP, audit=[call("read_file", path="run_tests.py")] * 20), auditor())
    assert result.outcome == "blocked" and "`audit` did not finish" in result.reason


@pytest.mark.slow
@pytest.mark.parametrize("as_subagent", [False, True])
def test_what_a_reviewer_writes_is_not_committed_ungated(parking, as_subagent):
    head, broken = parking.commit(ONE_PASS), CAPPED.replace("1500", "9999")

    def meddle(_change):
        parking.write({"parking/fees.py": broken})

    cast = Cast(work=ADD_CAP, audit=[write("parking/fees.py", broken)])
    result = autopilot(parking, cast, auditor(mode="code") if as_subagent else meddle)
    assert result.outcome == "blocked" and "reviewed them: parking/fees.py" in result.reason
    assert (autopilot(parking, Cast(), keep_edits=True).outcome, parking.head) == ("defect", head)


@pytest.mark.slow
def test_a_run_that_stopped_after_its_gate_meets_the_new_calls_reviewers(parking):
    def stop(_request):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        autopilot(parking, Cast(work=[*BOTCH_CAP, *MEND_CAP], step_done=[stop]))
    assert autopilot(parking, Cast(work=DOCUMENT), documented).stages[0].passes == 3


@pytest.mark.slow
def test_a_reviewer_can_ask_a_person_through_the_callers_checkpointer(parking):
    def person(change):
        return interrupt(change.files)

    assert "Nobody here can answer" in autopilot(parking, Cast(work=ADD_CAP), person).reason
    graph = groundwire.track_graph(root=parking.root, model=Cast(), reviewers=[person], checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    assert "parking/fees.py" in graph.invoke({"plan": PLAN}, thread)["__interrupt__"][0].value
    assert graph.invoke(Command(resume=[]), thread)["result"].outcome == "green"


@pytest.mark.slow
def test_the_worker_gets_the_callers_tool_and_a_reviewer_does_not(parking):
    @tool
    def ticket(number: int) -> str:
        """Read a ticket."""
        return f"Ticket {number} asks for a cap."

    cast = Cast(work=[call("ticket", number=7), *ADD_CAP], audit=[])
    assert (
        groundwire.work("Cap", root=parking.root, model=cast, tools=[ticket], reviewers=[auditor()]).outcome == "green"
    )
    assert "Ticket 7" in cast["work"].requests[1].last and "ticket" not in cast["audit"].requests[0].tools


class Risk(BaseModel):
    level: str


async def later(_change):
    return []


@pytest.mark.parametrize(
    ("reviewers", "cause"),
    [
        (documented, "takes a list"),
        (["audit"], "cannot review"),
        ([later], "is async"),
        ([auditor("work")], "already has"),
        ([auditor("review")], "already has"),
        ([auditor(), auditor()], "already has"),
        ([auditor(result=Risk)], "`objections`"),
    ],
)
def test_what_cannot_review_is_refused_at_once(reviewers, cause):
    with pytest.raises(groundwire.UsageError, match=cause):
        groundwire.track_graph(reviewers=reviewers)


@pytest.mark.slow
def test_a_misspelt_objection_is_not_taken_for_consent(parking):
    head = parking.commit(ONE_PASS)
    cast = Cast(work=ADD_CAP, audit=[finish(objection=["Too dear."]), finish(objections=["Too dear."])])
    assert (autopilot(parking, cast, auditor()).outcome, parking.head) == ("defect", head)
    assert "finish has no `objection`. Its arguments are summary, objections." in cast["audit"].requests[1].last
