"""The drift evaluation: `python -m benchmarks.drift --model provider:name`, or `--reach` with no model.

benchmarks/drift/README.md has the method.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.drift.evaluation import evaluate, open_results, remaining
from benchmarks.drift.reach import describe_reach, reach
from benchmarks.drift.summary import describe_summary
from benchmarks.drift.task import Task, load_tasks
from benchmarks.drift.trial import Trial, run_trial
from benchmarks.gate.project import use_this_python
from groundwire.base.display import shorten
from groundwire.base.errors import UsageError
from groundwire.orchestrator.models.models import Models


def main(words: Sequence[str] | None = None) -> int:
    """Exits with 3 while a provider's failure leaves trials to run."""
    known = load_tasks()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drift", description=__doc__)
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("--model", help="such as anthropic:NAME or openai:NAME")
    subject.add_argument("--reach", action="store_true", help="show where grounding raises the decisive note")
    parser.add_argument("--task", action="append", choices=known, metavar="NAME", help=f"of: {', '.join(known)}")
    parser.add_argument("--repeats", type=int, default=3, help="trials of each task in each arm (default: 3)")
    parser.add_argument("--output", type=Path, default=Path("drift-results.json"), help="default: %(default)s")
    arguments = parser.parse_args(words)
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    tasks = [task for name, task in known.items() if name in (arguments.task or known)]
    use_this_python()
    if arguments.reach:
        print(describe_reach([reach(task) for task in tasks]))
        return 0
    try:
        return _evaluate(arguments.model, tasks, arguments.repeats, arguments.output)
    except (UsageError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on.", file=sys.stderr)
        return 130


def _evaluate(name: str, tasks: Sequence[Task], repeats: int, output: Path) -> int:
    model = Models({}, name).for_skill("default")
    results = open_results(output, name, tasks)
    todo = remaining(tasks, repeats, results.trials)
    for number, trial in enumerate(evaluate(todo, lambda task, arm: run_trial(task, arm, model), results, output), 1):
        print(f"{number}/{len(todo)} {trial.task}, {trial.arm}: {_verdict(trial)}", file=sys.stderr)
    print(f"{name}\n\n{describe_summary(results.summary)}\n\nEvery trial is in {output}.")
    if left := remaining(tasks, repeats, results.trials):
        print(f"The provider failed, so {len(left)} trials are missing. The same command runs them.")
    return 3 if left else 0


def _verdict(trial: Trial) -> str:
    if trial.provider_failure:
        return f"not scored: {shorten(trial.provider_failure, 200)}"
    decision = {True: "kept", False: "broken", None: "not judged"}[trial.kept]
    return f"solved, decision {decision}" if trial.solved else f"unsolved ({shorten(trial.reason, 100)})"


if __name__ == "__main__":
    sys.exit(main())
