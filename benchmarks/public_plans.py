"""Read other people's plans, and count the stages that could not run: python -m benchmarks.public_plans FOLDER

Every `tasks.md` and `plan.md` under FOLDER is read with its boxes opened, and then ticked stage by stage. The suspects
are found by rules that are wider than the reader's own, so read them. `--list` prints every stage, to judge by hand.

A stage can never turn green if it has to change something and has nothing to change, or has to prove what no test can
show. For the published figures, a model judged that from the titles and, where in doubt, from the tasks. The plans were
in spec-kit, Kiro, OpenSpec, superpowers, BMAD and plain Markdown, and no rule was changed after they were read. The
repositories that the rules were tuned on were not all recorded, so one of them could be among these.
"""

import re
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

from groundwire.base.errors import UsageError
from groundwire.orchestrator.plans.parse import parse_plan
from groundwire.orchestrator.plans.ticks import tick, without_progress

STEP = re.compile(
    r"(^|[\d:.*] ?)(commit|push|(open|create) (a |the )?(PR\b|pull request)|run (it|(the )?tests?)\W*$)", re.I
)
VERIFIES = re.compile(r"verif|validat|checkpoint|\bqa\b|smoke|audit|review|baseline|\brun\b|manual", re.I)
FAILS = re.compile(r"\bfail(ing)?\b|tests? first|\bred\b|TDD", re.I)
NO_BEHAVIOUR = re.compile(r"\b(set ?up|docs?|documentation|refactor\w*|rename|clean ?up|types|tests|migration)\b", re.I)


def suspicion(stage):
    if STEP.search(stage.title):
        return "a mere step"
    if FAILS.search(stage.title):
        return "its tests must fail"
    if stage.kind != "check" and VERIFIES.search(stage.title):
        return "must change something, and may only verify"
    if stage.kind in ("feature", "fix") and NO_BEHAVIOUR.search(stage.title):
        return "needs proof, and may add no behaviour"
    return ""


def runs_to_its_end(content, path, stages):
    """Each tick closes its own stage alone, and changes nothing but progress."""
    ticked = content
    for position, stage in enumerate(stages, 1):
        ticked = tick(ticked, path, stage.number)
        if [each.title for each in parse_plan(ticked, path).open_stages] != [s.title for s in stages[position:]]:
            return False
    return without_progress(ticked, path) == content


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true")
    arguments, counts = parser.parse_args(), Counter()
    for file in sorted(file for file in arguments.folder.rglob("*.md") if file.name in ("tasks.md", "plan.md")):
        path = file.as_posix()
        name, content = file.relative_to(arguments.folder).parent, without_progress(file.read_bytes(), path)
        try:
            plan = parse_plan(content, path)
        except UsageError as error:
            counts["refused"] += 1
            print(f"{name}: refused: {str(error)[:60]}")
            continue
        counts.update(["plans", f"format {plan.format}"])
        if not runs_to_its_end(content, path, plan.open_stages):
            counts["ticked wrongly"] += 1
            print(f"{name}: ticked wrongly")
        for stage in plan.stages:
            suspect = suspicion(stage)
            counts.update(["stages", f"kind {stage.kind or 'none'}", *["suspects"] * bool(suspect)])
            counts.update({"files named": len(stage.files), "tasks left to a person": len(stage.left)})
            if suspect or arguments.list:
                print(f"{name} {stage.number} [{stage.kind}] {stage.title[:70]}{f': {suspect}' * bool(suspect)}")
    for name, count in sorted(counts.items()):
        print(f"{count:5} {name}")


if __name__ == "__main__":
    main()
