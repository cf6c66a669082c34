"""The steps of a search: start notes by text and anchors, then ranking."""

from collections.abc import Sequence, Set
from datetime import date
from pathlib import Path

from groundwire.memory.anchors.anchor import Anchor
from groundwire.memory.anchors.citations import citations
from groundwire.memory.anchors.codebase import Codebase
from groundwire.memory.anchors.mentions import named_paths
from groundwire.memory.search.anchored import Tie, file_ties, partial_path_ties, ties_to
from groundwire.memory.search.index.catalog import Card, Catalog
from groundwire.memory.search.index.filters import Filters
from groundwire.memory.search.ranking import Candidate, rank
from groundwire.memory.search.standing import Standing, standing
from groundwire.memory.search.text.fulltext import match_text
from groundwire.memory.search.text.query import LONGEST_QUERY, parse_query
from groundwire.memory.usage import feedback

GROUNDING = Filters(statuses=("active", "draft"), grounding=True)

_NAMES_READ = 20
_LONGEST_NAME = 200


def retrieve(
    catalog: Catalog,
    root: Path,
    text: str,
    anchors: Sequence[Anchor],
    filters: Filters,
    limit: int,
    *,
    eager: bool = False,
) -> list[Candidate]:
    """The relevant notes, best first. `limit` says how many are wanted; more may come."""
    text = text[:LONGEST_QUERY].encode(errors="replace").decode()
    code, today = Codebase(root), date.today()  # noqa: DTZ011 - a person's dates are local
    ties = [tie for anchor in anchors for tie in ties_to(catalog, code, anchor)]
    ties += _named_in(catalog, code, text.replace(f"{root}/", ""), grounding=filters.grounding)
    reception = feedback(root)

    def judge(cards: Sequence[Card]) -> list[Standing]:
        return [standing(card, today, *reception.get(card.id, ())) for card in cards]

    matches = match_text(catalog, parse_query(text), filters, limit, eager=eager)
    return rank(catalog, matches, ties, filters, judge)


def select(ranked: Sequence[Candidate], shown: Set[str], limit: int) -> list[Candidate]:
    """The pinned notes, then the best of the rest, with those that hold invariants first."""
    pinned = [each for each in ranked if each.pinned and each.card.id not in shown]
    best = [each for each in ranked[:limit] if not each.pinned and each.card.id not in shown]
    return pinned + sorted(best[: max(limit - len(pinned), 0)], key=lambda each: not each.card.critical)


def _named_in(catalog: Catalog, code: Codebase, text: str, *, grounding: bool) -> list[Tie]:
    """Ties to the notes that the text cites, and to the files that it names."""
    whole = [text] if len(text) <= _LONGEST_NAME and not grounding else []
    ties = [
        Tie(card.key, "query", "named in the query")
        for reference in [*whole, *citations(text)[:_NAMES_READ]]
        for card in catalog.named(reference)[:1]
    ]
    for path in named_paths(text)[:_NAMES_READ]:
        # A search already matches the words of a path that a note's text names. And `CI/CD` only looks like a path.
        inferred_too = grounding and code.exists(path)
        ties += (tie for tie in file_ties(catalog, code, path) if inferred_too or tie.source in ("declared", "symbol"))
        ties += partial_path_ties(catalog, path)
    return ties
