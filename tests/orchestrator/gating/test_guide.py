"""Stories in prose, through a track with a scripted `validate` subagent and a real browser."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from groundwire.orchestrator.runs.events import Gated, Requested
from groundwire.testing import call, finish, say, together
from tests.support.cafe import PAGE, STORY, dead_button, needs_browser, open_cafe, settings, started_by
from tests.support.parking import Cast, run, write

pytestmark = [needs_browser, pytest.mark.slow]

PROSE = """\
## Steps
1. Fill "What is broken?" with "Toaster"
2. Ask for a place in the queue
## Expected results
- The visitor learns their number
- Expect text "Toaster (Bicycles)"
"""
PLAN = "---\nstatus: active\n---\n# Check\n\n- [ ] See that tickets work\n  - kind: check\n  - story: take-a-ticket\n"
CLICK = call("browser_act", action="click", target="Take a ticket")
NUMBER = finish("It gives a number.", matches=True, quote="Your ticket is number 1")
HONEST = [CLICK, NUMBER, NUMBER]


@pytest.fixture
def cafe(repo):
    return open_cafe(repo, {"groundwire.toml": settings(), STORY: PROSE, "plans/free-places.md": PLAN})


def gates(repo, cast):
    """Run the plan as a track does, in a thread of its own."""
    events = []
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, repo, cast, listeners=[events.append]).result()
    return [event for event in events if isinstance(event, Gated)], events


def test_a_model_carries_out_the_prose_and_its_requests_are_the_runs(cafe):
    cast = Cast(validate=HONEST)
    [gated], events = gates(cafe, cast)
    assert gated.verdict == "green" and "[x]" in cafe.read("plans/free-places.md")
    assert sum(isinstance(event, Requested) and event.skill == "validate" for event in events) == 3
    first, _, result = cast["validate"].requests
    assert 'button "Take a ticket"' in first.text
    assert "browser_act" in first.tools and not {"shell", "write_file"} & first.tools
    assert "browser_act" not in result.tools
    assert 'The model did: `click "Take a ticket"`' in cafe.read(gated.report)


def test_a_match_claimed_with_words_that_are_not_on_the_page_is_refused(cafe):
    cafe.commit({PAGE: dead_button(cafe)})
    cast = Cast(validate=[CLICK, *[NUMBER] * 9])
    [gated], _ = gates(cafe, cast)
    assert gated.verdict == "blocked" and "the quote is not in the page's text" in gated.findings[0]
    assert "The match is refused" in cast["validate"].requests[2].last
    assert "[ ]" in cafe.read("plans/free-places.md")


def test_a_model_that_skips_the_step_gets_no_green(cafe):
    [gated], _ = gates(cafe, Cast(validate=[finish("Fine.", matches=True, quote="Take a ticket")] * 9))
    assert gated.verdict == "blocked" and "the model took none" in gated.findings[0]


def test_the_runs_budget_stops_the_model_and_with_it_the_app_and_the_browser(cafe):
    cafe.commit({"groundwire.toml": settings() + "[limits]\ntokens = 20_000\n"})
    before, cast = started_by(), Cast(validate=[together(say("Let me think. " * 8_000), CLICK), NUMBER])
    assert "limits.tokens" in run(cafe, cast).reason
    assert len(cast["validate"].requests) == 1 and set(started_by()) <= set(before)


def test_a_mismatch_goes_to_diagnose_and_the_mended_page_lands(cafe):
    whole = cafe.read(PAGE)
    cafe.commit({PAGE: dead_button(cafe)})
    cast = Cast(
        work=[finish(), write(PAGE, whole), finish()],
        validate=[CLICK, finish("Nothing happens.", matches=False), *HONEST],
        diagnose=[finish("The id changed.", verdict="located", locations=[{"path": PAGE, "line": 15}])],
    )
    gated, _ = gates(cafe, cast)
    assert [gate.verdict for gate in gated] == ["defect", "green"], gated
    told = cast["diagnose"].requests[0].text
    assert all(part in told for part in ("Ask for a place", "Nothing happens.", "Repair café", "addEventListener"))
