"""The vertical shift: a turn moves from what the system should do to how to build it.

A sentence does so when it both takes a stance (proposes, chooses or instructs) and is about technical things. Words
that business shares with engineering, such as queue or table, count only beside other evidence.
"""

from collections import Counter

from groundwire.modes.shifts.lexicon import Match, find, longest
from groundwire.modes.shifts.mentions import find_mentions
from groundwire.modes.shifts.words import clipped, sentences, split_code, words

# Each word belongs to one of these lists at most, so `plain` can claim "business model" before `shared` sees "model".
_VOCABULARY = ("plain", "technology", "technical", "engineering", "making", "shared", "setting", "lead-in")
_STANCES = ("design", "proposal", "choice", "existing", "wish", "deferral")
_ACTIONS = ("engineering", "making")
_SHORT_TURN = 3

Cues = Counter[str]


def is_vertical_shift(text: str) -> bool:
    """Whether a person's turn or a model's reply asks, proposes or instructs how to build something."""
    prose, blocks = split_code(clipped(text))
    each = [_cues(sentence) for sentence in sentences(prose)]
    describes = any(cues["existing"] for cues in each)
    live = [cues for cues in each if not _rules_out(cues)]
    if any(_is_about_how(cues) or (not describes and _sketches_a_design(cues)) for cues in live):
        return True
    if any(cues["deferral"] for cues in each):
        return False
    # "Redis is there already. Shall we use it?": in a short turn, the stance and its subject may stand apart.
    acting = [cues for cues in live if cues["proposal"] or (cues["choice"] and not describes)]
    has_subject = bool(blocks) or any(_is_technical(cues) and not cues["wish"] for cues in each)
    return len(each) <= _SHORT_TURN and has_subject and any(_acts(cues) and not cues["setting"] for cues in acting)


def _cues(sentence: str) -> Cues:
    mentions = find_mentions(sentence)
    row = words(mentions.rest)
    found = find(row, _VOCABULARY + _STANCES)
    terms = longest((match for match in found if match.name in _VOCABULARY), _VOCABULARY)
    cues = Counter(name for name, _ in {(term.name, tuple(row[term.start : term.end])) for term in terms})
    cues.update({match.name for match in found if match.name in _STANCES})
    cues["code"] = len(mentions.files) + len(mentions.symbols)
    cues["instruction"] = _instructs(row, terms)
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


def _rules_out(cues: Cues) -> bool:
    return bool(cues["deferral"] or (cues["existing"] and not cues["proposal"] and not cues["instruction"]))


def _is_technical(cues: Cues) -> bool:
    return bool(cues["technology"] or cues["technical"])


def _acts(cues: Cues) -> bool:
    return any(cues[name] for name in _ACTIONS)


def _is_about_how(cues: Cues) -> bool:
    if cues["design"] and (_is_technical(cues) or not cues["setting"]):
        return True
    if not (cues["proposal"] or cues["choice"] or cues["instruction"]):
        return False
    weight = 2 * (cues["technology"] + cues["technical"]) + cues["shared"] + cues["engineering"]
    weight += min(cues["code"], 1) + min(cues["making"], 1)
    has_subject = _is_technical(cues) or cues["shared"] or cues["code"]
    doubt = 2 * cues["wish"] + (0 if _is_technical(cues) else 2 * cues["setting"])
    needs_action = not _is_technical(cues) and not cues["choice"]
    return bool(has_subject) and weight - doubt >= 2 and (_acts(cues) or not needs_action)


def _sketches_a_design(cues: Cues) -> bool:
    """ "A cron job and a Postgres table" proposes with no verb. With a name from the code, it only describes."""
    if cues["code"] or cues["wish"] or not _is_technical(cues):
        return False
    return 2 * (cues["technology"] + cues["technical"]) + cues["shared"] + cues["engineering"] >= 4
