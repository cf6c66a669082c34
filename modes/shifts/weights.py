"""The fitted weights, and the score that they give a sentence.

The file is a line `format N`, a line `threshold T`, then sorted lines of a feature and its two weights, parted by tabs.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from pathlib import Path

WEIGHTS_FILE = Path(__file__).with_name("weights.tsv")
FORMAT = 1

Pair = tuple[float, float]


def chances(evidence: Mapping[str, float], weigh: Callable[[str], Pair]) -> Pair:
    """How likely it is that the sentence has a technical subject, and that it looks ahead instead of describing."""
    subject = stance = 0.0
    for feature, strength in evidence.items():
        for_subject, for_stance = weigh(feature)
        subject += strength * for_subject
        stance += strength * for_stance
    return (1 + math.tanh(subject / 2)) / 2, (1 + math.tanh(stance / 2)) / 2


def score(evidence: Mapping[str, float], weigh: Callable[[str], Pair]) -> float:
    """A shift needs both, so no heap of technical words makes one out of a description."""
    return math.prod(chances(evidence, weigh))


class Weights:
    """Searches the lines where they lie, since parsing them all would cost a hook more than the turn does."""

    def __init__(self, content: bytes) -> None:
        version, threshold, *self._lines = content.splitlines()
        if version != b"format %d" % FORMAT:
            raise ValueError(f"{WEIGHTS_FILE} is not in format {FORMAT}. Install Groundwire again.")
        self.threshold = float(threshold.split()[1])

    def weigh(self, feature: str) -> Pair:
        """A feature that training never saw weighs nothing."""
        key = f"{feature}\t".encode()
        position = bisect_left(self._lines, key)
        if position == len(self._lines) or not self._lines[position].startswith(key):
            return 0.0, 0.0
        _, subject, stance = self._lines[position].split(b"\t")
        return float(subject), float(stance)


def encode_weights(weights: Mapping[str, Pair], threshold: float) -> bytes:
    lines = sorted(f"{feature}\t{one:.2f}\t{other:.2f}" for feature, (one, other) in weights.items())
    return "\n".join([f"format {FORMAT}", f"threshold {threshold:.3f}", *lines, ""]).encode()
