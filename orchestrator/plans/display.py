"""A plan as text for a person, showing how each line was understood."""

import re

from groundwire.orchestrator.plans.plan import Plan, Stage


def describe_plan(plan: Plan) -> str:
    """Control characters in the plan are replaced, so it cannot drive a terminal."""
    done = len(plan.stages) - len(plan.open_stages)
    facts = [plan.path, f"{plan.format} format", plan.status, f"{done} of {len(plan.stages)} stages done"]
    lines = [plan.title, ", ".join(filter(None, facts))]
    if plan.companions:
        lines.append(f"read with: {', '.join(plan.companions)}")
    lines.append("")
    width = len(str(len(plan.stages)))
    for stage in plan.stages:
        lines.append(f"{stage.number:>{width}} {_box(stage.done)} {stage.title}")
        lines += [" " * (width + 5) + detail for detail in _details(stage)]
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines)


def _details(stage: Stage) -> list[str]:
    fields = {
        "kind": stage.kind,
        "files": ", ".join(stage.files),
        "tests may change": ", ".join(stage.tests_may_change),
        "specs may change": ", ".join(stage.specs_may_change),
        "check": stage.check,
        "story": ", ".join(stage.stories),
    }
    subtasks = [f"{_box(task.done)} {task.title}{' (optional)' * task.optional}" for task in stage.subtasks]
    return [f"{name}: {value}" for name, value in fields.items() if value] + subtasks


def _box(done: bool) -> str:
    return "[x]" if done else "[ ]"
