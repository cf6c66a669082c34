"""The outcome of a track that has stopped, and the words for it."""

from groundwire.orchestrator.plans.plan import Plan
from groundwire.orchestrator.runs.events import Outcome
from groundwire.orchestrator.track.job import Job
from groundwire.orchestrator.track.state import TrackState

_WORK_IS_KEPT = "The work is in the tree, and the same command goes on from there."


def ending_of(state: TrackState, plan: Plan | None, job: Job) -> tuple[Outcome, str]:
    match state["signal"]:
        case "all done" if plan and job.one_stage and state["title"]:
            return "green", f"The stage is green and committed. `groundwire autopilot` takes {plan.path} to its end."
        case "all done" if plan:
            return "green", f"Every stage of {plan.path} is green and committed."
        case "all done":
            return "green", "The change is in the work tree, uncommitted."
        case "question":
            return "blocked", f"A question needs you: {state['reason']} Reply by adding --answer to the same command."
        case "brake":
            return "defect", f"{state['reason']} {_WORK_IS_KEPT}"
        case _:
            return "blocked", f"{state['reason']} {_WORK_IS_KEPT}"
