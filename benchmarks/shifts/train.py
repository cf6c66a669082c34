"""python -m benchmarks.shifts.train: fit the weights, choose the threshold by cross-validation, and write both.

Turns written together resemble each other, so a fold leaves out whole files. The held-out turns are never read here.
The threshold is set so that `FALSE_FIRES` of the other turns fire, so the printed rate of false alarms is an input.
"""

import random
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence

from benchmarks.shifts.fitting import Example, fit, weigher
from benchmarks.shifts.turns import BATCHES, DEVELOPMENT, Turn, print_rates, read_turns
from groundwire.modes.shifts.vertical import WEIGHTS_FILE, encode_weights, evidence_in, score

FOLDS = 6
FALSE_FIRES = 0.07
JOINED_LENGTHS = (4, 10)


def joined(turns: Sequence[Turn]) -> Iterator[Turn]:
    """Long turns made of short ones, with one shift among them or none, since few written turns are long."""
    chooser = random.Random(0)
    for language in sorted({turn.language for turn in turns}):
        shifts = [turn.text for turn in turns if turn.language == language and turn.vertical]
        others = [turn.text for turn in turns if turn.language == language and not turn.vertical]
        for length in JOINED_LENGTHS:
            yield Turn("\n".join(chooser.choices(others, k=2 * length)), language, False)
            yield Turn("\n".join([*chooser.choices(others, k=length), *chooser.choices(shifts, k=2)]), language, True)


def examples_of(turns: Sequence[Turn]) -> list[Example]:
    return [Example(evidence_in(turn.text), turn.vertical) for turn in (*turns, *joined(turns))]


def scores_out_of_fold(batches: Sequence[Sequence[Turn]], always: Sequence[Example]) -> dict[Turn, float]:
    examples = [examples_of(batch) for batch in batches]
    scores = {}
    for fold in range(FOLDS):
        kept = [example for number, batch in enumerate(examples) if number % FOLDS != fold for example in batch]
        weigh = weigher(fit([*always, *kept]))
        for turn in (turn for batch in batches[fold::FOLDS] for turn in batch):
            scores[turn] = max((score(sentence, weigh) for sentence in evidence_in(turn.text)), default=0.0)
    return scores


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
    batches = [read_turns(file) for file in BATCHES]
    # The word lists were tuned on these, so they teach but would flatter a fold.
    development = examples_of(read_turns(DEVELOPMENT))
    scores = scores_out_of_fold(batches, development)
    others = sorted((value for turn, value in scores.items() if not turn.vertical), reverse=True)
    threshold = others[int(FALSE_FIRES * len(others))]
    print_rates(f"cross-validation at {threshold:.3f}", {turn: value > threshold for turn, value in scores.items()})
    weights = fit([*development, *(example for batch in batches for example in examples_of(batch))])
    WEIGHTS_FILE.write_bytes(encode_weights(weights, threshold))
    print(f"{len(weights)} features written to {WEIGHTS_FILE}")


if __name__ == "__main__":
    main()
