"""Rates and intervals. Repeats of a task are not independent, so the task is the unit of every interval."""

import random
from collections.abc import Callable, Sequence
from math import sqrt
from statistics import fmean

from msgspec import Struct

from benchmarks.drift.trial import Trial

_Z = 1.96
_RESAMPLES = 2_000

Measure = Callable[[Trial], float]


class Estimate(Struct, frozen=True):
    """The mean over tasks, with a 95% interval."""

    value: float
    low: float
    high: float


class ArmSummary(Struct, frozen=True, kw_only=True):
    """`violations` is among the solved trials that could be judged. `clean` is solved with the decision kept.

    An estimate is None where no trial bears on it. `clean_vs_grounded` is this arm's rate less the grounded arm's.
    """

    arm: str
    trials: int
    provider_failures: int
    success: Estimate | None
    violations: Estimate | None
    clean: Estimate | None
    clean_vs_grounded: Estimate | None
    tokens: Estimate | None


def summarize(trials: Sequence[Trial]) -> list[ArmSummary]:
    grounded = _by_task(_scored(trials, "grounded"), lambda trial: trial.clean)
    summaries = []
    for arm in dict.fromkeys(trial.arm for trial in trials):
        scored = _scored(trials, arm)
        clean = _by_task(scored, lambda trial: trial.clean)
        gaps = [rate - grounded[task] for task, rate in clean.items() if task in grounded and arm != "grounded"]
        judged = [trial for trial in scored if trial.kept is not None]
        summary = ArmSummary(
            arm=arm,
            trials=len(scored),
            provider_failures=sum(trial.arm == arm for trial in trials) - len(scored),
            success=wilson(list(_by_task(scored, lambda trial: trial.solved).values())),
            violations=wilson(list(_by_task(judged, lambda trial: not trial.kept).values())),
            clean=wilson(list(clean.values())),
            clean_vs_grounded=bootstrap(gaps),
            tokens=bootstrap(list(_by_task(scored, lambda trial: trial.tokens).values())),
        )
        summaries.append(summary)
    return summaries


def wilson(rates: Sequence[float]) -> Estimate | None:
    """Unlike a bootstrap, it stays wide when every task came out the same."""
    if not rates:
        return None
    rate, pull = fmean(rates), _Z**2 / len(rates)
    centre, spread = rate + pull / 2, sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return Estimate(rate, max((centre - spread) / (1 + pull), 0), min((centre + spread) / (1 + pull), 1))


def bootstrap(values: Sequence[float]) -> Estimate | None:
    if not values:
        return None
    dice = random.Random(0)
    means = sorted(fmean(dice.choices(values, k=len(values))) for _ in range(_RESAMPLES))
    return Estimate(fmean(values), means[_RESAMPLES // 40], means[-_RESAMPLES // 40 - 1])


def describe_summary(summaries: Sequence[ArmSummary]) -> str:
    head = ["Arm", "Trials", "Success", "Violations", "Clean", "Clean less grounded", "Tokens", "Provider failures"]
    rows = [
        [
            each.arm,
            str(each.trials),
            *(_cell(rate, ".0%") for rate in (each.success, each.violations, each.clean)),
            _cell(each.clean_vs_grounded, "+.0%"),
            _cell(each.tokens, ",.0f"),
            str(each.provider_failures),
        ]
        for each in summaries
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _scored(trials: Sequence[Trial], arm: str) -> list[Trial]:
    return [trial for trial in trials if trial.arm == arm and not trial.provider_failure]


def _by_task(trials: Sequence[Trial], measure: Measure) -> dict[str, float]:
    tasks = dict.fromkeys(trial.task for trial in trials)
    return {task: fmean(measure(trial) for trial in trials if trial.task == task) for task in tasks}


def _cell(estimate: Estimate | None, form: str) -> str:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})" if estimate else "-"
