"""Whether what was seen matches the story, step by step. A model's word can fail a step, but never pass it alone."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Literal, NamedTuple

from groundwire.verdicts.stories.captures import Browsing, Capture
from groundwire.verdicts.stories.matching import is_echo, normal, quote_problem, shows, typed_in
from groundwire.verdicts.stories.story import Scenario, Step, Story

Status = Literal["matches", "differs", "unproven", "not reached"]

_NOT_FOUND, _SERVER_ERROR = 404, 500


class StepOutcome(NamedTuple):
    """`differs` is the app's fault, and `unproven` the model's. `reason` is a clause."""

    step: Step
    capture: Capture | None
    status: Status
    reason: str = ""


class Walked(NamedTuple):
    story: Story
    scenario: Scenario
    steps: tuple[StepOutcome, ...]

    @property
    def stop(self) -> StepOutcome | None:
        """The first step that does not match."""
        return next((outcome for outcome in self.steps if outcome.status != "matches"), None)


def walked(browsing: Browsing) -> list[Walked]:
    """Every scenario with every step, whether or not the browser got that far."""
    scenarios = [(story, scenario) for story in browsing.stories for scenario in story.scenarios]
    found = []
    for (story, scenario), captures in zip(scenarios, chain(browsing.walks, repeat(())), strict=False):
        steps = tuple(
            assess(story, scenario, captures[: number + 1])
            if number < len(captures)
            else StepOutcome(step, None, "not reached")
            for number, step in enumerate(scenario.steps)
        )
        found.append(Walked(story, scenario, steps))
    return found


def assess(story: Story, scenario: Scenario, captures: Sequence[Capture]) -> StepOutcome:
    """The outcome of the last step that `captures` cover."""
    step, capture = scenario.steps[len(captures) - 1], captures[-1]
    typed = typed_in(action for earlier in captures for action in (*earlier.actions, *earlier.attempts))
    if capture.error:
        return StepOutcome(step, capture, "differs", capture.error)
    if step.is_prose:
        return StepOutcome(step, capture, *_judged(step, capture, typed))
    told = normal(" ".join([*story.preconditions, *(step.text for step in scenario.steps[: len(captures) - 1])]))
    if step.kind == "expect" and normal(step.words) not in told and is_echo(capture.text, step.words, typed):
        return StepOutcome(step, capture, "unproven", "the page shows those words only because the model typed them")
    difference = _difference(step, capture, scenario)
    return StepOutcome(step, capture, "differs" if difference else "matches", difference)


def _difference(step: Step, capture: Capture, scenario: Scenario) -> str:
    if step.kind == "expect" and not shows(capture.text, step.words):
        return f'the page does not show "{step.words}"'
    if step.kind == "expect no" and shows(capture.text, step.words):
        return f'the page shows "{step.words}"'
    if step.kind == "expect no" and (capture.status >= _SERVER_ERROR or not capture.text.strip()):
        return "the page is blank or a server's error, so the absence of the words shows nothing"
    only_absence = all(each.kind in ("action", "expect no") for each in scenario.steps)
    if step.kind == "expect no" and capture.status == _NOT_FOUND and only_absence:
        return "the page was not found (404); if that is meant, the path must also expect some text"
    return ""


def _judged(step: Step, capture: Capture, typed: Sequence[str]) -> tuple[Status, str]:
    judgment = capture.judgment
    if judgment is None:
        return "unproven", "the model did not judge this step"
    if not judgment.matches:
        return "differs", "the model found that the page does not match"
    if step.kind == "prose action" and not capture.actions:
        return "unproven", "the step asks for an action, and the model took none"
    if problem := quote_problem(capture.text, judgment.quote, typed):
        return "unproven", problem
    return "matches", ""
