"""The vertical shift: a turn moves from what the system should do to how to build it."""

from functools import cache

from groundwire.modes.shifts.evidence import evidence_in
from groundwire.modes.shifts.weights import WEIGHTS_FILE, Weights, score


def is_vertical_shift(text: str) -> bool:
    """Whether a person's turn or a model's reply asks, proposes or instructs how to build something.

    One such sentence is enough. The answer is a statistical guess that leans towards firing.
    """
    weights = _shipped_weights()
    return any(score(sentence, weights.weigh) > weights.threshold for sentence in evidence_in(text))


@cache
def _shipped_weights() -> Weights:
    return Weights(WEIGHTS_FILE.read_bytes())
