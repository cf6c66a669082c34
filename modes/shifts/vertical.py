"""The vertical shift: a turn moves from what the system should do to how to build it.

A sentence does so when it both takes a stance (proposes, chooses or instructs) and is about technical things. Words
that business shares with engineering, such as queue or table, count only beside other evidence.
"""

from collections import Counter

from groundwire.modes.shifts.lexicon import Match, find, longest, phrases
from groundwire.modes.shifts.mentions import find_mentions
from groundwire.modes.shifts.words import clipped, sentences, split_code, words

# Each word belongs to one of these lists at most, so `plain` can claim "business model" before `shared` sees "model".
_VOCABULARY = (
    "plain",
    "technology",
    "technical",
    "programming",
    "engineering",
    "making",
    "shared",
    "setting",
    "lead-in",
)
_TOWARDS_HOW = ("design", "method", "new part", "proposal", "choice", "leaning")
_AWAY_FROM_HOW = ("enquiry", "existing", "wish", "business aim", "deferral")
_STANCES = _TOWARDS_HOW + _AWAY_FROM_HOW
_ACTIONS = ("engineering", "making")
_SHORT_TURN = 3

Cues = Counter[str]


def is_vertical_shift(text: str) -> bool:
    """Whether a person's turn or a model's reply asks, proposes or instructs how to build something."""
    prose, blocks = split_code(clipped(text))
    each = [_cues(sentence) for sentence in sentences(prose)]
    describes = any(cues["existing"] or cues["enquiry"] for cues in each)
    live = [cues for cues in each if not _rules_out(cues)]
    proposals = [cues for cues in live if cues["proposal"] and not cues["setting"]]
    may_sketch = not describes and (bool(proposals) or not any(cues["code"] for cues in each))
    if any(_is_about_how(cues) or (may_sketch and _sketches_a_design(cues)) for cues in live):
        return True
    if any(cues["deferral"] for cues in each):
        return False
    if blocks and not describes and (proposals or any(cues["choice"] for cues in live)):
        return True
    # "Redis is there already. Shall we use it?": in a short turn, the stance and its subject may stand apart.
    has_subject = any(_is_technical(cues) and not cues["wish"] for cues in each)
    return len(each) <= _SHORT_TURN and has_subject and any(map(_acts, proposals))


def _cues(sentence: str) -> Cues:
    mentions = find_mentions(sentence)
    row = words(mentions.rest)
    found = find(row, _VOCABULARY + _STANCES)
    terms = longest((match for match in found if match.name in _VOCABULARY), _VOCABULARY)
    cues = Counter(name for name, _ in {(term.name, tuple(row[term.start : term.end])) for term in terms})
    cues.update({match.name for match in found if match.name in _STANCES})
    cues["code"] = len(mentions.files) + len(mentions.symbols)
    # "A cache" is one that could be, and "the cache" is one that is.
    cues["hypothetical"] = any(
        term.name in ("technical", "technology") and {"a", "an"} & set(row[max(term.start - 2, 0) : term.start])
        for term in terms
    )
    cues["question"] = "?" in row
    cues["instruction"] = _instructs(row, terms) or _opens_with_a_verb(row)
    return cues


def _instructs(row: list[str], terms: list[Match]) -> bool:
    """An action opens the sentence or one of its clauses, after words such as "just" or "then" at most."""
    openings = {0} | {position + 1 for position, word in enumerate(row) if word in (",", ":")}
    for term in terms:
        if term.start in openings and term.name in _ACTIONS:
            return True
        if term.start in openings and term.name == "lead-in":
            openings.add(term.end)
    return False


def _opens_with_a_verb(row: list[str]) -> bool:
    """In English, a first word with an object after it is an order, whether or not a list has the verb."""
    if len(row) < 2 or row[1] not in ("the", "it", "them", "a", "an") or "?" in row:
        return False
    return row[0] not in phrases("en", "not orders") and not row[0].endswith(("ly", "ed", "ing", "s"))


def _rules_out(cues: Cues) -> bool:
    if cues["deferral"] or (cues["enquiry"] and not cues["design"]):
        return True
    return bool(cues["existing"]) and not any(cues[stance] for stance in ("proposal", "method", "instruction"))


def _is_technical(cues: Cues) -> bool:
    return bool(cues["technology"] or cues["technical"])


def _acts(cues: Cues) -> bool:
    return any(cues[name] for name in _ACTIONS)


def _weight(cues: Cues) -> int:
    """Two points make a technical subject: one plain term, or two words that are in doubt."""
    sure = cues["technology"] + cues["technical"] + cues["programming"] + cues["engineering"]
    points = 2 * sure + cues["shared"] + min(cues["code"], 1)
    # Beside one doubtful word, "add a queue" is evidence and "move the queue" is not.
    acts = cues["new part"] or (cues["making"] and (points > 1 or cues["code"] or cues["method"]))
    return points + bool(acts)


def _is_about_how(cues: Cues) -> bool:
    if cues["design"] and (_is_technical(cues) or not cues["business aim"]):
        return True
    weight = _weight(cues) - 2 * cues["wish"] - (0 if _is_technical(cues) else 2 * cues["setting"])
    if weight < 2:
        return False
    if any(cues[stance] for stance in ("instruction", "choice", "method", "proposal")):
        return True
    is_sure = _is_technical(cues) or bool(cues["programming"] or cues["engineering"])
    if cues["leaning"]:
        return is_sure or weight + cues["question"] >= 3
    return bool(cues["question"]) and (_is_technical(cues) or weight >= 4)


def _sketches_a_design(cues: Cues) -> bool:
    """A heap of terms, as in "a cron job and Redis", proposes with no stance."""
    if cues["wish"] or (cues["setting"] and not _is_technical(cues)):
        return False
    return _weight(cues) >= (3 if _is_technical(cues) else 4) or bool(cues["hypothetical"])
