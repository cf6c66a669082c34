"""The messages of the track's commits. Their trailers are how a resumed run and `undo` know them."""

import textwrap

from groundwire.foundation.display import one_line
from groundwire.foundation.git import Git
from groundwire.orchestrator.plans.plan import Plan, Stage
from groundwire.verdicts.report import Report

PLAN_TRAILER = "Groundwire-Plan"
STAGE_TRAILER = "Groundwire-Stage"
STEP_TRAILER = "Groundwire-Step"

MAX_NOTES = 1_200
_RECENT_COMMITS = 20


def for_stage(plan: Plan, stage: Stage, notes: str, report: Report, step: str) -> str:
    """The worker's words are quoted, so that they cannot pass for the gate's or for a trailer."""
    quoted = textwrap.fill(one_line(notes)[:MAX_NOTES], 72, initial_indent="> ", subsequent_indent="> ")
    tests = report.tests
    gate = f"Gate: green, {report.proof}. {tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped."
    trailers = f"{PLAN_TRAILER}: {one_line(plan.path)}\n{STAGE_TRAILER}: {stage.number}\n{STEP_TRAILER}: {step}"
    return "\n\n".join(filter(None, [one_line(stage.title), quoted, gate, trailers]))


def for_paperwork(subject: str, plan: Plan) -> str:
    return f"{one_line(subject)}\n\n{PLAN_TRAILER}: {one_line(plan.path)}"


def made_by(git: Git, step: str) -> bool:
    """Whether this step of a run has already made its commit."""
    messages = git.text("log", f"--max-count={_RECENT_COMMITS}", "--no-show-signature", "--format=%B")
    return f"{STEP_TRAILER}: {step}" in messages.splitlines()
